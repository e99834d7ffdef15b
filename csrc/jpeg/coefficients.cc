#include "jpeg/coefficients.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace fagans {
namespace {

constexpr int kWords = sizeof(JBLOCK) / sizeof(std::uint64_t);

}  // namespace

Coefficients::Coefficients(int columns, int rows, int most_rows_at_once)
    : columns_(columns),
      packed_(rows),
      scratch_(kWords * columns + 1),
      open_(DCTSIZE2 * columns * most_rows_at_once) {
  for (int y = 0; y < most_rows_at_once; ++y) {
    open_rows_.push_back(reinterpret_cast<JBLOCKROW>(open_.data()) + y * columns);
  }
}

JBLOCKARRAY Coefficients::Rows(int first, int count, bool writable) {
  if (count > static_cast<int>(open_rows_.size()) ||
      first + count > static_cast<int>(packed_.size())) {
    throw std::invalid_argument("its blocks do not fit its size");
  }
  if (first != first_open_ || count != open_count_) {
    for (int y = 0; changed_ && y < open_count_; ++y)
      Pack(*open_rows_[y], packed_[first_open_ + y]);
    for (int y = 0; y < count; ++y) Unpack(packed_[first + y], *open_rows_[y]);
    first_open_ = first;
    open_count_ = count;
    changed_ = false;
  }
  changed_ |= writable;
  return open_rows_.data();
}

// Neither way branches on the data, which no processor could predict.
void Coefficients::Pack(const JCOEF* blocks, PackedRow& row) {
  row.present.resize(columns_);
  std::uint64_t* end = scratch_.data();
  for (std::uint16_t& present : row.present) {
    std::int8_t bytes[2][DCTSIZE2];
    for (int k = 0; k < DCTSIZE2; ++k) {
      bytes[0][k] = static_cast<std::int8_t>(blocks[k]);
      bytes[1][k] = static_cast<std::int8_t>(static_cast<JCOEF>(blocks[k] + 128) >> 8);
    }
    std::uint64_t words[kWords];
    std::memcpy(words, bytes, sizeof(words));
    unsigned bits = 0;
    for (int i = 0; i < kWords; ++i) {
      *end = words[i];
      end += words[i] != 0;
      bits |= (words[i] != 0) << i;
    }
    present = bits;
    blocks += DCTSIZE2;
  }
  row.words.assign(scratch_.data(), end + 1);  // Unpack reads one word ahead.
}

void Coefficients::Unpack(const PackedRow& row, JCOEF* blocks) {
  if (row.present.empty()) std::fill_n(blocks, DCTSIZE2 * columns_, 0);
  const std::uint64_t* next = row.words.data();
  std::uint64_t* word = scratch_.data();
  for (const std::uint64_t present : row.present) {
    for (int i = 0; i < kWords; ++i) {
      const std::uint64_t bit = present >> i & 1;
      *word++ = *next & -bit;
      next += bit;
    }
  }
  const auto* bytes = reinterpret_cast<const signed char*>(scratch_.data());
  for (std::size_t i = 0; i < row.present.size();
       ++i, bytes += sizeof(JBLOCK), blocks += DCTSIZE2) {
    for (int k = 0; k < DCTSIZE2; ++k) blocks[k] = bytes[k] + 256 * bytes[DCTSIZE2 + k];
  }
}

}  // namespace fagans
