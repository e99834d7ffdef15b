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

}  // namespace fagans
