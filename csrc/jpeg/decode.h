#pragma once

#include "image/image.h"
#include "jpeg/components.h"

namespace fagans {

// Fills `box` in `pixels`, which are the whole picture's, just as decoding all of it would.
void DecodePart(const Components& picture, const Box& box, const Image& pixels);

// A pixel for each eight by eight: their mean, which costs no transform.
void DecodePreview(const Components& picture, const Image& preview);

}  // namespace fagans
