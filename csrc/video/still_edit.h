// Even one fixed edit changes a still face differently in each frame, since it moves and shades
// that frame's noise. Wherever a frame differs from the ones before it by noise alone, this gives
// it the mean of their changes instead of its own.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "base/planes.h"
#include "image/image.h"

namespace fagans {

// For one plane of a stream, of one size and format.
class StillEdit {
 public:
  static constexpr int kWidth = 64, kHeight = 8, kBlocks = kWidth / kMaxLanes;

  struct Tile {
    Planes input, mean_input, mean_change;
    // For each block: its mean square difference from the frames before, and the variance of its
    // means as a share of one frame's, which is 0 before the first.
    float difference[kBlocks], variance[kBlocks];
  };

  StillEdit() = default;
  StillEdit(const StillEdit&) = delete;

  // Before rendering. Whatever lies outside `boxes` is forgotten.
  void Watch(const Image& image, const std::vector<Box>& boxes, int threads);
  // After rendering. Samples are multiples of `step`, up to `largest`.
  void Settle(const Image& image, float step, float largest, int threads);

 private:
  std::map<std::pair<int, int>, Tile> tiles_;  // By their top and left.
  int channels_ = 0;
};

}  // namespace fagans
