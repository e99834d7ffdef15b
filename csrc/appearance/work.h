// The memory in which a gain is worked out, for one face on the CPU or a batch on the GPU.
#pragma once

#include "appearance/gain.h"
#include "face/regions.h"

namespace fagans {

// Square planes of the first face. Those of the other faces follow.
struct Stack {
  float* data = nullptr;
  int count = 0, size = 1;

  constexpr int area() const { return size * size; }
  constexpr float* operator[](int plane) const { return data + plane * area(); }
  constexpr PlanesView view() const { return {data, count, size, size}; }
  constexpr Stack Of(int face) const { return {data ? (*this)[face * count] : data, count, size}; }
};

// Some planes of a stack.
struct Slice {
  Stack stack;
  int first = 0, count = 1;

  constexpr float* operator()(int face, int plane) const { return stack.Of(face)[first + plane]; }
};

// At the crop's size: its logarithm, and the search for moles.
enum Fine { kLog = 0, kBrownless = 3, kMarks, kFineCount };
// At the regions' size: what the moves know of a pixel's surroundings, then what leads there.
enum Near {
  kNearLuma,
  kCleanLuma,
  kCleanLevel,
  kRoughness,
  kTrueSkin,
  kSoftOval,
  kShown,  // The oval, less what covers it.
  kSoftLashes,
  kSoftEyes,
  kSoftBrows,
  kSoftLips,
  kSoftMouth,
  kNearWeight,
  kKeepsakes,
  kLuma,
  kColour,
  kNearCount = kColour + 3
};
// At half of that.
enum Far { kFarColour = 0, kFarWeight = 3, kFarCount };
// One of each for the whole face.
enum Number {
  kExposure,
  kBlemishShare,
  kShare,
  kEyeLuma,
  kSkinColour,                   // Log red, green and blue.
  kSkinLight = kSkinColour + 3,  // The same before the exposure and the logarithm.
  kDrift = kSkinLight + 3,       // What the moves add up to on the skin.
  kNumberCount = kDrift + 3
};

struct Work {
  Stack crop, regions, amounts, dials, masks, healing;  // As in GainRequest. The last two may lack.
  Stack fine, near, far, numbers;

  constexpr Work Of(int face) const {
    return {crop.Of(face),    regions.Of(face), amounts.Of(face), dials.Of(face), masks.Of(face),
            healing.Of(face), fine.Of(face),    near.Of(face),    far.Of(face),   numbers.Of(face)};
  }
  constexpr Slice skin() const {
    return masks.data ? Slice{masks, kLearnedSkin} : Slice{regions, kSkin};
  }
};

// A Gaussian of three sigmas' radius.
struct BlurKernel {
  explicit BlurKernel(float sigma) : radius(static_cast<int>(3 * sigma + 0.5f)) {
    float total = -1;
    for (int i = 0; i <= radius; ++i)
      total += 2 * (weights[i] = std::exp(-i * i / (2 * sigma * sigma)));
    for (float& weight : weights) weight /= total;
  }

  int radius;
  float weights[9] = {};  // Enough for the widest blur of the survey.
};

// Keeps the mean over next to nothing finite.
constexpr float WeightedMean(float sum, float weight) { return sum / (weight + 1e-3f); }

// Elements this near the edge of the regions are not searched for moles.
inline constexpr int kKeepsakeBorder = 3;

}  // namespace fagans
