// The appearance branch. The paper's generator paints new pixels, at 224 px only. Here a network
// only says where, and how far, to apply a few bounded moves made from the face's own pixels, so it
// can even out and define what is there but cannot paint.
#pragma once

#include <array>
#include <optional>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kCropSize = 224, kAmountSize = 56;
enum Amount { kSpots, kBumps, kShadows, kShine, kBlotches, kHollows, kFlushes, kAmountCount };
enum Dial { kLashes, kWhites, kBrowDepth, kLipColour, kLipDepth, kSparkle, kTeeth, kStrengthCount };
// What a model has learned to see: the skin, and what is free of hands and things.
enum LearnedMask { kLearnedSkin, kClear, kLearnedMaskCount };

// The planes of a face's gain. The gains are natural logarithms of a factor.
enum GainPlane {
  kDetailGain = 0,   // Red, green, blue: spots, bumps and blotches of the skin.
  kLevel = 3,        // The clean skin's brightness (mean of RGB, 0 to 1), where kDetailGain stops.
  kBlemish = 4,      // How far from that level the blemishes nearby lie, as a share of it.
  kShadingGain = 5,  // Shadows and shine of the skin: one plane for all channels.
  kEyeGain = 6,      // Eyes and brows, likewise.
  kLipGain = 7,      // Red, green, blue: lips and teeth.
  kGainPlaneCount = 10,
  kPatch = 10,  // From image-to-image models only: new red, green and blue, and their alpha.
  kPatchedPlaneCount = 14,
};

struct GainRequest {
  PlanesView crop;     // RGB, 0 to 1; kCropSize square, or twice that for finer work.
  float exposure;      // The factor that brings the crop to a normal exposure.
  PlanesView regions;  // From RegionMasks.
  PlanesView amounts;  // One plane per Amount, kAmountSize square.
  std::array<float, kStrengthCount> dials;
  std::optional<PlanesView> masks;    // One per LearnedMask, of the regions' size.
  std::optional<PlanesView> healing;  // The log gain that undoes spots, of the crop's size.
  float blemish_share = 1;            // Multiplies the plane kBlemish,
  float share = 1;                    // and this one the gains.
};

struct Gain {
  Planes planes;
  Box box;  // The part of the crop that they cover; there is no gain beyond it.
};

Gain ComputeGain(const GainRequest& request, int threads);

// The factor for GainRequest::exposure.
float NormalExposure(const PlanesView& crop, const PlanesView& regions);

// The crop at normal exposure and at kCropSize, as the planner network takes it.
Planes AppearanceInput(const PlanesView& crop, float exposure);

// The part of a crop of that size that holds skin, even of a turned head.
constexpr Box HealerWindow(int size) {
  const int factor = size / kCropSize;
  return {32 * factor, 8 * factor, 192 * factor, 216 * factor};
}

// The logarithm of that part at normal exposure, as the healer network takes it.
Planes HealerInput(const PlanesView& crop, float exposure);

}  // namespace fagans
