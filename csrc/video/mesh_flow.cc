#include "video/mesh_flow.h"

#include "appearance/gain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "video/mesh_flow.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "simd/interpolate.inc"

constexpr int kFlowSize = 64;
constexpr float kFlowCell = static_cast<float>(kCropSize) / kFlowSize;
// In cells. Narrow enough for the lips to part, wide enough to span the forehead's landmarks.
constexpr float kSigma = 1.5f;
constexpr int kRadius = 5;
// The weight of zero motion, which takes over far from the landmarks.
constexpr float kStillWeight = 0.01f;

HWY_INLINE Real Gaussian(Real distance) {
  return Exp(Max(distance * distance * (-0.5f / (kSigma * kSigma)), -20.f));
}

}  // namespace

Planes MeshFlowKernel(const Polygon& before, const Polygon& after) {
  Planes flow(2, kFlowSize, kFlowSize), weights(1, kFlowSize, kFlowSize);
  std::fill_n(flow.row(0, 0), flow.size(), 0.f);
  std::fill_n(weights.row(0, 0), weights.size(), kStillWeight);
  for (std::size_t i = 0; i < after.size(); ++i) {
    const Point at{(after[i].x + 0.5f) / kFlowCell - 0.5f, (after[i].y + 0.5f) / kFlowCell - 0.5f};
    const Box box = BoundingBox({at}, kRadius) & Box{0, 0, kFlowSize, kFlowSize};
    float weights_y[2 * kRadius + 2 + kMaxLanes];
    for (int y = box.top; y < box.bottom; y += kLanes)
      Store(Gaussian(LaneIndices(y) - at.y), weights_y + y - box.top);
    for (int x = box.left / kLanes * kLanes; x < box.right; x += kLanes) {
      const Real weight_x = Gaussian(LaneIndices(x) - at.x);
      for (int y = box.top; y < box.bottom; ++y) {
        const auto add = [&](float* row, float value) HWY_ATTR {
          Store(Load(row + x) + weight_x * (weights_y[y - box.top] * value), row + x);
        };
        add(weights.row(0, y), 1);
        add(flow.row(0, y), before[i].x - after[i].x);
        add(flow.row(1, y), before[i].y - after[i].y);
      }
    }
  }
  for (int c = 0; c < 2; ++c) {
    for (int i = 0; i < weights.size(); i += kLanes)
      Store(Load(flow.row(c, 0) + i) / Load(weights.row(0, 0) + i), flow.row(c, 0) + i);
  }
  return flow;
}

Planes WarpMapsKernel(const PlanesView& maps, float margin, const PlanesView& flow) {
  Planes warped(maps.count, maps.height, maps.width);
  const float cell = (kCropSize + 2 * margin) / maps.width;
  const auto in_flow = [&](Real index) HWY_ATTR {
    return ((index + 0.5f) * cell - margin) * (1 / kFlowCell) - 0.5f;
  };
  for (int y = 0; y < maps.height; ++y) {
    for (int start = 0; start < maps.width; start += kLanes) {
      const int x = std::min(start, maps.width - kLanes);
      const Position here{LaneIndices(x), static_cast<float>(y)};
      Real offset[2], value[1];
      Bilinear(flow, 0, LocateCell(flow, {in_flow(here.x), in_flow(here.y)}), offset);
      const Cell from =
          LocateCell(maps, {here.x + offset[0] * (1 / cell), here.y + offset[1] * (1 / cell)});
      for (int plane = 0; plane < maps.count; ++plane) {
        Bilinear(maps, plane, from, value);
        Store(value[0], warped.row(plane, y) + x);
      }
    }
  }
  return warped;
}

void BlendMapsKernel(const float* maps, const float* towards, int count, float share,
                     float negligible, float* HWY_RESTRICT blended) {
  for (int i = 0; i < count; ++i) {
    const float value = maps[i] + share * (towards[i] - maps[i]);
    blended[i] = std::abs(value) > negligible ? value : 0;
  }
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(MeshFlowKernel);
HWY_EXPORT(WarpMapsKernel);
HWY_EXPORT(BlendMapsKernel);

Planes MeshFlow(const Polygon& before, const Polygon& after) {
  return HWY_DYNAMIC_DISPATCH(MeshFlowKernel)(before, after);
}

Planes WarpMaps(const PlanesView& maps, float margin, const PlanesView& flow) {
  return HWY_DYNAMIC_DISPATCH(WarpMapsKernel)(maps, margin, flow);
}

void BlendMaps(const float* maps, const float* towards, int count, float share, float negligible,
               float* blended) {
  HWY_DYNAMIC_DISPATCH(BlendMapsKernel)(maps, towards, count, share, negligible, blended);
}

}  // namespace fagans
#endif
