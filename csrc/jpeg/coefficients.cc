#include "jpeg/coefficients.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "jpeg/coefficients.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<JCOEF, DCTSIZE2> kShorts;
constexpr hn::Rebind<std::int8_t, decltype(kShorts)> kBytes;
constexpr int kStep = hn::MaxLanes(kShorts);

void Pack(const JCOEF* block, std::int8_t* scratch, PackedRow& row) {
  std::int8_t* end = scratch;
  JCOEF* dc = row.dc_values.data();
  for (std::uint8_t& size : row.sizes) {
    auto needed = hn::Zero(kShorts);
    for (int k = 0; k < DCTSIZE2; k += kStep) {
      const auto count = hn::Iota(kShorts, k + 1);
      const auto values =
          hn::IfThenZeroElse(hn::Eq(count, hn::Set(kShorts, 1)), hn::LoadU(kShorts, block + k));
      const auto bytes = hn::DemoteTo(kBytes, values);
      hn::StoreU(bytes, kBytes, end + k);
      const auto fits = hn::Eq(values, hn::PromoteTo(kShorts, bytes));
      const auto narrow = hn::IfThenZeroElse(hn::Eq(values, hn::Zero(kShorts)), count);
      needed = hn::Max(needed, hn::IfThenElse(fits, narrow, hn::Set(kShorts, PackedRow::kWide)));
    }
    const int used = hn::GetLane(hn::MaxOfLanes(kShorts, needed));
    if (used == PackedRow::kWide) std::memcpy(end, block, PackedRow::kWide);
    *dc++ = block[0];
    size = used;
    end += used;
    block += DCTSIZE2;
  }
  row.bytes.assign(scratch, end + DCTSIZE2);  // Unpack loads whole blocks.
}

void Unpack(const PackedRow& row, JCOEF* block) {
  const std::int8_t* next = row.bytes.data();
  const JCOEF* dc = row.dc_values.data();
  for (const int size : row.sizes) {
    for (int k = 0; k < DCTSIZE2; k += kStep) {
      const auto present = hn::Lt(hn::Iota(kShorts, k), hn::Set(kShorts, size));
      const auto values = hn::PromoteTo(kShorts, hn::LoadU(kBytes, next + k));
      hn::StoreU(hn::IfThenElseZero(present, values), kShorts, block + k);
    }
    if (size == PackedRow::kWide) std::memcpy(block, next, PackedRow::kWide);
    block[0] = *dc++;
    next += size;
    block += DCTSIZE2;
  }
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(Pack);
HWY_EXPORT(Unpack);

Coefficients::Coefficients(int columns, int rows, int max_access_rows)
    : columns_(columns),
      packed_(rows, {std::vector<JCOEF>(columns), {}, {}}),
      scratch_(PackedRow::kWide * (columns + 1)),
      open_(DCTSIZE2 * columns * max_access_rows) {
  for (int y = 0; y < max_access_rows; ++y) {
    open_rows_.push_back(reinterpret_cast<JBLOCKROW>(open_.data()) + y * columns);
  }
}

JBLOCKARRAY Coefficients::Rows(int first, int count, bool writable) {
  if (count > static_cast<int>(open_rows_.size()) ||
      first + count > static_cast<int>(packed_.size())) {
    throw std::invalid_argument("its blocks do not fit its size");
  }
  if (first != first_open_ || count != open_count_) {
    Repack();
    for (int y = 0; y < count; ++y) {
      const PackedRow& row = packed_[first + y];
      if (row.sizes.empty()) std::fill_n(*open_rows_[y], DCTSIZE2 * columns_, 0);
      HWY_DYNAMIC_DISPATCH(Unpack)(row, *open_rows_[y]);
    }
    first_open_ = first;
    open_count_ = count;
  }
  changed_ |= writable;
  return open_rows_.data();
}

const JCOEF* Coefficients::DcValues(int row) {
  Repack();
  return packed_.at(row).dc_values.data();
}

void Coefficients::Repack() {
  for (int y = 0; changed_ && y < open_count_; ++y) {
    PackedRow& row = packed_[first_open_ + y];
    row.sizes.resize(columns_);
    HWY_DYNAMIC_DISPATCH(Pack)(*open_rows_[y], scratch_.data(), row);
  }
  changed_ = false;
}

}  // namespace fagans
#endif
