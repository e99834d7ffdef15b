// The appearance branch. The paper's generator outputs new pixels, at 224 px only. Here the network
// only outputs where and how much to apply a few bounded operations on the face's own pixels, so it
// can smooth or enhance what is there but cannot add content.
#pragma once

#include <array>
#include <optional>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

inline constexpr int kCropSize = 224, kAmountSize = 56;
// The network gives a map of amounts for each skin operation, and a strength for each feature
// operation. The order is that of its outputs.
enum SkinOperation {
  kSpots,
  kBumps,
  kShadows,
  kShine,
  kBlotches,
  kHollows,
  kFlushes,
  kAmountCount
};
enum FeatureOperation {
  kLashes,
  kWhites,
  kBrowDepth,
  kLipColour,
  kLipDepth,
  kSparkle,
  kTeeth,
  kStrengthCount
};
// The network's segmentation masks: the skin, and what no hand or object covers.
enum LearnedMask { kLearnedSkin, kClear, kLearnedMaskCount };

// The planes of a face's gain. The gains are natural logarithms of a factor.
enum GainPlane {
  kDetailGain = 0,   // Red, green, blue: spots, bumps and blotches of the skin.
  kLevel = 3,        // The clean skin's brightness (mean of RGB, 0 to 1), where kDetailGain stops.
  kBlemish = 4,      // How far nearby blemishes differ from that level, as a fraction of it.
  kShadingGain = 5,  // Shadows and shine of the skin: one plane for all channels.
  kEyeGain = 6,      // Eyes and brows, likewise.
  kLipGain = 7,      // Red, green, blue: lips and teeth.
  kGainPlaneCount = 10,
  kPatch = 10,  // From image-to-image models only: new red, green and blue, and their alpha.
  kPatchedPlaneCount = 14,
};

struct GainRequest {
  PlanesView crop;     // RGB, 0 to 1; kCropSize square, or twice that for the fine gain.
  float exposure;      // The factor that brings the crop to a normal exposure.
  PlanesView regions;  // From RegionMasks.
  PlanesView amounts;  // One plane per SkinOperation, kAmountSize square.
  std::array<float, kStrengthCount> strengths;
  std::optional<PlanesView> masks;    // One per LearnedMask, of the regions' size.
  std::optional<PlanesView> healing;  // The healer network's log gain, of the crop's size.
  float blemish_share = 1;            // Multiplies the plane kBlemish.
  float share = 1;                    // Multiplies the gains.
};

struct Gain {
  Planes planes;
  Box box;  // The part of the crop that the planes cover. Outside it the gain is zero.
};

Gain ComputeGain(const GainRequest& request, int threads);

// The factor for GainRequest::exposure.
float NormalExposure(const PlanesView& crop, const PlanesView& regions);

// The appearance network's input: the crop at normal exposure and at kCropSize.
Planes AppearanceInput(const PlanesView& crop, float exposure);

// The part of a crop of that size that can contain skin, even if the head is turned.
constexpr Box HealerWindow(int size) {
  const int factor = size / kCropSize;
  return {32 * factor, 8 * factor, 192 * factor, 216 * factor};
}

// The healer network's input: the logarithm of that window at normal exposure.
Planes HealerInput(const PlanesView& crop, float exposure);

}  // namespace fagans
