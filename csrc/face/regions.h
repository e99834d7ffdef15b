#pragma once

#include <array>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kRegionSize = 112;
enum Region { kOval, kSkin, kLips, kEyes, kBrows, kMouth, kRegionCount };

// In mask pixels, fitted to the OpenCV-drawn masks that the starter weights were trained on.
inline constexpr float kFeatureDilation = 1.15f, kSkinClearance = 3.4f, kOvalDilation = 1.1f,
                       kOvalFade = 5;

// A polygon in mask pixels. Its points are stored inline, so that it can be copied to a GPU.
struct Outline {
  static constexpr int kMaxPoints = 36;

  Outline() = default;
  Outline(const Polygon& outline);

  Point points[kMaxPoints];
  int count;
  Box bounds;  // Outside this box, the exact distance does not matter.
};

struct Outlines {
  Outline oval, lips, mouth, eyes[2], brows[2];
};

// One soft mask per Region, 0 to 1. They are computed from signed distances, not rasterised, so
// they move smoothly with the landmarks.
Planes RegionMasks(const Outlines& outlines);

}  // namespace fagans
