// The filters of skin_statistics.inc, with one thread for each output element.
#pragma once

#include "gpu/kernels/arithmetic.h"

namespace fagans::scalar {

// One direction of a separable blur. Here and below, z indexes the planes of all faces.
struct BlurPass {
  PlaneSlice from, to;
  BlurKernel blur;
  bool vertical;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = from.stack.size, position = vertical ? y : x, step = vertical ? size : 1;
    const float* at = from(z / from.count, z % from.count) + y * size + x;
    float sum = blur.weights[0] * *at;
    for (int i = 1; i <= blur.radius; ++i) {
      sum += blur.weights[i] *
             (at[-std::min(i, position) * step] + at[std::min(i, size - 1 - position) * step]);
    }
    to(z / from.count, z % from.count)[y * size + x] = sum;
  }
};

// Averages blocks of any integer size. A size of 1 copies.
struct DownsampleKernel {
  PlaneSlice from, to;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = from.stack.size, factor = size / to.stack.size;
    const float* at = from(z / from.count, z % from.count) + factor * (y * size + x);
    float sum = 0;
    for (int i = 0; i < factor * factor; ++i) sum += at[i / factor * size + i % factor];
    to(z / from.count, z % from.count)[y * to.stack.size + x] = sum / (factor * factor);
  }
};

// `weights` is either one plane for all, or one for each plane.
struct MeanReduction : SumReduction {
  PlaneSlice planes, weights, means;

  FAGANS_INLINE Pair Term(int i, int z) const {
    const int face = z / planes.count, plane = z % planes.count;
    const float weight = weights(face, plane % weights.count)[i];
    return {planes(face, plane)[i] * weight, weight};
  }
  FAGANS_INLINE void Finish(Pair sums, int z) const {
    *means(z / planes.count, z % planes.count) = WeightedMean(sums.first, sums.second);
  }
};

// Each element of `to` gets the maximum score within its 3 x 3 neighbourhood.
struct MaxPoolKernel {
  PlaneSlice scores, to;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = scores.stack.size, factor = size / kRegionSize;
    const int first = kMoleBorder * factor, end = size - first;
    const int left = std::max((x - 1) * factor, first), right = std::min((x + 2) * factor, end);
    float max_score = 0;
    for (int row = std::max((y - 1) * factor, first); row < std::min((y + 2) * factor, end);
         ++row) {
      for (int column = left; column < right; ++column)
        max_score = Max(max_score, scores(z, 0)[row * size + column]);
    }
    to(z, 0)[y * kRegionSize + x] = max_score;
  }
};

}  // namespace fagans::scalar
