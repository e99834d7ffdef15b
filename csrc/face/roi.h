#pragma once

#include <cmath>

#include "base/host_device.h"

namespace fagans {

// A rotated square of the photo. `angle` is its top edge's, in radians, clockwise on the screen.
struct Roi {
  double x, y, side, angle;
};

struct PointD {
  double x, y;
};

// The complex map z -> scale * z + shift.
struct Similarity {
  PointD scale, shift;

  constexpr PointD Linear(double x, double y) const {
    return {scale.x * x - scale.y * y, scale.y * x + scale.x * y};
  }
  constexpr PointD operator()(double x, double y) const {
    const PointD linear = Linear(x, y);
    return {linear.x + shift.x, linear.y + shift.y};
  }
};

// The transform from an image of `size` x `size` pixels onto the ROI.
FAGANS_HOST_DEVICE Similarity Placement(const Roi& roi, int size) {
  const double step = roi.side / size, middle = (size - 1) / 2.0;
  Similarity placement{{step * cos(roi.angle), step * sin(roi.angle)}, {roi.x, roi.y}};
  placement.shift = placement(-middle, -middle);
  return placement;
}

}  // namespace fagans
