#pragma once

#include <array>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kRegionSize = 112;
enum Region { kOval, kSkin, kLips, kEyes, kBrows, kMouth, kRegionCount };

// In mask pixels, fitted to the OpenCV-drawn masks that the starter weights were trained on.
inline constexpr float kFeatureGrowth = 1.15f, kSkinClearance = 3.4f, kOvalGrowth = 1.1f,
                       kOvalFade = 5;

// An outline in the masks' own pixels. It holds its points, so that it can be copied to a GPU.
struct Feature {
  static constexpr int kMaxPoints = 36;

  Feature() = default;
  Feature(const Polygon& outline);

  Point points[kMaxPoints];
  int count;
  Box reach;  // Beyond it, the exact distance does not matter.
};

struct Outlines {
  Feature oval, lips, mouth, eyes[2], brows[2];
};

// One soft mask per Region, 0 to 1. They come from distances, not from drawing, so they move
// smoothly with the landmarks.
Planes RegionMasks(const Outlines& outlines);

}  // namespace fagans
