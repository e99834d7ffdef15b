#pragma once

#include "image/image.h"
#include "jpeg/components.h"

namespace fagans {

// Adds the DCT of `after - before` to the blocks at (left, top). Encoding `after` itself would blur
// subsampled colour again, and clip and round twice. Where the edge of the two is not the
// picture's, they must be equal along it.
void Amend(const Components& picture, const Image& before, const Image& after, int left, int top);

}  // namespace fagans
