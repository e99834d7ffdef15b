// How much hands and things hide within the warp's reach, as a share of the face's area.
#pragma once

#include <numeric>

#include "face/regions.h"

namespace fagans {

// In the masks' pixels. `band` is the warp's reach, as a share of the face's width.
inline Box WithinReach(const Feature& oval, float band) {
  Point low = oval.points[0], high = low;
  for (int i = 1; i < oval.count; ++i) {
    low = {std::min(low.x, oval.points[i].x), std::min(low.y, oval.points[i].y)};
    high = {std::max(high.x, oval.points[i].x), std::max(high.y, oval.points[i].y)};
  }
  const float margin = band * (high.x - low.x);
  const auto whole = [](float v) {
    return static_cast<int>(std::fmin(std::fmax(v, 0), kRegionSize));
  };
  return {whole(low.x - margin), whole(low.y - margin), whole(high.x + margin),
          whole(high.y + margin)};
}

// Squared, so that the network's faint doubts do not add up.
constexpr float Hidden(float clear) { return (1 - clear) * (1 - clear); }

constexpr float CoveredShare(float hidden, float oval_area) {
  return hidden / (oval_area > 1 ? oval_area : 1);
}

inline float CoveredShare(const Box& reach, const float* clear, const float* oval) {
  // A sum for each column, so that the loops vectorise.
  float hidden[kRegionSize] = {}, area[kRegionSize] = {};
  for (int y = 0; y < kRegionSize; ++y, clear += kRegionSize, oval += kRegionSize) {
    for (int x = 0; x < kRegionSize; ++x) area[x] += oval[x];
    if (y < reach.top || y >= reach.bottom) continue;
    for (int x = reach.left; x < reach.right; ++x) hidden[x] += Hidden(clear[x]);
  }
  return CoveredShare(std::accumulate(hidden, hidden + kRegionSize, 0.f),
                      std::accumulate(area, area + kRegionSize, 0.f));
}

}  // namespace fagans
