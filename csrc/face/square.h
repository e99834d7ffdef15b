#pragma once

#include <cmath>

#include "base/anywhere.h"

namespace fagans {

// A turned square of the photo. `angle` is its top edge's, in radians, clockwise on the screen.
struct Square {
  double x, y, side, angle;
};

struct Place {
  double x, y;
};

// The complex map z -> scale * z + shift.
struct Similarity {
  Place scale, shift;

  constexpr Place Turn(double x, double y) const {
    return {scale.x * x - scale.y * y, scale.y * x + scale.x * y};
  }
  constexpr Place operator()(double x, double y) const {
    const Place turned = Turn(x, y);
    return {turned.x + shift.x, turned.y + shift.y};
  }
};

// Lays a picture of `size` pixels over a square.
FAGANS_ANYWHERE Similarity Placement(const Square& square, int size) {
  const double step = square.side / size, middle = (size - 1) / 2.0;
  Similarity placement{{step * cos(square.angle), step * sin(square.angle)}, {square.x, square.y}};
  placement.shift = placement(-middle, -middle);
  return placement;
}

}  // namespace fagans
