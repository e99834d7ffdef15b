#pragma once

#include "appearance/gain.h"
#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// One face's edit at strength 1. The transforms start from the photo's pixels.
struct Edit {
  Affine to_mesh;
  PlanesView mesh;  // As DenseMesh returns it, in cells.
  Affine to_gain;
  PlanesView gain;  // As ComputeGain returns it.
};

struct Factors {
  float shape, skin, eyes, lips;
};

// The open interval of y in which interpolating some of a gain's planes can be nonzero.
struct RowSpan {
  float after, before;
};

// An edit, its factors, and values precomputed for the per-pixel code. It does not own the planes.
struct Layer {
  // If the gain is on the host, it is scanned for rows of zeros, which the renderer can skip.
  Layer(const Edit& edit, const Factors& factors, bool bgr, bool gain_on_host = true);

  Edit edit;
  Factors factors;
  bool bgr;  // The photo's first channel is blue.
  Affine
      offsets_to_photo;  // Converts the mesh's offsets to photo pixels, times the shape's factor.
  RowSpan eyes, lips;
  Box box;  // The pixels of the photo that it may change.
};

}  // namespace fagans
