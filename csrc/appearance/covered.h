// Measures occlusion: the area that hands and objects cover near the face, over the face's area.
#pragma once

#include <numeric>

#include "face/regions.h"

namespace fagans {

// The box that the warp can change, in mask pixels. `band` is the warp's margin around the oval, as
// a fraction of the face's width.
inline Box WarpBounds(const Outline& oval, float band) {
  Point low = oval.points[0], high = low;
  for (int i = 1; i < oval.count; ++i) {
    low = {std::min(low.x, oval.points[i].x), std::min(low.y, oval.points[i].y)};
    high = {std::max(high.x, oval.points[i].x), std::max(high.y, oval.points[i].y)};
  }
  const float margin = band * (high.x - low.x);
  const auto to_int = [](float v) {
    return static_cast<int>(std::fmin(std::fmax(v, 0), kRegionSize));
  };
  return {to_int(low.x - margin), to_int(low.y - margin), to_int(high.x + margin),
          to_int(high.y + margin)};
}

// Squared, so that many small uncertain values do not add up to an occlusion.
constexpr float Occlusion(float clear) { return (1 - clear) * (1 - clear); }

constexpr float CoveredShare(float occluded, float oval_area) {
  return occluded / (oval_area > 1 ? oval_area : 1);
}

inline float CoveredShare(const Box& bounds, const float* clear, const float* oval) {
  // A sum for each column, so that the loops vectorise.
  float occluded[kRegionSize] = {}, area[kRegionSize] = {};
  for (int y = 0; y < kRegionSize; ++y, clear += kRegionSize, oval += kRegionSize) {
    for (int x = 0; x < kRegionSize; ++x) area[x] += oval[x];
    if (y < bounds.top || y >= bounds.bottom) continue;
    for (int x = bounds.left; x < bounds.right; ++x) occluded[x] += Occlusion(clear[x]);
  }
  return CoveredShare(std::accumulate(occluded, occluded + kRegionSize, 0.f),
                      std::accumulate(area, area + kRegionSize, 0.f));
}

}  // namespace fagans
