// Carries maps of a face from one frame to another, as its landmarks have moved within its crop.
#pragma once

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// Two planes over the crop: how far away, in the crop's pixels, each place of `after` was `before`.
// It fades to nothing away from the landmarks.
Planes MeshFlow(const Polygon& before, const Polygon& after);

// `maps` are square, and span the crop and `margin` of its pixels beyond each side.
Planes CarryMaps(const PlanesView& maps, float margin, const PlanesView& flow);

// `maps`, a share of the way to `towards`. What is negligible becomes zero, as does NaN: or what
// has faded would go on being rendered, in ever smaller numbers.
void EaseMaps(const float* maps, const float* towards, int count, float share, float negligible,
              float* eased);

}  // namespace fagans
