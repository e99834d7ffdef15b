// Kernels that prepare the appearance networks' inputs, and turn their outputs into the gain.
#pragma once

#include "appearance/covered.h"
#include "gpu/kernels/arithmetic.h"

namespace fagans::scalar {

// A face's inputs, other than its crop.
struct FaceInputs {
  Outlines outlines;
  Box warp_bounds;
  float blemish_share, share;
  float* gain;  // The output planes, of the crop's size. Null for the batch's padding.
};

// What the host needs of a face before it can warp. The log ratios are downloaded separately.
struct FaceSummary {
  float exposure, covered;
};

template <typename Stage>
struct StageKernel {
  Workspace work;
  Stage stage;
  int size;

  FAGANS_INLINE void operator()(int x, int y, int z) const { stage(work.At(z), y * size + x); }
};

struct RegionsKernel {
  const FaceInputs* faces;
  PlaneStack regions;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    DrawRegions(faces[z].outlines, x, y, regions.At(z).data);
  }
};

// One thread for each face.
struct InitScalarsKernel {
  const FaceInputs* faces;
  Workspace work;
  FaceSummary* summaries;

  FAGANS_INLINE void operator()(int, int, int z) const {
    const Workspace face = work.At(z);
    *face.scalars[kExposure] = ComputeExposure(face);
    *face.scalars[kBlemishShare] = faces[z].blemish_share;
    *face.scalars[kShare] = faces[z].share;
    summaries[z] = {*face.scalars[kExposure], 0};
  }
};

struct ExposeKernel {
  PlaneStack input, scalars;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    for (int c = 0; c < 3; ++c) {
      float& value = input.At(z)[c][y * input.size + x];
      value = Expose(value, *scalars.At(z)[kExposure]);
    }
  }
};

struct CoveredReduction : SumReduction {
  const FaceInputs* faces;
  PlaneStack regions, masks;
  FaceSummary* summaries;

  FAGANS_INLINE Pair Term(int i, int z) const {
    const int x = i % kRegionSize, y = i / kRegionSize;
    const bool outside = (faces[z].warp_bounds & Box{x, y, x + 1, y + 1}).empty();
    return {outside ? 0 : Occlusion(masks.At(z)[kClear][i]), regions.At(z)[kOval][i]};
  }
  FAGANS_INLINE void Finish(Pair sums, int z) const {
    summaries[z].covered = CoveredShare(sums.first, sums.second);
  }
};

// The index of a pixel of the healer's window in its input or output tensor.
constexpr int WindowIndex(const Box& window, int x, int y, int z, int channel) {
  return ((z * 3 + channel) * window.height() + y) * window.width() + x;
}

// One thread for each pixel of the healer's window.
struct HealerInputKernel {
  Workspace work;
  float* input;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Box window = HealerWindow(work.crop.size);
    const int i = (window.top + y) * work.crop.size + window.left + x;
    for (int c = 0; c < 3; ++c)
      input[WindowIndex(window, x, y, z, c)] = LogIntensity(work.At(z), c, i);
  }
};

// Copies the healer's output into `work.healing`, which stays zero outside the window.
struct HealingKernel {
  Workspace work;
  const float* output;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Workspace face = work.At(z);
    const Box window = HealerWindow(face.crop.size);
    const bool is_grey = *face.scalars[kSkinRgb] == *face.scalars[kSkinRgb + 1];
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = output[WindowIndex(window, x, y, z, c)];
    const int i = (window.top + y) * face.crop.size + window.left + x;
    for (int c = 0; c < 3; ++c) face.healing[c][i] = is_grey ? Mean(rgb) : rgb[c];
  }
};

// The planes that hold PixelGain's other members for PreserveTone, at the crop's size.
enum TonePlane { kToneGain = 0, kToneWeight = 3, kToneSkin = 6, kToneCount };

struct OperationsKernel {
  const FaceInputs* faces;
  Workspace work;
  PlaneStack tones;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    if (!faces[z].gain) return;
    PixelGain gain;
    ApplyOperations(work.At(z), x, y, gain);
    const PlaneStack tone = tones.At(z);
    const int i = y * tone.size + x;
    for (int plane = 0; plane < kGainPlaneCount; ++plane)
      faces[z].gain[plane * tone.area() + i] = gain.planes[plane];
    for (int c = 0; c < 3; ++c) {
      tone[kToneGain + c][i] = gain.skin_gain[c];
      tone[kToneWeight + c][i] = gain.weight[c];
    }
    tone[kToneSkin][i] = gain.skin;
  }
};

struct PreserveToneKernel {
  const FaceInputs* faces;
  Workspace work;
  PlaneStack tones;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int i = y * tones.size + x;
    if (faces[z].gain)
      PreserveTone(work.At(z), tones.At(z)[kToneSkin][i], faces[z].gain + i, tones.area());
  }
};

}  // namespace fagans::scalar
