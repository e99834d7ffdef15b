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

// The part of the crop that the face's oval or its skin reaches, in whole vectors.
Box FaceBox(const float* oval, const float* skin, int size) {
  Box box{kRegionSize, kRegionSize, 0, 0};
  for (int y = 0; y < kRegionSize; ++y, oval += kRegionSize, skin += kRegionSize) {
    const auto used = [&](int x) { return oval[x] > 0 || skin[x] > 0; };
    int left = 0, right = kRegionSize;
    while (left < right && !used(left)) ++left;
    while (left < right && !used(right - 1)) --right;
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

// Sums over the face's skin, weighted by each channel's intensity: of the gain, and of the skin
// mask.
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
  const Real skin_colour[3] = {around.skin_colour[0], around.skin_colour[1], around.skin_colour[2]};
  const float* dials = request.dials.data();
  for (int y = band.top; y < band.bottom; ++y) {
    for (int x = band.left; x < band.right; x += kLanes) {
      Real near[kShown + 1], far[kFarWeight], amounts[kAmountCount], soft[5];
      const Cell near_cell = Enlarge(around.near, log.width(), x, y);
      const Cell far_cell = Enlarge(around.far, log.width(), x, y);
      Bilinear(around.near.view(), 0, near_cell, near);
      Bilinear(around.near.view(), kSoftLashes, near_cell, soft);
      Bilinear(around.far.view(), 0, far_cell, far);
      Bilinear(around.amounts.view(), 0, far_cell, amounts);
      const auto& [lashes, eyes, brows, lips, mouth] = soft;

      Real colour[3], even[3], lip_gain[3];
      for (int c = 0; c < 3; ++c) colour[c] = Load(log.row(c, y) + x);
      const Contrast contrast = Compare(colour, near[kNearLuma], far, skin_colour);
      const Real hollows = LiftHollows(contrast, amounts);
      EvenSkin(contrast, amounts, even);
      DefineLips(contrast, dials, lips * near[kShown], lip_gain);
      BrightenTeeth(contrast, colour, dials, mouth * near[kShown], lip_gain);
      const Real eye_gain = DefineEyes(contrast, dials, lashes, eyes, brows, around.eye_luma);
      // What this pixel would get if it were clean. The rest of its gain is detail.
      const Real shading = Shading(near[kCleanLuma] - Mean(far), amounts) + hollows;

      const int row = y - gain.box.top, column = x - gain.box.left;
      const Real skin = near[kTrueSkin];
      Store(skin, skin_mask.row(0, row) + column);
      Store(near[kCleanLevel], gain.planes.row(kLevel, row) + column);
      Store(Sqrt(near[kRoughness]), gain.planes.row(kBlemish, row) + column);
      Store(shading * skin, gain.planes.row(kShadingGain, row) + column);
      Store(eye_gain * near[kShown], gain.planes.row(kEyeGain, row) + column);
      for (int c = 0; c < 3; ++c) {
        even[c] = even[c] + hollows;
        if (request.healing) even[c] = even[c] + Load(Row(*request.healing, c, y) + x);
        Store((even[c] - shading) * skin, gain.planes.row(kDetailGain + c, row) + column);
        Store(lip_gain[c], gain.planes.row(kLipGain + c, row) + column);
        const Real weight = skin * skin * near[kSoftOval] * Load(Row(request.crop, c, y) + x);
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
  std::vector<float> keepsakes;
  ParallelFor(4, threads, [&](int task) {
    if (task > 0) return SmoothLog(request, task - 1, log);
    SoftenFeatures(request, around.near);
    if (request.masks) keepsakes = FindKeepsakes(request);
  });
  const Planes colour = ToRegionSize(log.view());
  const float* skin =
      request.masks ? Row(*request.masks, kLearnedSkin, 0) : Row(request.regions, kSkin, 0);
  float* true_skin = around.near.row(kTrueSkin, 0);
  FindTrueSkin(colour, skin, true_skin);
  for (std::size_t i = 0; i < keepsakes.size(); ++i) true_skin[i] *= 1 - keepsakes[i];
  SurveyNear(colour, request.exposure, around);
  SurveyFar(colour, around);
  Blur(around.near, kTrueSkin, 0.7f);

  const Box box = FaceBox(Row(request.regions, kOval, 0), skin, size);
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
