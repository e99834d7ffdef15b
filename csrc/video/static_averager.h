// Static averaging. Even a fixed edit changes a still face differently in each frame, since it
// warps and shades that frame's noise. Wherever a frame differs from the previous ones by noise
// alone, this applies the running mean of their changes instead of the frame's own.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "base/planes.h"
#include "image/image.h"

namespace fagans {

// For one plane of a stream, of one size and format.
class StaticAverager {
 public:
  static constexpr int kWidth = 64, kHeight = 8, kBlocks = kWidth / kMaxLanes;

  struct Tile {
    Planes input, mean_input, mean_change;
    // For each block: its squared difference from the running mean, and that mean's variance as a
    // fraction of one frame's. The variance is 0 before the first frame.
    float difference[kBlocks], variance[kBlocks];
  };

  StaticAverager() = default;
  StaticAverager(const StaticAverager&) = delete;

  // Call before rendering. The history of tiles outside `boxes` is dropped.
  void Record(const Image& image, const std::vector<Box>& boxes, int threads);
  // Call after rendering. Samples are multiples of `step`, up to `max_value`.
  void Average(const Image& image, float step, float max_value, int threads);

 private:
  std::map<std::pair<int, int>, Tile> tiles_;  // By their top and left.
  int channels_ = 0;
};

}  // namespace fagans
