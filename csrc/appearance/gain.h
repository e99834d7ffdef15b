// The appearance branch. The paper's generator paints new pixels, at 224 px only. Here a network
// only says where, and how far, to apply a few bounded moves made from the face's own pixels, so it
// can even out and define what is there but cannot paint.
#pragma once

#include <array>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kCropSize = 224, kAmountSize = 56;
enum Amount { kSpots, kBumps, kShadows, kShine, kBlotches, kAmountCount };
enum Dial { kLashes, kWhites, kBrowDepth, kLipColour, kLipDepth, kDialCount };

// The planes of a face's gain. All but kLevel are natural logarithms of a factor.
enum GainPlane {
  kSkinGain = 0,  // Red, green, blue.
  kLevel =
      3,  // The brightness (mean of RGB, 0 to 1) that the skin gain may not carry a pixel past.
  kEyeGain = 4,  // Eyes and brows: one plane for all channels.
  kLipGain = 5,  // Red, green, blue.
  kGainPlaneCount = 8,
};

struct GainRequest {
  PlanesView crop;     // RGB, 0 to 1; kCropSize square, or twice that for finer work.
  float exposure;      // The factor that brings the crop to a normal exposure.
  PlanesView regions;  // From RegionMasks.
  PlanesView amounts;  // One plane per Amount, 0 to 1, kAmountSize square.
  std::array<float, kDialCount> dials;
};

struct Gain {
  Planes planes;
  Box box;  // The part of the crop that they cover; there is no gain beyond it.
};

Gain ComputeGain(const GainRequest& request, int threads);

// The factor for GainRequest::exposure.
float NormalExposure(const PlanesView& crop, const PlanesView& regions);

// The crop at normal exposure and at kCropSize, as the planner network takes it.
Planes PlannerInput(const PlanesView& crop, float exposure);

}  // namespace fagans
