#pragma once

#include <array>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kRegionSize = 112;
enum Region { kOval, kSkin, kLips, kEyes, kBrows, kMouth, kRegionCount };

// In the masks' own pixels.
struct Outlines {
  Polygon oval, lips, mouth;
  std::array<Polygon, 2> eyes, brows;
};

// One soft mask per Region, 0 to 1. They come from distances, not from drawing, so they move
// smoothly with the landmarks.
Planes RegionMasks(const Outlines& outlines);

}  // namespace fagans
