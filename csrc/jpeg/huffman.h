#pragma once

#include "jpeg/libjpeg.h"

namespace fagans {

// Gives `target` the source's Huffman tables, with a code added for each symbol that they lack. So
// an optimised file stays about as small, without a second pass to optimise it again.
void AdoptHuffmanTables(const jpeg_decompress_struct& source, jpeg_compress_struct& target);

}  // namespace fagans
