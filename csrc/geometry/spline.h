#pragma once

#include <array>
#include <vector>

#include "base/shapes.h"

namespace fagans {

// A thin-plate spline with two outputs: affine(p) + sum of weight * r^2 log r over the knots.
// `to_unit` centres and scales the coordinates, so that single precision is enough.
struct Spline {
  Affine to_unit, affine;
  Polygon knots, weights;
};

// Approximates `values` at `points`. With no `smoothing` it interpolates them exactly.
Spline FitSpline(const Polygon& points, const Polygon& values, double smoothing);

}  // namespace fagans
