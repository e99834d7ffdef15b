#pragma once

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// The planes of a layer's gain. The first five are as in GainPlane.
enum LayerPlane {
  kLayerDetail = 0,
  kLayerLevel = 3,
  kLayerBlemish = 4,
  kLayerBase = 5,  // Three channels: the sum of all other parts, which is applied as it is.
  kLayerPlaneCount = 8,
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
