// Kernels before and after the detection and landmark networks.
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

struct PeakReduction : MaxReduction {
  PlaneStack crops, peaks;

  FAGANS_INLINE Pair Term(int i, int z) const { return {crops.At(z).data[i], 0}; }
  FAGANS_INLINE void Finish(Pair maxima, int z) const { *peaks.At(z).data = maxima.first; }
};

struct LightingKernel {
  PlaneStack crops, peaks;
  bool for_detector;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Lighting lighting = ComputeLighting(*peaks.At(z).data, for_detector);
    for (int c = 0; c < 3; ++c) {
      float& value = crops.At(z)[c][y * crops.size + x];
      value = value * lighting.factor + lighting.offset;
    }
  }
};

// One thread for each view.
struct DecodeKernel {
  Detector detector;
  PlaneStack boxes, logits;
  const Roi* views;
  int* candidates;
  Detections* found;

  FAGANS_INLINE void operator()(int, int, int z) const {
    DecodeDetections(detector, boxes.At(z).data, logits.At(z).data, views[z],
                     candidates + z * detector.anchor_count, found[z]);
  }
};

// Rewrites each detector's crop request into the landmark network's, for the best detection.
struct LandmarkCropKernel {
  const Detections* found;
  CropRequest* requests;

  FAGANS_INLINE void operator()(int, int, int z) const {
    CropOptions& options = requests[z].options;
    options.black_outside = false;
    if (found[z].count == 0) return;
    options.to_photo = AsAffine(Placement(MeshView(found[z].items[0].roi), kMeshInputSize));
  }
};

}  // namespace fagans::scalar
