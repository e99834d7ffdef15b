// The buffers for computing a gain, for one face on the CPU or a batch on the GPU.
#pragma once

#include "appearance/gain.h"
#include "face/regions.h"

namespace fagans {

// The square planes of a batch's first member. Those of the other members follow in memory.
struct PlaneStack {
  float* data = nullptr;
  int count = 0, size = 1;

  constexpr int area() const { return size * size; }
  constexpr float* operator[](int plane) const { return data + plane * area(); }
  constexpr PlanesView view() const { return {data, count, size, size}; }
  constexpr PlaneStack At(int member) const {
    return {data ? (*this)[member * count] : data, count, size};
  }
};

// A range of a stack's planes.
struct PlaneSlice {
  PlaneStack stack;
  int first = 0, count = 1;

  constexpr float* operator()(int member, int plane) const {
    return stack.At(member)[first + plane];
  }
};

// At the crop's size: its logarithm, and the planes of mole detection.
enum FullPlane { kLog = 0, kMoleChannel = 3, kMoleScore, kFullCount };
// At kRegionSize: the local means and masks that the operations read, then intermediate planes.
enum LocalPlane {
  kLocalLuma,
  kCleanLuma,
  kCleanLevel,
  kRoughness,
  kRefinedSkin,
  kSoftOval,
  kVisible,  // The oval, without what hands and objects cover.
  kSoftLashes,
  kSoftEyes,
  kSoftBrows,
  kSoftLips,
  kSoftMouth,
  kLocalWeight,
  kMoleMask,
  kLuma,
  kColour,
  kLocalCount = kColour + 3
};
// At kAmountSize: the mean over a wider area.
enum WidePlane { kWideColour = 0, kWideWeight = 3, kWideCount };
// One value each per face.
enum FaceScalar {
  kExposure,
  kBlemishShare,
  kShare,
  kEyeLuma,
  kSkinColour,                 // The skin's mean log red, green and blue.
  kSkinRgb = kSkinColour + 3,  // The same before the exposure and the logarithm.
  kToneShift = kSkinRgb + 3,   // The operations' mean gain on the skin.
  kScalarCount = kToneShift + 3
};

struct Workspace {
  // As in GainRequest. `masks` and `healing` may be null.
  PlaneStack crop, regions, amounts, strengths, masks, healing;
  PlaneStack full, local, wide, scalars;

  constexpr Workspace At(int member) const {
    return {crop.At(member),  regions.At(member), amounts.At(member), strengths.At(member),
            masks.At(member), healing.At(member), full.At(member),    local.At(member),
            wide.At(member),  scalars.At(member)};
  }
  constexpr PlaneSlice skin() const {
    return masks.data ? PlaneSlice{masks, kLearnedSkin} : PlaneSlice{regions, kSkin};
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
  float weights[9] = {};  // Enough for the widest blur in skin_statistics.inc.
};

// Stays finite when the weights sum to zero.
constexpr float WeightedMean(float sum, float weight) { return sum / (weight + 1e-3f); }

// Moles are ignored within this many mask pixels of the edge.
inline constexpr int kMoleBorder = 3;

}  // namespace fagans
