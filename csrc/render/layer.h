#pragma once

#include "appearance/gain.h"
#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// One face's edit as it was planned. The transforms start from the photo's pixels.
struct Edit {
  Affine to_mesh;
  PlanesView mesh;  // As DenseMesh returns it, in cells.
  Affine to_gain;
  PlanesView gain;  // As ComputeGain returns it.
};

struct Strengths {
  float shape, skin, eyes, lips;
};

// The rows of a gain between which interpolating some of its planes gives anything but zero.
struct Rows {
  float after, before;
};

// An edit with all that the per-pixel arithmetic needs. It copies none of the edit's planes.
struct Layer {
  // A gain that the host can read is searched for rows that need no work.
  Layer(const Edit& edit, const Strengths& strengths, bool bgr, bool readable = true);

  Edit edit;
  Strengths strengths;
  bool bgr;        // The photo's first channel is blue.
  Affine to_move;  // From the mesh's offsets to the photo's pixels, at the shape's strength.
  Rows eyes, lips;
  Box box;  // The pixels of the photo that it may change.
};

}  // namespace fagans
