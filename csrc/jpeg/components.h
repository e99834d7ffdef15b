#pragma once

#include <vector>

#include "jpeg/coefficients.h"

namespace fagans {

struct Component {
  Coefficients* blocks;
  const JQUANT_TBL* steps;
  int across, down;  // Pixels to a sample.
};

// A picture as JPEG holds it. Its pixels are grey, RGB, or CMYK with 0 for no ink.
struct Components {
  int width, height;
  // The pixels that whole blocks of every component cover.
  int unit_width, unit_height;
  J_COLOR_SPACE space;
  std::vector<Component> each;

  int count() const { return static_cast<int>(each.size()); }
  bool is_ycc() const { return space == JCS_YCbCr || space == JCS_YCCK; }
  // JPEG stores inks with 255 for none.
  bool is_inverted(int component) const { return space == JCS_CMYK || component == 3; }
};

}  // namespace fagans
