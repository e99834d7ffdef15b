#pragma once

#include "image/image.h"

namespace fagans {

// A lookup table from a colour space to sRGB, with an axis for each channel: grey, RGB or
// CMYK. Step i of an axis stands for the value (i / (steps - 1))^2, which suits linear light too.
// Colours beyond sRGB's gamut lie outside 0 to 1.
struct ColourTable {
  const float* colours;  // [steps]...[steps][3]
  int steps;
};

// `srgb` is float RGB.
void ToSrgb(const ColourTable& table, const Image& pixels, const Image& srgb);

// Changes `pixels` as little as possible so that ToSrgb gives `srgb`. Pixels that already match
// stay bit-exact. It uses no inverse table, so wide gamuts and black ink survive.
void MatchSrgb(const ColourTable& table, const Image& pixels, const Image& srgb);

}  // namespace fagans
