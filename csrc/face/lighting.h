// Brightens a dark crop, and scales it to the input range of the detection or landmark network.
#pragma once

#include <algorithm>

namespace fagans {

// value * factor + offset
struct Lighting {
  float factor, offset;
};

// A detector takes -1 to 1, and the landmark network 0 to 1.
constexpr Lighting ComputeLighting(float peak, bool for_detector) {
  // A crop whose brightest sample is below kMinPeak is scaled up to it.
  constexpr float kMinPeak = 0.5f, kMaxBoost = 16;
  const float boost = peak < kMinPeak ? kMinPeak / std::max(peak, kMinPeak / kMaxBoost) : 1;
  return for_detector ? Lighting{2 * boost, -1} : Lighting{boost, 0};
}

void ApplyLighting(float* samples, std::size_t count, bool for_detector);

}  // namespace fagans
