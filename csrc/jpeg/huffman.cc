#include "jpeg/huffman.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace fagans {
namespace {

constexpr int kMaxCodeLength = 16;

std::vector<UINT8> Symbols(const JHUFF_TBL& table) {
  return {table.huffval, table.huffval + std::accumulate(table.bits + 1, std::end(table.bits), 0)};
}

// `table` is a standard one, which has every symbol.
void Adopt(const JHUFF_TBL& source, JHUFF_TBL& table) {
  std::array<int, 256> lengths;
  lengths.fill(kMaxCodeLength);
  for (int length = 1, next = 0; length <= kMaxCodeLength; ++length) {
    for (int i = 0; i < source.bits[length]; ++i) lengths[source.huffval[next++]] = length;
  }
  std::vector<UINT8> symbols = Symbols(table);
  std::stable_sort(symbols.begin(), symbols.end(),
                   [&](int a, int b) { return lengths[a] < lengths[b]; });

  // Lengthen the rarest symbols' codes until all fit. The code of all ones must stay unused.
  const auto code_space = [&](int symbol) { return 1 << (kMaxCodeLength - lengths[symbol]); };
  int free_space = (1 << kMaxCodeLength) - 1;
  for (int symbol : symbols) free_space -= code_space(symbol);
  for (auto rarest = symbols.rbegin(); free_space < 0;) {
    if (lengths[*rarest] == kMaxCodeLength) {
      ++rarest;
    } else {
      ++lengths[*rarest];
      free_space += code_space(*rarest);
    }
  }
  std::fill(std::begin(table.bits), std::end(table.bits), 0);
  for (int symbol : symbols) ++table.bits[lengths[symbol]];
  std::copy(symbols.begin(), symbols.end(), table.huffval);
}

}  // namespace

void AdoptHuffmanTables(const jpeg_decompress_struct& source, jpeg_compress_struct& target) {
  // Backwards, so that where components share a table, the first one's source is used.
  for (int c = source.num_components - 1; c >= 0; --c) {
    const jpeg_component_info &from = source.comp_info[c], &to = target.comp_info[c];
    Adopt(*source.dc_huff_tbl_ptrs[from.dc_tbl_no], *target.dc_huff_tbl_ptrs[to.dc_tbl_no]);
    Adopt(*source.ac_huff_tbl_ptrs[from.ac_tbl_no], *target.ac_huff_tbl_ptrs[to.ac_tbl_no]);
  }
}

}  // namespace fagans
