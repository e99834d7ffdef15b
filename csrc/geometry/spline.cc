#include "geometry/spline.h"

#include <Eigen/LU>
#include <stdexcept>

namespace fagans {

Spline FitSpline(const Polygon& points, const Polygon& values, double smoothing) {
  const Box box = BoundingBox(points);
  const float scale = 2.f / std::max(box.width(), box.height());
  Spline spline;
  spline.to_unit = {scale, 0,     -scale * (box.left + box.right) / 2,
                    0,     scale, -scale * (box.top + box.bottom) / 2};
  for (const Point& p : points) spline.knots.push_back(spline.to_unit(p.x, p.y));

  const int count = static_cast<int>(points.size());
  Eigen::MatrixXd system = Eigen::MatrixXd::Zero(count + 3, count + 3);
  Eigen::MatrixX2d rhs = Eigen::MatrixX2d::Zero(count + 3, 2);
  for (int i = 0; i < count; ++i) {
    const Point& a = spline.knots[i];
    for (int j = 0; j < i; ++j) {
      const float dx = a.x - spline.knots[j].x, dy = a.y - spline.knots[j].y;
      const float squared = dx * dx + dy * dy;
      system(i, j) = system(j, i) = 0.5f * squared * std::log(squared + 1e-20f);
    }
    system(i, i) = smoothing * scale * scale;
    system.block<1, 3>(i, count) << a.x, a.y, 1;
    system.block<3, 1>(count, i) << a.x, a.y, 1;
    rhs.row(i) << values[i].x, values[i].y;
  }
  const Eigen::MatrixX2f solution = system.partialPivLu().solve(rhs).cast<float>();
  if (!solution.allFinite()) throw std::invalid_argument("the spline's points lie on one line");

  for (int i = 0; i < count; ++i) spline.weights.push_back({solution(i, 0), solution(i, 1)});
  spline.affine = {solution(count, 0), solution(count + 1, 0), solution(count + 2, 0),
                   solution(count, 1), solution(count + 1, 1), solution(count + 2, 1)};
  return spline;
}

}  // namespace fagans
