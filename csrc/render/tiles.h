#pragma once

#include <vector>

#include "render/render.h"

namespace fagans {

// With its window and offsets, a tile fits in the L2 cache.
inline constexpr int kTileWidth = 256, kTileHeight = 16;
// Window rows are padded to a multiple of this, so that converting bytes leaves no scalar tail.
inline constexpr int kRowMultiple = 64;

// Non-overlapping tiles that cover all that the layers change. They start on multiples of 4.
std::vector<Box> CoveringTiles(const RenderJob& job);

}  // namespace fagans
