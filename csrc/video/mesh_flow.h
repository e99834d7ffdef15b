// Warps a face's maps from one frame to another, following its landmarks' motion within the crop.
#pragma once

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// The backward flow over the crop, from `after` to `before`: x and y offsets in crop pixels. It
// fades to zero away from the landmarks.
Planes MeshFlow(const Polygon& before, const Polygon& after);

// Warps `maps` by the flow. They are square, and span the crop plus a `margin`, in crop pixels.
Planes WarpMaps(const PlanesView& maps, float margin, const PlanesView& flow);

// Interpolates from `maps` to `towards` by `share`. Negligible values and NaN become zero, so that
// a map that has faded out stops being rendered.
void BlendMaps(const float* maps, const float* towards, int count, float share, float negligible,
               float* blended);

}  // namespace fagans
