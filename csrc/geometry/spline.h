#pragma once

#include <array>
#include <vector>

#include "base/shapes.h"

namespace fagans {

// A thin-plate spline with two outputs: trend(p) + sum of weight * r^2 log r over the knots, in
// coordinates that `to_unit` has centred and shrunk so that single precision is enough.
struct Spline {
  Affine to_unit, trend;
  Polygon knots, weights;
};

// Passes near `values` at `points`; the more `smoothing`, the less near.
Spline FitSpline(const Polygon& points, const Polygon& values, double smoothing);

}  // namespace fagans
