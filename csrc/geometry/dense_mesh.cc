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

// A vertex shapes the triangles up to a cell's diagonal away.
constexpr float kVertexReach = 1.42f;
// In cells: the distance over which the mouth's one move blends into the spline's.
constexpr float kMouthBlend = 3;

HWY_INLINE Real DepthInside(const Polygon& outline, const Position& p) {
  return DepthInside(outline.data(), static_cast<int>(outline.size()), p);
}

HWY_INLINE Position Evaluate(const Spline& spline, const Position& where) {
  const Position p = Apply(spline.to_unit, where);
  Position value = Apply(spline.trend, p);
  for (std::size_t i = 0; i < spline.knots.size(); ++i) {
    const Real dx = p.x - spline.knots[i].x, dy = p.y - spline.knots[i].y;
    const Real squared = dx * dx + dy * dy;
    const Real bend = 0.5f * squared * Log(squared + 1e-20f);
    value = {value.x + bend * spline.weights[i].x, value.y + bend * spline.weights[i].y};
  }
  return value;
}

Polygon Pick(const Polygon& landmarks, const std::vector<int>& indices) {
  Polygon picked;
  for (const int i : indices) picked.push_back(landmarks[i]);
  return picked;
}

// Gives every moving landmark of the lips their mean move, and returns that.
Point UniteLips(const MeshRules& rules, Polygon& moves) {
  std::vector<Point*> on_lips;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (std::count(rules.lips.begin(), rules.lips.end(), rules.moving[i]))
      on_lips.push_back(&moves[i]);
  }
  Point mean{0, 0};
  for (const Point* move : on_lips)
    mean = {mean.x + move->x / on_lips.size(), mean.y + move->y / on_lips.size()};
  for (Point* move : on_lips) *move = mean;
  return mean;
}

// From where the landmarks will be, back to where they are.
Spline FitOffsets(const MeshRules& rules, const MeshRequest& request) {
  Polygon targets = Pick(request.landmarks, rules.fixed), offsets(targets.size(), Point{0, 0});
  for (std::size_t i = 0; i < request.moves.size(); ++i) {
    const Point &point = request.landmarks[rules.moving[i]], &move = request.moves[i];
    targets.push_back({point.x + move.x, point.y + move.y});
    offsets.push_back({-move.x, -move.y});
  }
  return FitSpline(targets, offsets, rules.smoothing);
}

void Spread(const MeshRules& rules, MeshRequest& request, float band, Planes& mesh) {
  const Point shift = UniteLips(rules, request.moves);
  const Spline offsets = FitOffsets(rules, request);
  const Polygon face = Pick(request.landmarks, rules.oval),
                lips = Pick(request.landmarks, rules.lips);
  const float fade = band - kVertexReach;
  const Box near_lips = BoxAround(lips, kVertexReach + kMouthBlend + std::hypot(shift.x, shift.y));
  // Rows are seldom whole vectors long, so vectors run on across them.
  const int area = mesh.height() * mesh.width();
  const float width = mesh.width();
  for (int i = 0; i < area; i += kLanes) {
    const Real row = Floor((Columns(i) + 0.5f) / width);
    const Position vertex{Columns(i) - row * width, row};
    const Real freedom = SmoothStep(1.f + DepthInside(face, vertex) / fade) *
                         SmoothStep((DepthInside(request.frame, vertex) - kVertexReach) / fade);
    Position offset{0.f, 0.f};
    if (Any(freedom > 0.f)) offset = Evaluate(offsets, vertex);
    if (Highest(row) >= near_lips.top && Lowest(row) < near_lips.bottom) {
      const Real depth = DepthInside(lips, {vertex.x - shift.x, vertex.y - shift.y});
      const Real loose = SmoothStep((-depth - kVertexReach) / kMouthBlend);
      offset = {Lerp(-shift.x, offset.x, loose), Lerp(-shift.y, offset.y, loose)};
    }
    const Mask within = row < static_cast<float>(mesh.height());
    hn::BlendedStore((offset.x * freedom).v, within, Floats(), mesh.row(0, 0) + i);
    hn::BlendedStore((offset.y * freedom).v, within, Floats(), mesh.row(1, 0) + i);
  }
}

// The greatest Frobenius norm of any triangle's Jacobian.
float SteepestSlope(const Planes& mesh) {
  const float *u = mesh.row(0, 0), *v = mesh.row(1, 0);
  const int below = mesh.width();
  float steepest = 0;
  // A row's last vertex pairs with the next row's first. Both are pinned, so that adds nothing.
  for (int i = 0; i + below + 1 < mesh.height() * below; ++i) {
    for (const int corner : {i + 1, i + below}) {
      const float du1 = u[corner] - u[i], du2 = u[i + below + 1] - u[corner];
      const float dv1 = v[corner] - v[i], dv2 = v[i + below + 1] - v[corner];
      steepest = std::max(steepest, du1 * du1 + du2 * du2 + dv1 * dv1 + dv2 * dv2);
    }
  }
  return std::sqrt(steepest);
}

// The mesh says where pixels come from. Each round shrinks the inverse's error by its slope.
Point Carry(const Planes& mesh, const Point& p) {
  Position offset{0.f, 0.f};
  for (int round = 0; round < 4; ++round)
    offset = PiecewiseAffine(mesh.view(), {p.x - offset.x, p.y - offset.y});
  return {p.x - hn::GetLane(offset.x.v), p.y - hn::GetLane(offset.y.v)};
}

// The greatest change of any span, as a multiple of what it is allowed.
float WorstSpan(const MeshRules& rules, const Polygon& landmarks, const Planes& mesh) {
  // The opening of a closed mouth is rounding noise, of which no share can be held.
  constexpr float kNoise = 1e-4f;
  const auto distance = [](const Point& a, const Point& b) {
    return std::hypot(a.x - b.x, a.y - b.y);
  };
  float worst = 0;
  for (const Span& span : rules.spans) {
    const Point &from = landmarks[span.from], &to = landmarks[span.to];
    const float before = distance(from, to), after = distance(Carry(mesh, from), Carry(mesh, to));
    worst = std::max(worst, std::abs(after - before) / (span.limit * before + kNoise));
  }
  return worst;
}

void Shrink(Planes& mesh, float excess) {
  for (int i = 0; i < mesh.size(); ++i) mesh.row(0, 0)[i] /= excess;
}

}  // namespace

Mesh DenseMeshKernel(const MeshRules& rules, MeshRequest request) {
  Point low = request.landmarks[rules.oval[0]], high = low;
  for (const Point& p : Pick(request.landmarks, rules.oval)) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y)};
  }
  const float band = std::max(rules.band * (high.x - low.x), 2 * kVertexReach);
  const Point origin{low.x - band, low.y - band};
  for (Polygon* points : {&request.landmarks, &request.frame}) {
    for (Point& p : *points) p = {p.x - origin.x, p.y - origin.y};
  }
  const Box box = BoxAround({{high.x + band - origin.x, high.y + band - origin.y}});
  Planes mesh(2, box.bottom, box.right);
  Spread(rules, request, band, mesh);

  if (const float excess = SteepestSlope(mesh) / rules.max_slope; excess > 1) Shrink(mesh, excess);
  // A smaller mesh is not exactly a smaller change, so measure again.
  for (float excess; (excess = WorstSpan(rules, request.landmarks, mesh)) > 1;)
    Shrink(mesh, excess * 1.02f);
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
