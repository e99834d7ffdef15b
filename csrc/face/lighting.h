// Makes a crop bright enough to find a face in.
#pragma once

#include <algorithm>

namespace fagans {

// value * factor + offset
struct Lighting {
  float factor, offset;
};

// A detector takes -1 to 1, and the mesh 0 to 1.
constexpr Lighting LightingFor(float brightest, bool for_detector) {
  // A crop whose brightest sample is darker than this is lifted to it.
  constexpr float kDim = 0.5f, kMaxLift = 16;
  const float lift = brightest < kDim ? kDim / std::max(brightest, kDim / kMaxLift) : 1;
  return for_detector ? Lighting{2 * lift, -1} : Lighting{lift, 0};
}

void Light(float* samples, std::size_t count, bool for_detector);

}  // namespace fagans
