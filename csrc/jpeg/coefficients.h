#pragma once

#include <cstdint>
#include <vector>

#include "jpeg/libjpeg.h"

namespace fagans {

// One component's DCT blocks, all zero at first. It stands in for libjpeg's own "virtual array",
// which takes two bytes a sample: twice as much as the pixels. Here only the rows in use are laid
// out, and the others are kept without their runs of zero bytes.
class Coefficients {
 public:
  Coefficients(int columns, int rows, int most_rows_at_once);

  // Valid until the next call. Changes last only if `writable`.
  JBLOCKARRAY Rows(int first, int count, bool writable);

 private:
  // A block is 16 words: its coefficients' low bytes, then their high bytes.
  struct PackedRow {
    std::vector<std::uint16_t> present;  // For each block, a bit for each word that is not zero.
    std::vector<std::uint64_t> words;
  };

  void Pack(const JCOEF* blocks, PackedRow& row);
  void Unpack(const PackedRow& row, JCOEF* blocks);

  const int columns_;
  std::vector<PackedRow> packed_;
  std::vector<std::uint64_t> scratch_;
  std::vector<JCOEF> open_;
  std::vector<JBLOCKROW> open_rows_;
  int first_open_ = 0, open_count_ = 0;
  bool changed_ = false;
};

}  // namespace fagans
