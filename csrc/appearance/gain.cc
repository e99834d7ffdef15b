#include "appearance/gain.h"

#include <vector>

#include "base/thread_pool.h"
#include "face/regions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "appearance/gain.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "simd/interpolate.inc"

#include "appearance/filters.inc"
#include "appearance/moves.inc"

constexpr int kRegionArea = kRegionSize * kRegionSize;
constexpr int kBandRows = 16;
// From the root mean square of the skin's fine contrast to the depth of the blemish that causes it.
constexpr float kBlemishPerRoughness = 1.0f;
constexpr float kNearSigma = 1.6f, kFarSigma = 2.5f;  // Each in its own planes' pixels.

// What the moves know of a pixel's surroundings, at the regions' size and at half of it.
enum Near {
  kNearLuma,
  kCleanLuma,
  kCleanLevel,
  kRoughness,
  kTrueSkin,
  kSoftOval,
  kSoftLashes,
  kSoftEyes,
  kSoftBrows,
  kSoftLips,
  kNearWeight,
  kNearCount
};
enum Far { kFarColour = 0, kFarWeight = 3, kFarCount };

struct Surroundings {
  Planes near{kNearCount, kRegionSize, kRegionSize};
  Planes far{kFarCount, kAmountSize, kAmountSize};
  Planes amounts{kAmountCount, kAmountSize, kAmountSize};
  float eye_luma = 0;
};

float WeightedMean(const float* values, const float* weights) {
  Real sum = 0.f, total = 0.f;
  for (int i = 0; i < kRegionArea; i += kLanes) {
    sum = sum + Load(values + i) * Load(weights + i);
    total = total + Load(weights + i);
  }
  return Sum(sum) / (Sum(total) + 1e-3f);
}

Planes ToRegionSize(const PlanesView& planes) {
  Planes half = Halve(planes);
  return half.width() == kRegionSize ? std::move(half) : Halve(half.view());
}

HWY_INLINE Real Expose(Real value, float exposure) { return Clamp(value * exposure, 0.f, 1.f); }

// The blur leaves pores out of every move.
void SmoothLog(const GainRequest& request, int channel, Planes& log) {
  const float* from = Row(request.crop, channel, 0);
  float* to = log.row(channel, 0);
  for (int i = 0; i < log.height() * log.width(); i += kLanes) {
    Store(Log(Expose(Load(from + i), request.exposure) + kBlackOffset), to + i);
  }
  Blur(log, channel, log.width() == kCropSize ? 0.7f : 1.3f);
}

void SoftenFeatures(const PlanesView& regions, Planes& near) {
  const auto soften = [&](Region region, Near plane, float sigma) {
    std::copy_n(Row(regions, region, 0), kRegionArea, near.row(plane, 0));
    if (sigma > 0) Blur(near, plane, sigma);
  };
  soften(kOval, kSoftOval, 0);
  soften(kEyes, kSoftLashes, 1.2f);
  soften(kEyes, kSoftEyes, 0.6f);
  soften(kBrows, kSoftBrows, 1.0f);
  soften(kLips, kSoftLips, 0.7f);
  float* lashes = near.row(kSoftLashes, 0);
  for (int i = 0; i < kRegionArea; i += kLanes) Store(Min(2.f * Load(lashes + i), 1.f), lashes + i);
}

// Drops what lies in the skin region but is not skin-coloured.
void FindTrueSkin(const Planes& colour, const float* region, float* skin) {
  for (int round = 0; round < 2; ++round) {
    float mean[3];
    for (int c = 0; c < 3; ++c) mean[c] = WeightedMean(colour.row(c, 0), round ? skin : region);
    for (int i = 0; i < kRegionArea; i += kLanes) {
      Real offset[3];
      for (int c = 0; c < 3; ++c) offset[c] = Load(colour.row(c, 0) + i) - mean[c];
      Store(Load(region + i) * SkinLikeness(offset), skin + i);
    }
  }
}

// The skin within a few pixels: all of it, and then only what is clean.
void SurveyNear(const Planes& colour, float exposure, Surroundings& around) {
  Planes& near = around.near;
  Planes lumas(1, kRegionSize, kRegionSize);
  const float* skin = near.row(kTrueSkin, 0);
  float *luma = lumas.row(0, 0), *weights = near.row(kNearWeight, 0);
  for (int i = 0; i < kRegionArea; i += kLanes) {
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Load(colour.row(c, 0) + i);
    const Real weight = Load(skin + i) + 0.01f;
    Store(Mean(rgb), luma + i);
    Store(Mean(rgb) * weight, near.row(kNearLuma, 0) + i);
    Store(weight, weights + i);
  }
  WeightedBlur(near, kNearWeight, kNearLuma, 1, kNearSigma);
  around.eye_luma = WeightedMean(luma, near.row(kSoftEyes, 0));

  for (int i = 0; i < kRegionArea; i += kLanes) {
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Exp(Load(colour.row(c, 0) + i));
    const Real fine = Load(luma + i) - Load(near.row(kNearLuma, 0) + i);
    const Real weight = (Load(skin + i) + 0.01f) * Cleanness(fine);
    Store(fine * fine * Load(skin + i), near.row(kRoughness, 0) + i);
    Store(weight * Load(luma + i), near.row(kCleanLuma, 0) + i);
    Store(weight * (Mean(rgb) - kBlackOffset) / exposure, near.row(kCleanLevel, 0) + i);
    Store(weight, weights + i);
  }
  WeightedBlur(near, kNearWeight, kCleanLuma, 2, kNearSigma);
  Blur(near, kRoughness, kNearSigma);
}

void SurveyFar(const Planes& colour, Surroundings& around) {
  const Planes small = Halve(colour.view());
  const Planes skin = Halve({around.near.row(kTrueSkin, 0), 1, kRegionSize, kRegionSize});
  for (int i = 0; i < skin.size(); i += kLanes) {
    const Real weight = Load(skin.row(0, 0) + i) + 1e-3f;
    Store(weight, around.far.row(kFarWeight, 0) + i);
    for (int c = 0; c < 3; ++c)
      Store(weight * Load(small.row(c, 0) + i), around.far.row(kFarColour + c, 0) + i);
  }
  WeightedBlur(around.far, kFarWeight, kFarColour, 3, kFarSigma);
}

// The part of the crop that the face's oval reaches, in whole vectors.
Box FaceBox(const PlanesView& regions, int size) {
  Box box{kRegionSize, kRegionSize, 0, 0};
  for (int y = 0; y < kRegionSize; ++y) {
    const float* row = Row(regions, kOval, y);
    int left = 0, right = kRegionSize;
    while (left < right && !(row[left] > 0)) ++left;
    while (left < right && !(row[right - 1] > 0)) --right;
    if (left < right) box = box | Box{left, y, right, y + 1};
  }
  if (box.empty()) return {0, 0, kMaxLanes, kSmallestPlane};
  constexpr int kSpread = 3;  // Of the skin mask, by its blur and by interpolation.
  const int factor = size / kRegionSize;
  box = Box{(box.left - kSpread) * factor, (box.top - kSpread) * factor,
            (box.right + kSpread) * factor, (box.bottom + kSpread) * factor} &
        Box{0, 0, size, size};
  const int width = RoundUp(box.width(), kMaxLanes);
  box.left = std::min(box.left, size - width);
  box.right = box.left + width;
  return box;
}

// Sums over the skin, weighted by each channel's intensity: of the gain, and of the skin mask.
struct ToneShift {
  float gain[3] = {}, skin[3] = {};
};

HWY_INLINE Cell Enlarge(const Planes& planes, int size, int x, int y) {
  const float ratio = static_cast<float>(planes.width()) / size;
  return Locate(planes.view(), {(Columns(x) + 0.5f) * ratio - 0.5f, (y + 0.5f) * ratio - 0.5f});
}

ToneShift ApplyMoves(const GainRequest& request, const Planes& log, const Surroundings& around,
                     const Box& band, Gain& gain, Planes& skin_mask) {
  Real gain_sum[3] = {0.f, 0.f, 0.f}, skin_sum[3] = {0.f, 0.f, 0.f};
  for (int y = band.top; y < band.bottom; ++y) {
    for (int x = band.left; x < band.right; x += kLanes) {
      Real near[kSoftOval + 1], far[kFarWeight], amounts[kAmountCount], soft[4];
      const Cell near_cell = Enlarge(around.near, log.width(), x, y);
      const Cell far_cell = Enlarge(around.far, log.width(), x, y);
      Bilinear(around.near.view(), 0, near_cell, near);
      Bilinear(around.near.view(), kSoftLashes, near_cell, soft);
      Bilinear(around.far.view(), 0, far_cell, far);
      Bilinear(around.amounts.view(), 0, far_cell, amounts);
      const auto& [lashes, eyes, brows, lips] = soft;

      Real colour[3], even[3], lip_gain[3];
      for (int c = 0; c < 3; ++c) colour[c] = Load(log.row(c, y) + x);
      const Contrast contrast = Compare(colour, near[kNearLuma], far);
      EvenSkin(contrast, amounts, even);
      DefineLips(contrast, request.dials.data(), lips * near[kSoftOval], lip_gain);
      const Real eye_gain =
          DefineEyes(contrast, request.dials.data(), lashes, eyes, brows, around.eye_luma);
      // What this pixel would get if it were clean. The rest of its gain is detail.
      const Real shading = Shading(near[kCleanLuma] - Mean(far), amounts);

      const int row = y - gain.box.top, column = x - gain.box.left;
      const Real skin = near[kTrueSkin];
      Store(skin, skin_mask.row(0, row) + column);
      Store(near[kCleanLevel], gain.planes.row(kLevel, row) + column);
      Store(kBlemishPerRoughness * Sqrt(near[kRoughness]), gain.planes.row(kBlemish, row) + column);
      Store(shading * skin, gain.planes.row(kShadingGain, row) + column);
      Store(eye_gain * near[kSoftOval], gain.planes.row(kEyeGain, row) + column);
      for (int c = 0; c < 3; ++c) {
        Store((even[c] - shading) * skin, gain.planes.row(kDetailGain + c, row) + column);
        Store(lip_gain[c], gain.planes.row(kLipGain + c, row) + column);
        const Real weight = skin * skin * Load(Row(request.crop, c, y) + x);
        gain_sum[c] = gain_sum[c] + weight * even[c];
        skin_sum[c] = skin_sum[c] + weight;
      }
    }
  }
  ToneShift shift;
  for (int c = 0; c < 3; ++c) {
    shift.gain[c] = Sum(gain_sum[c]);
    shift.skin[c] = Sum(skin_sum[c]);
  }
  return shift;
}

// Takes out whatever the moves add up to, so that the skin's mean colour stays as it was.
void LockTone(const std::vector<ToneShift>& shifts, const Planes& skin_mask, Planes& planes) {
  const auto lower = [&](int plane, float by) HWY_ATTR {
    float* values = planes.row(plane, 0);
    for (int i = 0; i < skin_mask.size(); i += kLanes) {
      Store(Load(values + i) - Load(skin_mask.row(0, 0) + i) * by, values + i);
    }
  };
  float drift[3];
  for (int c = 0; c < 3; ++c) {
    float gain = 0, skin = 1e-6f;
    for (const ToneShift& shift : shifts) {
      gain += shift.gain[c];
      skin += shift.skin[c];
    }
    drift[c] = gain / skin;
  }
  const float common = (drift[0] + drift[1] + drift[2]) / 3;
  lower(kShadingGain, common);
  for (int c = 0; c < 3; ++c) lower(kDetailGain + c, drift[c] - common);
}

}  // namespace

Gain ComputeGainKernel(const GainRequest& request, int threads) {
  const int size = request.crop.width;
  Planes log(3, size, size);
  Surroundings around;
  std::copy_n(request.amounts.data, around.amounts.size(), around.amounts.row(0, 0));
  ParallelFor(4, threads, [&](int task) {
    task < 3 ? SmoothLog(request, task, log) : SoftenFeatures(request.regions, around.near);
  });
  const Planes colour = ToRegionSize(log.view());
  FindTrueSkin(colour, Row(request.regions, kSkin, 0), around.near.row(kTrueSkin, 0));
  SurveyNear(colour, request.exposure, around);
  SurveyFar(colour, around);
  Blur(around.near, kTrueSkin, 0.7f);

  const Box box = FaceBox(request.regions, size);
  Gain gain{Planes(kGainPlaneCount, box.height(), box.width()), box};
  Planes skin_mask(1, box.height(), box.width());
  std::vector<ToneShift> shifts((box.height() + kBandRows - 1) / kBandRows);
  ParallelFor(static_cast<int>(shifts.size()), threads, [&](int i) {
    const int top = box.top + i * kBandRows;
    const Box band = box & Box{0, top, size, top + kBandRows};
    shifts[i] = ApplyMoves(request, log, around, band, gain, skin_mask);
  });
  LockTone(shifts, skin_mask, gain.planes);
  return gain;
}

Planes PlannerInputKernel(const PlanesView& crop, float exposure) {
  const bool fine = crop.width > kCropSize;
  Planes input = fine ? Halve(crop) : Planes(3, kCropSize, kCropSize);
  const float* from = fine ? input.row(0, 0) : crop.data;
  for (int i = 0; i < input.size(); i += kLanes)
    Store(Expose(Load(from + i), exposure), input.row(0, 0) + i);
  return input;
}

float SkinBrightnessKernel(const PlanesView& crop, const PlanesView& regions) {
  const Planes colour = ToRegionSize(crop);
  float sum = 0;
  for (int c = 0; c < 3; ++c) sum += WeightedMean(colour.row(c, 0), Row(regions, kSkin, 0));
  return sum / 3;
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(ComputeGainKernel);
HWY_EXPORT(PlannerInputKernel);
HWY_EXPORT(SkinBrightnessKernel);

Gain ComputeGain(const GainRequest& request, int threads) {
  return HWY_DYNAMIC_DISPATCH(ComputeGainKernel)(request, threads);
}

Planes PlannerInput(const PlanesView& crop, float exposure) {
  return HWY_DYNAMIC_DISPATCH(PlannerInputKernel)(crop, exposure);
}

float NormalExposure(const PlanesView& crop, const PlanesView& regions) {
  // The planner learned on well-lit faces, and does almost nothing to much darker ones.
  constexpr float kNormalSkin = 0.5f, kMostLift = 16;
  const float skin = HWY_DYNAMIC_DISPATCH(SkinBrightnessKernel)(crop, regions);
  return std::fmax(kNormalSkin / std::fmax(skin, kNormalSkin / kMostLift), 1.f);
}

}  // namespace fagans
#endif
