#include "geometry/dense_mesh.h"

#include "geometry/spline.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "geometry/dense_mesh.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "simd/interpolate.inc"

#include "face/outline.inc"

// A vertex affects the triangles up to a cell's diagonal away.
constexpr float kVertexRadius = 1.42f;
// In cells: the distance over which the mouth's rigid offset blends into the spline.
constexpr float kMouthBlend = 3;

HWY_INLINE Real SignedDistance(const Polygon& outline, const Position& p) {
  return SignedDistance(outline.data(), static_cast<int>(outline.size()), p);
}

HWY_INLINE Position Evaluate(const Spline& spline, const Position& where) {
  const Position p = Transform(spline.to_unit, where);
  Position value = Transform(spline.affine, p);
  for (std::size_t i = 0; i < spline.knots.size(); ++i) {
    const Real dx = p.x - spline.knots[i].x, dy = p.y - spline.knots[i].y;
    const Real squared = dx * dx + dy * dy;
    const Real basis = 0.5f * squared * Log(squared + 1e-20f);
    value = {value.x + basis * spline.weights[i].x, value.y + basis * spline.weights[i].y};
  }
  return value;
}

Polygon PickPoints(const Polygon& landmarks, const std::vector<int>& indices) {
  Polygon picked;
  for (const int i : indices) picked.push_back(landmarks[i]);
  return picked;
}

// Replaces the offsets of the lips' landmarks with their mean, and returns it.
Point AverageLipOffsets(const MeshRules& rules, Polygon& offsets) {
  std::vector<Point*> on_lips;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (std::count(rules.lips.begin(), rules.lips.end(), rules.moving[i]))
      on_lips.push_back(&offsets[i]);
  }
  Point mean{0, 0};
  for (const Point* offset : on_lips)
    mean = {mean.x + offset->x / on_lips.size(), mean.y + offset->y / on_lips.size()};
  for (Point* offset : on_lips) *offset = mean;
  return mean;
}

// The backward map: from the landmarks' new positions to their original ones.
Spline FitBackwardSpline(const MeshRules& rules, const MeshRequest& request) {
  Polygon targets = PickPoints(request.landmarks, rules.fixed),
          backward(targets.size(), Point{0, 0});
  for (std::size_t i = 0; i < request.offsets.size(); ++i) {
    const Point &point = request.landmarks[rules.moving[i]], &offset = request.offsets[i];
    targets.push_back({point.x + offset.x, point.y + offset.y});
    backward.push_back({-offset.x, -offset.y});
  }
  return FitSpline(targets, backward, rules.smoothing);
}

void FillMesh(const MeshRules& rules, MeshRequest& request, float band, Planes& mesh) {
  const Point shift = AverageLipOffsets(rules, request.offsets);
  const Spline spline = FitBackwardSpline(rules, request);
  const Polygon face = PickPoints(request.landmarks, rules.oval),
                lips = PickPoints(request.landmarks, rules.lips);
  const float fade = band - kVertexRadius;
  const Box near_lips =
      BoundingBox(lips, kVertexRadius + kMouthBlend + std::hypot(shift.x, shift.y));
  // Rows are seldom a multiple of the vector's length, so the mesh is processed as one flat array.
  const int area = mesh.height() * mesh.width();
  const float width = mesh.width();
  for (int i = 0; i < area; i += kLanes) {
    const Real row = Floor((LaneIndices(i) + 0.5f) / width);
    const Position vertex{LaneIndices(i) - row * width, row};
    const Real falloff = SmoothStep(1.f + SignedDistance(face, vertex) / fade) *
                         SmoothStep((SignedDistance(request.frame, vertex) - kVertexRadius) / fade);
    Position offset{0.f, 0.f};
    if (Any(falloff > 0.f)) offset = Evaluate(spline, vertex);
    if (MaxLane(row) >= near_lips.top && MinLane(row) < near_lips.bottom) {
      const Real distance = SignedDistance(lips, {vertex.x - shift.x, vertex.y - shift.y});
      const Real blend = SmoothStep((-distance - kVertexRadius) / kMouthBlend);
      offset = {Lerp(-shift.x, offset.x, blend), Lerp(-shift.y, offset.y, blend)};
    }
    const Mask within = row < static_cast<float>(mesh.height());
    hn::BlendedStore((offset.x * falloff).v, within, Floats(), mesh.row(0, 0) + i);
    hn::BlendedStore((offset.y * falloff).v, within, Floats(), mesh.row(1, 0) + i);
  }
}

// The greatest Frobenius norm of any triangle's Jacobian.
float MaxSlope(const Planes& mesh) {
  const float *u = mesh.row(0, 0), *v = mesh.row(1, 0);
  const int below = mesh.width();
  float steepest = 0;
  // A row's last vertex pairs with the next row's first, which is harmless: both are fixed.
  for (int i = 0; i + below + 1 < mesh.height() * below; ++i) {
    for (const int corner : {i + 1, i + below}) {
      const float du1 = u[corner] - u[i], du2 = u[i + below + 1] - u[corner];
      const float dv1 = v[corner] - v[i], dv2 = v[i + below + 1] - v[corner];
      steepest = std::max(steepest, du1 * du1 + du2 * du2 + dv1 * dv1 + dv2 * dv2);
    }
  }
  return std::sqrt(steepest);
}

// Where `p` ends up. The mesh is a backward map, so it is inverted by fixed-point iteration; each
// step multiplies the error by the mesh's slope.
Point WarpPoint(const Planes& mesh, const Point& p) {
  Position offset{0.f, 0.f};
  for (int step = 0; step < 4; ++step)
    offset = PiecewiseAffine(mesh.view(), {p.x - offset.x, p.y - offset.y});
  return {p.x - hn::GetLane(offset.x.v), p.y - hn::GetLane(offset.y.v)};
}

// The greatest change of any span, as a multiple of its limit.
float MaxSpanChange(const MeshRules& rules, const Polygon& landmarks, const Planes& mesh) {
  // An absolute tolerance, for spans of almost no length, such as a closed mouth's opening.
  constexpr float kNoise = 1e-4f;
  const auto distance = [](const Point& a, const Point& b) {
    return std::hypot(a.x - b.x, a.y - b.y);
  };
  float worst = 0;
  for (const Span& span : rules.spans) {
    const Point &from = landmarks[span.from], &to = landmarks[span.to];
    const float before = distance(from, to),
                after = distance(WarpPoint(mesh, from), WarpPoint(mesh, to));
    worst = std::max(worst, std::abs(after - before) / (span.limit * before + kNoise));
  }
  return worst;
}

void ScaleDown(Planes& mesh, float excess) {
  for (int i = 0; i < mesh.size(); ++i) mesh.row(0, 0)[i] /= excess;
}

}  // namespace

Mesh DenseMeshKernel(const MeshRules& rules, MeshRequest request) {
  Point low = request.landmarks[rules.oval[0]], high = low;
  for (const Point& p : PickPoints(request.landmarks, rules.oval)) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y)};
  }
  const float band = std::max(rules.band * (high.x - low.x), 2 * kVertexRadius);
  const Point origin{low.x - band, low.y - band};
  for (Polygon* points : {&request.landmarks, &request.frame}) {
    for (Point& p : *points) p = {p.x - origin.x, p.y - origin.y};
  }
  const Box box = BoundingBox({{high.x + band - origin.x, high.y + band - origin.y}});
  Planes mesh(2, box.bottom, box.right);
  FillMesh(rules, request, band, mesh);

  if (const float excess = MaxSlope(mesh) / rules.max_slope; excess > 1) ScaleDown(mesh, excess);
  // A span's change is not exactly proportional to the mesh's offsets, so measure again.
  for (float excess; (excess = MaxSpanChange(rules, request.landmarks, mesh)) > 1;)
    ScaleDown(mesh, excess * 1.02f);
  return {std::move(mesh), origin};
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(DenseMeshKernel);

Mesh DenseMesh(const MeshRules& rules, MeshRequest request) {
  return HWY_DYNAMIC_DISPATCH(DenseMeshKernel)(rules, std::move(request));
}

}  // namespace fagans
#endif
