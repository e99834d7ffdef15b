#pragma once

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// The planes of a layer's gain: natural logarithms of a factor, but for kLayerLevel.
enum LayerPlane {
  kLayerSkin = 0,      // Three channels. Held back where it would carry a pixel past the level.
  kLayerLevel = 3,     // A brightness, 0 to 1.
  kLayerFeatures = 4,  // Three channels, for eyes, brows and lips. Applied as they are.
  kLayerPlaneCount = 7,
};

// One face's edit at its final strength, as the per-pixel arithmetic reads it.
struct LayerView {
  Box box;  // The pixels of the photo that it may change.
  Affine to_mesh, to_gain;
  PlanesView mesh;  // Where each vertex's pixel comes from, in x and y, in the photo's pixels.
  PlanesView gain;
};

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

// Scales and mixes an edit's parts once, so that no pixel has to.
class Layer {
 public:
  // `channels` is the photo's: grey takes the mean of the three gains.
  Layer(const Edit& edit, const Strengths& strengths, int channels, bool bgr);

  const LayerView& view() const { return view_; }

 private:
  Planes mesh_, gain_;
  LayerView view_;
};

}  // namespace fagans
