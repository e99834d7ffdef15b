// Kernels round the face networks.
#pragma once

#include "face/detections.h"
#include "face/landmarks.h"
#include "face/lighting.h"
#include "gpu/kernels/images.h"

namespace fagans::scalar {

FAGANS_INLINE Affine AsAffine(const Similarity& s) {
  const float re = s.scale.x, im = s.scale.y, x = s.shift.x, y = s.shift.y;
  return {re, -im, x, im, re, y};
}

struct Brightest : Maximising {
  Stack crops, brightest;

  FAGANS_INLINE Pair Term(int i, int z) const { return {crops.Of(z).data[i], 0}; }
  FAGANS_INLINE void Finish(Pair most, int z) const { *brightest.Of(z).data = most.first; }
};

struct LightKernel {
  Stack crops, brightest;
  bool for_detector;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Lighting lighting = LightingFor(*brightest.Of(z).data, for_detector);
    for (int c = 0; c < 3; ++c) {
      float& value = crops.Of(z)[c][y * crops.size + x];
      value = value * lighting.factor + lighting.offset;
    }
  }
};

// One thread for each view.
struct DecodeKernel {
  Detector detector;
  Stack boxes, logits;
  const Square* views;
  int* waiting;
  Detections* found;

  FAGANS_INLINE void operator()(int, int, int z) const {
    Decode(detector, boxes.Of(z).data, logits.Of(z).data, views[z],
           waiting + z * detector.anchor_count, found[z]);
  }
};

// Turns each detector's crop into the mesh's crop of the best face that it has found.
struct AimKernel {
  const Detections* found;
  CropRequest* requests;

  FAGANS_INLINE void operator()(int, int, int z) const {
    CropOptions& options = requests[z].options;
    options.black_outside = false;
    if (found[z].count == 0) return;
    options.to_photo = AsAffine(Placement(MeshView(found[z].best_first[0].square), kMeshInputSize));
  }
};

}  // namespace fagans::scalar
