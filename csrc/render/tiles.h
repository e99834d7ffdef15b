#pragma once

#include <vector>

#include "render/render.h"

namespace fagans {

// With its window and offsets, a tile stays within the second-level cache.
inline constexpr int kTileWidth = 256, kTileHeight = 16;
// Rows are multiples of this, so that converting bytes leaves no scalar tail.
inline constexpr int kConvertedAtOnce = 64;

// Tiles that cover all that the layers change, and each pixel once. They start on multiples of 4.
std::vector<Box> CoveringTiles(const RenderJob& job);

}  // namespace fagans
