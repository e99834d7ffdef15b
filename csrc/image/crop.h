#pragma once

#include "base/planes.h"
#include "base/shapes.h"
#include "image/image.h"

namespace fagans {

struct CropOptions {
  Affine to_photo;     // From the crop's pixels to the photo's.
  int size;            // A multiple of kMaxLanes.
  bool bgr;            // The photo's first channel is blue.
  bool black_outside;  // Otherwise the photo's edge repeats.
  bool rough;          // Reads fewer rows: good enough to find faces, but not to retouch skin.
};

// An anti-aliased square view of the photo: red, green and blue planes, 0 to 1.
Planes Crop(const Image& photo, const CropOptions& options, int threads);

}  // namespace fagans
