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

}  // namespace

Planes DenseMeshKernel(const MeshRequest& request, const Spline& offsets) {
  Planes mesh(2, request.rows, request.columns);
  const float fade = request.band - kVertexReach;
  const Point& shift = request.mouth_move;
  const Box near_mouth =
      BoxAround(request.mouth, kVertexReach + kMouthBlend + std::hypot(shift.x, shift.y));
  for (int y = 0; y < request.rows; ++y) {
    for (int x = 0; x < request.columns; x += kLanes) {
      const Position vertex{Columns(x), static_cast<float>(y)};
      const Real freedom = SmoothStep(1.f + DepthInside(request.face, vertex) / fade) *
                           SmoothStep((DepthInside(request.frame, vertex) - kVertexReach) / fade);
      Position offset{0.f, 0.f};
      if (Any(freedom > 0.f)) offset = Evaluate(offsets, vertex);
      if (!(near_mouth & Box{x, y, x + kLanes, y + 1}).empty()) {
        const Real depth = DepthInside(request.mouth, {vertex.x - shift.x, vertex.y - shift.y});
        const Real loose = SmoothStep((-depth - kVertexReach) / kMouthBlend);
        offset = {Lerp(-shift.x, offset.x, loose), Lerp(-shift.y, offset.y, loose)};
      }
      Store(offset.x * freedom, mesh.row(0, y) + x);
      Store(offset.y * freedom, mesh.row(1, y) + x);
    }
  }
  return mesh;
}

Polygon MeshMovesKernel(const Planes& mesh, const Polygon& points) {
  Polygon moves;
  for (const Point& p : points) {
    // The mesh says where pixels come from. Each round shrinks the error by its slope.
    Position offset{0.f, 0.f};
    for (int round = 0; round < 6; ++round) {
      offset = PiecewiseAffine(mesh.view(), {p.x - offset.x, p.y - offset.y});
    }
    moves.push_back({-hn::GetLane(offset.x.v), -hn::GetLane(offset.y.v)});
  }
  return moves;
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(DenseMeshKernel);
HWY_EXPORT(MeshMovesKernel);

Planes DenseMesh(const MeshRequest& request) {
  Polygon targets, offsets;
  for (std::size_t i = 0; i < request.points.size(); ++i) {
    const Point &point = request.points[i], &move = request.moves[i];
    targets.push_back({point.x + move.x, point.y + move.y});
    offsets.push_back({-move.x, -move.y});
  }
  const Spline spline = FitSpline(targets, offsets, request.smoothing);
  return HWY_DYNAMIC_DISPATCH(DenseMeshKernel)(request, spline);
}

Polygon MeshMoves(const Planes& mesh, const Polygon& points) {
  return HWY_DYNAMIC_DISPATCH(MeshMovesKernel)(mesh, points);
}

float SteepestSlope(const PlanesView& mesh) {
  float steepest = 0;
  for (int y = 0; y + 1 < mesh.height; ++y) {
    const float *u = Row(mesh, 0, y), *v = Row(mesh, 1, y);
    for (int x = 0, below = mesh.width; x + 1 < mesh.width; ++x) {
      for (const int corner : {x + 1, x + below}) {
        // The Frobenius norm of the triangle's Jacobian, from its two legs.
        const float du1 = u[corner] - u[x], du2 = u[x + below + 1] - u[corner];
        const float dv1 = v[corner] - v[x], dv2 = v[x + below + 1] - v[corner];
        steepest = std::max(steepest, du1 * du1 + du2 * du2 + dv1 * dv1 + dv2 * dv2);
      }
    }
  }
  return std::sqrt(steepest);
}

}  // namespace fagans
#endif
