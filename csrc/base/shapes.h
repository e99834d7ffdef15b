// Points, boxes and transforms. Throughout the core, pixel centres have integer coordinates.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fagans {

constexpr int RoundUp(int value, int step) { return (value + step - 1) / step * step; }

struct Point {
  float x, y;
};

using Polygon = std::vector<Point>;

// The pixels [left, right) x [top, bottom).
struct Box {
  int left, top, right, bottom;

  constexpr int width() const { return right - left; }
  constexpr int height() const { return bottom - top; }
  constexpr bool empty() const { return right <= left || bottom <= top; }

  constexpr Box operator&(const Box& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }
  constexpr Box operator|(const Box& other) const {
    return {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
            std::max(bottom, other.bottom)};
  }
};

// The points' bounding box, grown by `margin`. Defined for any float, NaN included.
inline Box BoundingBox(const Polygon& points, float margin = 0) {
  constexpr float kLimit = 1 << 29;
  const auto to_int = [](float v) {
    return static_cast<int>(std::fmax(std::fmin(v, kLimit), -kLimit));
  };
  Box box{to_int(kLimit), to_int(kLimit), to_int(-kLimit), to_int(-kLimit)};
  for (const Point& p : points) {
    box = box | Box{to_int(std::floor(p.x - margin)), to_int(std::floor(p.y - margin)),
                    to_int(std::ceil(p.x + margin)) + 1, to_int(std::ceil(p.y + margin)) + 1};
  }
  return box;
}

// (x, y) -> (xx * x + xy * y + x0, yx * x + yy * y + y0)
struct Affine {
  float xx, xy, x0, yx, yy, y0;

  constexpr Point operator()(float x, float y) const {
    return {xx * x + xy * y + x0, yx * x + yy * y + y0};
  }
  constexpr float Determinant() const { return xx * yy - xy * yx; }

  Affine Inverse() const {
    const float d = Determinant();
    return {yy / d, -xy / d, (xy * y0 - yy * x0) / d, -yx / d, xx / d, (yx * x0 - xx * y0) / d};
  }

  // The transformed centres of a box's corner pixels.
  Polygon Corners(const Box& box) const {
    const float left = box.left, top = box.top, right = box.right - 1, bottom = box.bottom - 1;
    return {(*this)(left, top), (*this)(right, top), (*this)(right, bottom), (*this)(left, bottom)};
  }
};

}  // namespace fagans
