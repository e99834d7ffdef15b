// The survey's filters, with a thread for each element of the result.
#pragma once

#include "gpu/kernels/arithmetic.h"

namespace fagans::scalar {

// One direction of a blur. Here and below, z counts the planes of all faces.
struct BlurPass {
  Slice from, to;
  BlurKernel blur;
  bool down;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = from.stack.size, place = down ? y : x, step = down ? size : 1;
    const float* at = from(z / from.count, z % from.count) + y * size + x;
    float sum = blur.weights[0] * *at;
    for (int i = 1; i <= blur.radius; ++i) {
      sum += blur.weights[i] *
             (at[-std::min(i, place) * step] + at[std::min(i, size - 1 - place) * step]);
    }
    to(z / from.count, z % from.count)[y * size + x] = sum;
  }
};

// By any whole factor. By 1 it copies.
struct ShrinkKernel {
  Slice from, to;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = from.stack.size, factor = size / to.stack.size;
    const float* at = from(z / from.count, z % from.count) + factor * (y * size + x);
    float sum = 0;
    for (int i = 0; i < factor * factor; ++i) sum += at[i / factor * size + i % factor];
    to(z / from.count, z % from.count)[y * to.stack.size + x] = sum / (factor * factor);
  }
};

// The weights are one plane for all, or one for each.
struct MeanReduction : Summing {
  Slice planes, weights, means;

  FAGANS_INLINE Pair Term(int i, int z) const {
    const int face = z / planes.count, plane = z % planes.count;
    const float weight = weights(face, plane % weights.count)[i];
    return {planes(face, plane)[i] * weight, weight};
  }
  FAGANS_INLINE void Finish(Pair sums, int z) const {
    *means(z / planes.count, z % planes.count) = WeightedMean(sums.first, sums.second);
  }
};

// The strongest mark within each element of `to` and its eight neighbours.
struct SpreadKernel {
  Slice marks, to;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int size = marks.stack.size, factor = size / kRegionSize;
    const int first = kKeepsakeBorder * factor, end = size - first;
    const int left = std::max((x - 1) * factor, first), right = std::min((x + 2) * factor, end);
    float strongest = 0;
    for (int row = std::max((y - 1) * factor, first); row < std::min((y + 2) * factor, end);
         ++row) {
      for (int column = left; column < right; ++column)
        strongest = Max(strongest, marks(z, 0)[row * size + column]);
    }
    to(z, 0)[y * kRegionSize + x] = strongest;
  }
};

}  // namespace fagans::scalar
