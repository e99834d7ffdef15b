// Kernels round the appearance networks, and those that finish the gain.
#pragma once

#include "appearance/covered.h"
#include "gpu/kernels/arithmetic.h"

namespace fagans::scalar {

// What differs from face to face, beside its crop.
struct FaceRequest {
  Outlines outlines;
  Box within_reach;
  float blemish_share, share;
  float* gain;  // Room for its planes, of the crop's size. Null for one that only fills the batch.
};

// What the host must know before it can warp. The network's log ratios travel apart.
struct Verdict {
  float exposure, covered;
};

template <typename Stage>
struct StageKernel {
  Work work;
  Stage stage;
  int size;

  FAGANS_INLINE void operator()(int x, int y, int z) const { stage(work.Of(z), y * size + x); }
};

struct RegionsKernel {
  const FaceRequest* faces;
  Stack regions;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    DrawRegions(faces[z].outlines, x, y, regions.Of(z).data);
  }
};

// One thread for each face.
struct SettleKernel {
  const FaceRequest* faces;
  Work work;
  Verdict* verdicts;

  FAGANS_INLINE void operator()(int, int, int z) const {
    const Work own = work.Of(z);
    *own.numbers[kExposure] = ExposureFor(own);
    *own.numbers[kBlemishShare] = faces[z].blemish_share;
    *own.numbers[kShare] = faces[z].share;
    verdicts[z] = {*own.numbers[kExposure], 0};
  }
};

struct ExposeKernel {
  Stack input, numbers;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    for (int c = 0; c < 3; ++c) {
      float& value = input.Of(z)[c][y * input.size + x];
      value = Expose(value, *numbers.Of(z)[kExposure]);
    }
  }
};

struct CoveredReduction : Summing {
  const FaceRequest* faces;
  Stack regions, masks;
  Verdict* verdicts;

  FAGANS_INLINE Pair Term(int i, int z) const {
    const int x = i % kRegionSize, y = i / kRegionSize;
    const bool beyond = (faces[z].within_reach & Box{x, y, x + 1, y + 1}).empty();
    return {beyond ? 0 : Hidden(masks.Of(z)[kClear][i]), regions.Of(z)[kOval][i]};
  }
  FAGANS_INLINE void Finish(Pair sums, int z) const {
    verdicts[z].covered = CoveredShare(sums.first, sums.second);
  }
};

// Where a pixel of the healer's window lies in its input or its output.
constexpr int InWindow(const Box& window, int x, int y, int z, int channel) {
  return ((z * 3 + channel) * window.height() + y) * window.width() + x;
}

// Over the window.
struct HealerInputKernel {
  Work work;
  float* input;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Box window = HealerWindow(work.crop.size);
    const int i = (window.top + y) * work.crop.size + window.left + x;
    for (int c = 0; c < 3; ++c)
      input[InWindow(window, x, y, z, c)] = LogIntensity(work.Of(z), c, i);
  }
};

// Over the window. Beyond it the healing stays zero.
struct HealingKernel {
  Work work;
  const float* output;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Work own = work.Of(z);
    const Box window = HealerWindow(own.crop.size);
    const bool is_grey = *own.numbers[kSkinLight] == *own.numbers[kSkinLight + 1];
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = output[InWindow(window, x, y, z, c)];
    const int i = (window.top + y) * own.crop.size + window.left + x;
    for (int c = 0; c < 3; ++c) own.healing[c][i] = is_grey ? Mean(rgb) : rgb[c];
  }
};

// PixelGain's other members, at the crop's size.
enum Tone { kToneEven = 0, kToneWeight = 3, kToneSkin = 6, kToneCount };

struct MovesKernel {
  const FaceRequest* faces;
  Work work;
  Stack tones;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    if (!faces[z].gain) return;
    PixelGain gain;
    ApplyMoves(work.Of(z), x, y, gain);
    const Stack tone = tones.Of(z);
    const int i = y * tone.size + x;
    for (int plane = 0; plane < kGainPlaneCount; ++plane)
      faces[z].gain[plane * tone.area() + i] = gain.planes[plane];
    for (int c = 0; c < 3; ++c) {
      tone[kToneEven + c][i] = gain.even[c];
      tone[kToneWeight + c][i] = gain.weight[c];
    }
    tone[kToneSkin][i] = gain.skin;
  }
};

struct LockToneKernel {
  const FaceRequest* faces;
  Work work;
  Stack tones;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const int i = y * tones.size + x;
    if (faces[z].gain)
      LockTone(work.Of(z), tones.Of(z)[kToneSkin][i], faces[z].gain + i, tones.area());
  }
};

}  // namespace fagans::scalar
