#pragma once

#include <vector>

#include "jpeg/coefficients.h"

namespace fagans {

struct Component {
  Coefficients* blocks;
  const JQUANT_TBL* quant_table;
  int subsampling_x, subsampling_y;  // Pixels per sample.
};

// An image as DCT blocks. Decoded, its pixels are grey, RGB, or CMYK with 0 for no ink.
struct CodedImage {
  int width, height;
  // The minimum coded unit: the smallest area that is whole blocks in every component.
  int mcu_width, mcu_height;
  J_COLOR_SPACE space;
  std::vector<Component> components;

  int count() const { return static_cast<int>(components.size()); }
  bool is_ycc() const { return space == JCS_YCbCr || space == JCS_YCCK; }
  // JPEG stores inks with 255 for none.
  bool is_inverted(int component) const { return space == JCS_CMYK || component == 3; }
};

}  // namespace fagans
