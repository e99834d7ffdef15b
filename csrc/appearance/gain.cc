#include "appearance/gain.h"

#include <vector>

#include "appearance/workspace.h"
#include "base/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "appearance/gain.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "simd/interpolate.inc"

#include "appearance/filters.inc"
#include "appearance/operations.inc"
#include "appearance/skin_statistics.inc"

#include "appearance/compose.inc"

constexpr int kBandRows = 16;

// The bounding box of the oval and the skin in the crop. Its width is a multiple of kMaxLanes.
Box FaceBox(const float* oval, const float* skin, int size) {
  Box box{kRegionSize, kRegionSize, 0, 0};
  for (int y = 0; y < kRegionSize; ++y, oval += kRegionSize, skin += kRegionSize) {
    const auto used = [&](int x) { return oval[x] > 0 || skin[x] > 0; };
    int left = 0, right = kRegionSize;
    while (left < right && !used(left)) ++left;
    while (left < right && !used(right - 1)) --right;
    if (left < right) box = box | Box{left, y, right, y + 1};
  }
  if (box.empty()) return {0, 0, kMaxLanes, kMinPlaneSize};
  constexpr int kMargin = 3;  // Blur and interpolation widen the skin mask by this much.
  const int factor = size / kRegionSize;
  box = Box{(box.left - kMargin) * factor, (box.top - kMargin) * factor,
            (box.right + kMargin) * factor, (box.bottom + kMargin) * factor} &
        Box{0, 0, size, size};
  const int width = RoundUp(box.width(), kMaxLanes);
  box.left = std::min(box.left, size - width);
  box.right = box.left + width;
  return box;
}

// Sums of PixelGain's `skin_gain` times `weight`, and of `weight`.
struct ToneShift {
  float gain[3] = {}, weight[3] = {};
};

ToneShift ComposeBand(const Workspace work, const Box band, Gain& gain, Planes& skin) {
  Real gain_sum[3] = {0.f, 0.f, 0.f}, weight_sum[3] = {0.f, 0.f, 0.f};
  const int area = skin.size();
  for (int y = band.top; y < band.bottom; ++y) {
    float *planes = gain.planes.row(0, y - gain.box.top), *skin_row = skin.row(0, y - gain.box.top);
    for (int x = 0; x < band.width(); x += kLanes) {
      PixelGain pixel;
      ApplyOperations(work, band.left + x, y, pixel);
      Store(pixel.skin, skin_row + x);
      for (int i = 0; i < kGainPlaneCount; ++i) Store(pixel.planes[i], planes + i * area + x);
      for (int c = 0; c < 3; ++c) {
        gain_sum[c] = gain_sum[c] + pixel.weight[c] * pixel.skin_gain[c];
        weight_sum[c] = weight_sum[c] + pixel.weight[c];
      }
    }
  }
  ToneShift shift;
  for (int c = 0; c < 3; ++c) {
    shift.gain[c] = SumLanes(gain_sum[c]);
    shift.weight[c] = SumLanes(weight_sum[c]);
  }
  return shift;
}

// The const_cast is safe: no stage writes to a request's planes.
PlaneStack AsStack(const std::optional<PlanesView>& planes) {
  return planes ? PlaneStack{const_cast<float*>(planes->data), planes->count, planes->width}
                : PlaneStack{};
}

}  // namespace

Gain ComputeGainKernel(const GainRequest& request, int threads) {
  const int size = request.crop.width;
  Planes full(kFullCount, size, size), local(kLocalCount, kRegionSize, kRegionSize),
      wide(kWideCount, kAmountSize, kAmountSize);
  float scalars[kScalarCount] = {request.exposure, request.blemish_share, request.share};
  std::array<float, kStrengthCount> strengths = request.strengths;
  const Workspace work{AsStack(request.crop),    AsStack(request.regions),
                       AsStack(request.amounts), {strengths.data(), kStrengthCount},
                       AsStack(request.masks),   AsStack(request.healing),
                       AsStack(full.view()),     AsStack(local.view()),
                       AsStack(wide.view()),     {scalars, kScalarCount}};
  CpuExecutor executor{work, threads};
  ComputeSkinStatistics(executor, work);

  const Box box = FaceBox(work.regions[kOval], work.skin()(0, 0), size);
  Gain gain{Planes(kGainPlaneCount, box.height(), box.width()), box};
  Planes skin(1, box.height(), box.width());
  std::vector<ToneShift> shifts((box.height() + kBandRows - 1) / kBandRows);
  ParallelFor(static_cast<int>(shifts.size()), threads, [&](int i) {
    const int top = box.top + i * kBandRows;
    shifts[i] = ComposeBand(work, box & Box{0, top, size, top + kBandRows}, gain, skin);
  });
  for (int c = 0; c < 3; ++c) {
    float sum = 0, weight = 0;
    for (const ToneShift& shift : shifts) sum += shift.gain[c], weight += shift.weight[c];
    scalars[kToneShift + c] = WeightedMean(sum, weight);
  }
  for (int i = 0, area = skin.size(); i < area; i += kLanes)
    PreserveTone(work, Load(skin.row(0, 0) + i), gain.planes.row(0, 0) + i, area);
  return gain;
}

Planes AppearanceInputKernel(const PlanesView& crop, float exposure) {
  Planes input(3, kCropSize, kCropSize);
  const bool is_fine = crop.width > kCropSize;
  if (is_fine) CpuExecutor().Downsample({AsStack(crop), 0, 3}, {AsStack(input.view())});
  const float* from = is_fine ? input.row(0, 0) : crop.data;
  for (int i = 0; i < input.size(); i += kLanes)
    Store(Expose(Load(from + i), exposure), input.row(0, 0) + i);
  return input;
}

Planes HealerInputKernel(const PlanesView& crop, float exposure) {
  const Box box = HealerWindow(crop.width);
  Planes input(3, box.height(), box.width());
  for (int c = 0; c < 3; ++c) {
    for (int y = 0; y < box.height(); ++y) {
      const float* from = Row(crop, c, box.top + y) + box.left;
      for (int x = 0; x < box.width(); x += kLanes)
        Store(LogIntensity(Load(from + x), exposure), input.row(c, y) + x);
    }
  }
  return input;
}

float NormalExposureKernel(const PlanesView& crop, const PlanesView& regions) {
  Planes local(kLocalCount, kRegionSize, kRegionSize);
  float scalars[kScalarCount];
  CpuExecutor executor{};
  Workspace& work = executor.work;
  work.crop = AsStack(crop), work.regions = AsStack(regions), work.local = AsStack(local.view());
  work.scalars = {scalars, kScalarCount};
  MeasureSkinRgb(executor, work);
  return ComputeExposure(work);
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(ComputeGainKernel);
HWY_EXPORT(AppearanceInputKernel);
HWY_EXPORT(HealerInputKernel);
HWY_EXPORT(NormalExposureKernel);

Gain ComputeGain(const GainRequest& request, int threads) {
  return HWY_DYNAMIC_DISPATCH(ComputeGainKernel)(request, threads);
}

Planes AppearanceInput(const PlanesView& crop, float exposure) {
  return HWY_DYNAMIC_DISPATCH(AppearanceInputKernel)(crop, exposure);
}

Planes HealerInput(const PlanesView& crop, float exposure) {
  return HWY_DYNAMIC_DISPATCH(HealerInputKernel)(crop, exposure);
}

float NormalExposure(const PlanesView& crop, const PlanesView& regions) {
  return HWY_DYNAMIC_DISPATCH(NormalExposureKernel)(crop, regions);
}

}  // namespace fagans
#endif
