#include "face/regions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "face/regions.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "simd/interpolate.inc"

#include "face/outline.inc"

// In mask pixels, fitted to the OpenCV-drawn masks that the starter weights were trained on.
constexpr float kFeatureGrowth = 1.15f, kSkinClearance = 3.4f, kOvalGrowth = 1.1f, kOvalFade = 5;
constexpr float kFarOutside = -2 * kSkinClearance;

// An outline with the box beyond which its exact distance does not matter.
struct Feature {
  const Polygon& outline;
  Box reach = BoxAround(outline, kSkinClearance);

  Real Depth(int x, int y) const {
    if ((reach & Box{x, y, x + kLanes, y + 1}).empty()) return kFarOutside;
    return DepthInside(outline, {Columns(x), static_cast<float>(y)});
  }
};

HWY_INLINE Real Cover(Real depth, float growth) { return Clamp(depth + growth, 0.f, 1.f); }

}  // namespace

Planes RegionMasksKernel(const Outlines& outlines) {
  const Feature face{outlines.oval}, lips{outlines.lips}, mouth{outlines.mouth};
  const Feature eyes[] = {{outlines.eyes[0]}, {outlines.eyes[1]}};
  const Feature brows[] = {{outlines.brows[0]}, {outlines.brows[1]}};
  Planes masks(kRegionCount, kRegionSize, kRegionSize);
  constexpr float kLast = kRegionSize - 1;
  for (int y = 0; y < kRegionSize; ++y) {
    for (int x = 0; x < kRegionSize; x += kLanes) {
      // A face that reaches the crop's edge fades out before it, or the edge would show.
      const Real inset = Min(Min(Columns(x), kLast - Columns(x)), std::min<float>(y, kLast - y));
      const Real oval = SmoothStep(Min(face.Depth(x, y) + kOvalGrowth, inset - 2.f) / kOvalFade);
      const Real lip = lips.Depth(x, y);
      const Real eye = Max(eyes[0].Depth(x, y), eyes[1].Depth(x, y));
      const Real brow = Max(brows[0].Depth(x, y), brows[1].Depth(x, y));
      const Real teeth = Cover(mouth.Depth(x, y), kFeatureGrowth);
      Store(oval, masks.row(kOval, y) + x);
      Store(oval * (1.f - Cover(Max(lip, Max(eye, brow)), kSkinClearance)),
            masks.row(kSkin, y) + x);
      Store(Cover(lip, kFeatureGrowth) * (1.f - teeth), masks.row(kLips, y) + x);
      Store(Cover(eye, kFeatureGrowth), masks.row(kEyes, y) + x);
      Store(Cover(brow, kFeatureGrowth), masks.row(kBrows, y) + x);
      Store(teeth, masks.row(kMouth, y) + x);
    }
  }
  return masks;
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(RegionMasksKernel);

Planes RegionMasks(const Outlines& outlines) {
  return HWY_DYNAMIC_DISPATCH(RegionMasksKernel)(outlines);
}

}  // namespace fagans
#endif
