// The per-pixel code that the CPU also uses, compiled for one pixel at a time.
//
// A kernel is a functor that does one thread's work: (x, y) is a pixel, and z a member of the
// batch. No kernel uses CUDA's API, so each can also run on the host.
#pragma once

#include "appearance/workspace.h"
#include "image/crop.h"
#include "render/layer.h"
#include "simd/scalar.h"

namespace fagans::scalar {

#include "simd/interpolate.inc"

#include "appearance/operations.inc"
#include "face/outline.inc"
#include "image/crop.inc"
#include "render/pixel.inc"

#include "appearance/compose.inc"
#include "appearance/skin_statistics.inc"
#include "face/regions.inc"

// A reduction defines `Term` for each index, and `Finish`, which gets the terms' sums or maxima.
struct Pair {
  float first, second;
};

struct SumReduction {
  static constexpr Pair Identity() { return {0, 0}; }
  static constexpr Pair Combine(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
};

struct MaxReduction {
  static constexpr Pair Identity() { return {-HUGE_VALF, -HUGE_VALF}; }
  FAGANS_INLINE static Pair Combine(Pair a, Pair b) {
    return {fmaxf(a.first, b.first), fmaxf(a.second, b.second)};
  }
};

}  // namespace fagans::scalar
