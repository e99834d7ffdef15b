// Anti-aliasing for crops: average the photo over square blocks, then sample those bilinearly.
#pragma once

#include "base/host_device.h"
#include "base/shapes.h"
#include "image/image.h"

namespace fagans {

struct BlockGrid {
  int side;          // In the photo's pixels.
  int rows;          // How many of a block's rows are read.
  Affine from_crop;  // From the crop's pixels to the blocks' centres.
  int last_column, last_row;

  // The photo row of the `i`th sampled row in a row of blocks. It may lie outside the photo.
  constexpr int Row(int block_row, int i) const {
    return block_row * side + (2 * i + 1) * side / (2 * rows);
  }
};

FAGANS_HOST_DEVICE BlockGrid MakeBlockGrid(const Image& photo, const Affine& m, bool rough) {
  // The block size, in crop pixels, that blurs as much as an exact area average.
  constexpr float kBlockRatio = 0.58f;
  // Tall blocks skip rows: about seven rows per crop pixel already average out the noise. A rough
  // crop skips more, since on a large photo memory reads are nearly all of its cost.
  const int max_rows = rough ? 2 : 4;
  const float ideal_side = ceilf(kBlockRatio * sqrtf(fabsf(m.Determinant())));
  const int side = fmaxf(fminf(ideal_side, std::max(photo.width, photo.height)), 1);
  const float per_pixel = 1.f / side, centre = (side - 1) / 2.f;
  return {side,
          std::min(side, max_rows),
          {m.xx * per_pixel, m.xy * per_pixel, (m.x0 - centre) * per_pixel, m.yx * per_pixel,
           m.yy * per_pixel, (m.y0 - centre) * per_pixel},
          (photo.width - 1) / side,
          (photo.height - 1) / side};
}

}  // namespace fagans
