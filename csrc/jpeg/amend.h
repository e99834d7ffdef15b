#pragma once

#include <array>
#include <vector>

#include "image/image.h"
#include "jpeg/coefficients.h"

namespace fagans {

struct Component {
  Coefficients* blocks;
  const UINT16* steps;           // The quantisation table.
  std::array<float, 4> weights;  // Of the pixels' channels.
  int across, down;              // Pixels to a sample.
};

// Adds the DCT of `after - before` to the blocks. Encoding `after` itself would blur subsampled
// colour again, and clip and round twice. A unit is the pixels that whole blocks of every component
// cover.
void AddChange(const std::vector<Component>& components, int unit_width, int unit_height,
               const Image& before, const Image& after, int left, int top);

}  // namespace fagans
