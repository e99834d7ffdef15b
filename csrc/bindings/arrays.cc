#include "bindings/arrays.h"

namespace fagans::bindings {
namespace {

bool AllFinite(const Dense<float>& array) {
  return std::all_of(array.data(), array.data() + array.size(),
                     [](float v) { return std::abs(v) < 1e9f; });
}

Depth DepthOf(const py::dtype& dtype) {
  if (dtype.equal(py::dtype::of<std::uint8_t>())) return Depth::kUint8;
  if (dtype.equal(py::dtype::of<std::uint16_t>())) return Depth::kUint16;
  Require(dtype.equal(py::dtype::of<float>()), "an image must be uint8, uint16 or float32");
  return Depth::kFloat32;
}

}  // namespace

void Require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

Image ToImage(std::byte* data, const py::dtype& dtype, const std::array<py::ssize_t, 3>& shape,
              const py::ssize_t* strides) {
  const auto [height, width, channels] = shape;
  Require(channels == 1 || channels == 3 || channels == 4, "an image must have 1, 3 or 4 channels");
  Require(std::min(height, width) > 0 && std::max(height, width) <= kMaxSide,
          "an image is empty or too large");
  return {data,
          DepthOf(dtype),
          static_cast<int>(height),
          static_cast<int>(width),
          static_cast<int>(channels),
          strides[0],
          strides[1],
          strides[2]};
}

Image ToImage(const py::array& array) {
  Require(array.ndim() == 3, "an image must have the shape (height, width, channels)");
  return ToImage(static_cast<std::byte*>(const_cast<void*>(array.data())), array.dtype(),
                 {array.shape(0), array.shape(1), array.shape(2)}, array.strides());
}

Image ToTarget(const py::array& array, const Image& source) {
  const Image target = ToImage(array);
  Require(array.writeable() && target.same_shape_and_type(source),
          "the target must be writeable, and have the source's shape and type");
  return target;
}

Affine ToAffine(const Dense<float>& matrix) {
  Require(matrix.ndim() == 2 && matrix.shape(0) == 2 && matrix.shape(1) == 3 && AllFinite(matrix),
          "a transform must be a finite 2 x 3 matrix");
  const float* m = matrix.data();
  const Affine affine{m[0], m[1], m[2], m[3], m[4], m[5]};
  Require(std::abs(affine.Determinant()) > 1e-12f, "a transform must be invertible");
  return affine;
}

CropOptions ToCropOptions(const Dense<float>& to_photo, int size, bool bgr, bool black_outside,
                          bool rough) {
  Require(size > 0 && size <= 4096 && size % kMaxLanes == 0,
          "a crop's size must be a multiple of 16, up to 4096");
  return {ToAffine(to_photo), size, bgr, black_outside, rough};
}

Polygon ToPolygon(const Dense<float>& points) {
  Require(points.ndim() == 2 && points.shape(0) > 0 && points.shape(1) == 2 && AllFinite(points),
          "points must be a finite N x 2 array");
  Polygon polygon;
  for (py::ssize_t i = 0; i < points.size(); i += 2) {
    polygon.push_back({points.data()[i], points.data()[i + 1]});
  }
  return polygon;
}

PlanesView ToPlanes(const Dense<float>& array, int count) {
  Require(array.ndim() == 3 && array.shape(0) == count &&
              std::min(array.shape(1), array.shape(2)) >= kMinPlaneSize && array.size() < (1 << 30),
          "a stack of planes has the wrong shape");
  return {array.data(), count, static_cast<int>(array.shape(1)), static_cast<int>(array.shape(2))};
}

PlanesView ToSquarePlanes(const Dense<float>& array, int count, int size) {
  const PlanesView planes = ToPlanes(array, count);
  Require(planes.height == size && planes.width == size, "a stack of planes has the wrong size");
  return planes;
}

py::array_t<float> ToArray(Planes planes) {
  auto* kept = new Planes(std::move(planes));
  const py::capsule owner(kept, [](void* pointer) { delete static_cast<Planes*>(pointer); });
  return py::array_t<float>({kept->count(), kept->height(), kept->width()}, kept->row(0, 0), owner);
}

}  // namespace fagans::bindings
