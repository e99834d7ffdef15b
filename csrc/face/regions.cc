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
#include "face/regions.inc"

}  // namespace

Planes RegionMasksKernel(const Outlines& outlines) {
  Planes masks(kRegionCount, kRegionSize, kRegionSize);
  for (int y = 0; y < kRegionSize; ++y) {
    for (int x = 0; x < kRegionSize; x += kLanes) DrawRegions(outlines, x, y, masks.row(0, 0));
  }
  return masks;
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

Outline::Outline(const Polygon& outline)
    : count(static_cast<int>(outline.size())), bounds(BoundingBox(outline, kSkinClearance)) {
  if (count > kMaxPoints) throw std::invalid_argument("an outline has too many points");
  std::copy(outline.begin(), outline.end(), points);
}

HWY_EXPORT(RegionMasksKernel);

Planes RegionMasks(const Outlines& outlines) {
  return HWY_DYNAMIC_DISPATCH(RegionMasksKernel)(outlines);
}

}  // namespace fagans
#endif
