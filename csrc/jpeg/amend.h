#pragma once

#include "image/image.h"
#include "jpeg/components.h"

namespace fagans {

// Adds the DCT of `after - before` to the blocks at (left, top). Encoding `after` itself would blur
// subsampled colour again, and clip and round twice. The two must be equal along their border,
// except where that is the image's edge.
void Amend(const CodedImage& picture, const Image& before, const Image& after, int left, int top);

}  // namespace fagans
