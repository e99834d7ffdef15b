#pragma once

#include "image/image.h"
#include "jpeg/components.h"

namespace fagans {

// Decodes `box` into `pixels`, which have the whole image's size, exactly as a full decode would.
void DecodePart(const CodedImage& picture, const Box& box, const Image& pixels);

// Decodes at 1/8 scale from the DC coefficients, which needs no inverse DCT.
void DecodePreview(const CodedImage& picture, const Image& preview);

}  // namespace fagans
