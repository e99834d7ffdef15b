// A crop averages the photo over square blocks, then samples those bilinearly.
#pragma once

#include "base/anywhere.h"
#include "base/shapes.h"
#include "image/image.h"

namespace fagans {

struct Blocks {
  int side;          // In the photo's pixels.
  int rows;          // How many of a block's rows are read.
  Affine from_crop;  // From the crop's pixels to the blocks' centres.
  int last_column, last_row;

  // The photo's row that is read `i`th in a row of blocks. It may lie beyond the photo.
  constexpr int Row(int block_row, int i) const {
    return block_row * side + (2 * i + 1) * side / (2 * rows);
  }
};

FAGANS_ANYWHERE Blocks BlocksFor(const Image& photo, const Affine& m, bool rough) {
  // Blocks this share of a crop pixel wide blur as much as an exact area average.
  constexpr float kBlockShare = 0.58f;
  // Taller blocks skip rows: about seven per crop pixel already average noise away. A rough crop
  // skips more, since reading a large photo's memory is nearly all of its cost.
  const int most_rows = rough ? 2 : 4;
  const float ideal_side = ceilf(kBlockShare * sqrtf(fabsf(m.Determinant())));
  const int side = fmaxf(fminf(ideal_side, std::max(photo.width, photo.height)), 1);
  const float per_pixel = 1.f / side, centre = (side - 1) / 2.f;
  return {side,
          std::min(side, most_rows),
          {m.xx * per_pixel, m.xy * per_pixel, (m.x0 - centre) * per_pixel, m.yx * per_pixel,
           m.yy * per_pixel, (m.y0 - centre) * per_pixel},
          (photo.width - 1) / side,
          (photo.height - 1) / side};
}

}  // namespace fagans
