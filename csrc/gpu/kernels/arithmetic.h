// The CPU's arithmetic, for one pixel at a time.
//
// A kernel is a plain object whose call does the work of one thread: (x, y) is a pixel, and z one
// member of the batch. No kernel knows of CUDA, so each runs on the host as well.
#pragma once

#include "appearance/work.h"
#include "image/crop.h"
#include "render/layer.h"
#include "simd/scalar.h"

namespace fagans::scalar {

#include "simd/interpolate.inc"

#include "appearance/moves.inc"
#include "face/outline.inc"
#include "image/crop.inc"
#include "render/pixel.inc"

#include "appearance/compose.inc"
#include "appearance/survey.inc"
#include "face/regions.inc"

// A reduction gives a `Term` for each index, and is handed their sums or their maxima to `Finish`.
struct Pair {
  float first, second;
};

struct Summing {
  static constexpr Pair Nothing() { return {0, 0}; }
  static constexpr Pair Join(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }
};

struct Maximising {
  static constexpr Pair Nothing() { return {-HUGE_VALF, -HUGE_VALF}; }
  FAGANS_INLINE static Pair Join(Pair a, Pair b) {
    return {fmaxf(a.first, b.first), fmaxf(a.second, b.second)};
  }
};

}  // namespace fagans::scalar
