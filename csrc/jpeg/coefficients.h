#pragma once

#include <cstdint>
#include <vector>

#include "jpeg/libjpeg.h"

namespace fagans {

// A row of blocks, compressed. Each block takes one byte per coefficient, up to its last nonzero
// one. If an AC coefficient does not fit a byte, the whole block is stored at 16 bits.
struct PackedRow {
  static constexpr int kWide = sizeof(JBLOCK);
  std::vector<JCOEF> dc_values;
  std::vector<std::uint8_t> sizes;
  std::vector<std::int8_t> bytes;
};

// One component's DCT blocks, initially zero. It replaces libjpeg's "virtual array", which takes
// two bytes a sample: twice as much as the pixels. Here only the rows in use are unpacked, and they
// stay in the cache.
class Coefficients {
 public:
  Coefficients(int columns, int rows, int max_access_rows);

  // Valid until the next call. Changes are kept only if `writable`.
  JBLOCKARRAY Rows(int first, int count, bool writable);
  // The DC coefficient of each block in a row.
  const JCOEF* DcValues(int row);

 private:
  void Repack();

  const int columns_;
  std::vector<PackedRow> packed_;
  std::vector<std::int8_t> scratch_;
  std::vector<JCOEF> open_;
  std::vector<JBLOCKROW> open_rows_;
  int first_open_ = 0, open_count_ = 0;
  bool changed_ = false;
};

}  // namespace fagans
