#pragma once

#include "image/image.h"

namespace fagans {

// A colour space, as the sRGB colours of a grid with an axis for each of its channels: grey, RGB or
// CMYK. Step i of an axis stands for the value (i / (steps - 1))^2, which suits linear light too.
// Colours beyond sRGB's gamut lie outside 0 to 1.
struct ColourTable {
  const float* colours;  // [steps]...[steps][3]
  int steps;
};

// `srgb` is float RGB.
void ToSrgb(const ColourTable& table, const Image& pixels, const Image& srgb);

// Changes `pixels` as little as will give them the colours `srgb`. Those that have them already, by
// ToSrgb, stay bit-exact. It needs no way back from sRGB, so wide gamuts and black ink survive.
void MatchSrgb(const ColourTable& table, const Image& pixels, const Image& srgb);

}  // namespace fagans
