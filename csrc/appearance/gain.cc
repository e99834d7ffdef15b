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
#include "appearance/survey.inc"

constexpr int kBandRows = 16;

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
      Store(Sqrt(near[kRoughness]), gain.planes.row(kBlemish, row) + column);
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
