#include "video/landmark_filter.h"

#include <algorithm>
#include <complex>

namespace fagans {

void FollowLandmarks(const LandmarkFilter& filter, const double* measured, int count,
                     double* points) {
  using Place = std::complex<double>;
  const auto at = [](const double* from, int i) { return Place(from[3 * i], from[3 * i + 1]); };
  const auto share = [&](double squared_move, double jitter) {
    return std::max(squared_move / (squared_move + jitter * jitter), filter.least);
  };
  Place from = 0, to = 0, turn = 0;
  for (int i = 0; i < count; ++i) {
    from += at(points, i) / static_cast<double>(count);
    to += at(measured, i) / static_cast<double>(count);
  }
  double spread = 1e-12;
  for (int i = 0; i < count; ++i) {
    turn += std::conj(at(points, i) - from) * (at(measured, i) - to);
    spread += std::norm(at(points, i) - from);
  }
  turn /= spread;
  const double head =
      share(std::norm(to - from) + std::norm(turn - 1.0) * spread / count, filter.head_jitter);
  for (int i = 0; i < count; ++i) {
    const Place old = at(points, i), rigid = (old - from) * turn + to;
    const Place rest = at(measured, i) - rigid;
    const double deeper = measured[3 * i + 2] - points[3 * i + 2];
    const double own = share(std::norm(rest) + deeper * deeper, filter.point_jitter);
    const Place moved = old + head * (rigid - old) + own * rest;
    points[3 * i] = moved.real();
    points[3 * i + 1] = moved.imag();
    points[3 * i + 2] += own * deeper;
  }
}

}  // namespace fagans
