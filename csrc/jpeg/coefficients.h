#pragma once

#include <cstdint>
#include <vector>

#include "jpeg/libjpeg.h"

namespace fagans {

// A row of blocks. Each has a byte for each coefficient up to the last that is not zero, or, if one
// after the first does not fit a byte, all of them at full width.
struct PackedRow {
  static constexpr int kWide = sizeof(JBLOCK);
  std::vector<JCOEF> means;
  std::vector<std::uint8_t> sizes;
  std::vector<std::int8_t> bytes;
};

// One component's DCT blocks, all zero at first. It stands in for libjpeg's own "virtual array",
// which takes two bytes a sample: twice as much as the pixels. Here only the rows in use are laid
// out, and they stay in the cache.
class Coefficients {
 public:
  Coefficients(int columns, int rows, int most_rows_at_once);

  // Valid until the next call. Changes last only if `writable`.
  JBLOCKARRAY Rows(int first, int count, bool writable);
  // The first coefficient of each block in a row.
  const JCOEF* Means(int row);

 private:
  void Close();

  const int columns_;
  std::vector<PackedRow> packed_;
  std::vector<std::int8_t> scratch_;
  std::vector<JCOEF> open_;
  std::vector<JBLOCKROW> open_rows_;
  int first_open_ = 0, open_count_ = 0;
  bool changed_ = false;
};

}  // namespace fagans
