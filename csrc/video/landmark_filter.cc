#include "video/landmark_filter.h"

#include <algorithm>
#include <complex>

namespace fagans {

void FollowLandmarks(const LandmarkFilter& filter, const double* measured, int count,
                     double* points) {
  using Complex = std::complex<double>;
  const auto at = [](const double* from, int i) { return Complex(from[3 * i], from[3 * i + 1]); };
  const auto fraction = [&](double squared_motion, double jitter) {
    return std::max(squared_motion / (squared_motion + jitter * jitter), filter.min_fraction);
  };
  Complex from = 0, to = 0, rotation = 0;
  for (int i = 0; i < count; ++i) {
    from += at(points, i) / static_cast<double>(count);
    to += at(measured, i) / static_cast<double>(count);
  }
  double squared_norm = 1e-12;
  for (int i = 0; i < count; ++i) {
    rotation += std::conj(at(points, i) - from) * (at(measured, i) - to);
    squared_norm += std::norm(at(points, i) - from);
  }
  rotation /= squared_norm;
  const double head_fraction = fraction(
      std::norm(to - from) + std::norm(rotation - 1.0) * squared_norm / count, filter.head_jitter);
  for (int i = 0; i < count; ++i) {
    const Complex old = at(points, i), rigid = (old - from) * rotation + to;
    const Complex residual = at(measured, i) - rigid;
    const double dz = measured[3 * i + 2] - points[3 * i + 2];
    const double point_fraction = fraction(std::norm(residual) + dz * dz, filter.point_jitter);
    const Complex moved = old + head_fraction * (rigid - old) + point_fraction * residual;
    points[3 * i] = moved.real();
    points[3 * i + 1] = moved.imag();
    points[3 * i + 2] += point_fraction * dz;
  }
}

}  // namespace fagans
