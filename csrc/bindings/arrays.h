// Conversions between NumPy and the core's types. They check all that memory safety needs; the
// friendly messages are the Python package's job.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/planes.h"
#include "base/shapes.h"
#include "image/crop.h"
#include "image/image.h"

namespace fagans::bindings {

namespace py = pybind11;
using namespace py::literals;

template <typename T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Coordinates are floats, which hold integers exactly well beyond this.
inline constexpr int kMaxSide = 1 << 20;

void Require(bool condition, const char* message);

Image ToImage(std::byte* data, const py::dtype& dtype, const std::array<py::ssize_t, 3>& shape,
              const py::ssize_t* strides);
Image ToImage(const py::array& array);
Image ToTarget(const py::array& array, const Image& source);
Affine ToAffine(const Dense<float>& matrix);
CropOptions ToCropOptions(const Dense<float>& to_photo, int size, bool bgr, bool black_outside,
                          bool rough);
Polygon ToPolygon(const Dense<float>& points);
PlanesView ToPlanes(const Dense<float>& array, int count);
PlanesView ToSquarePlanes(const Dense<float>& array, int count, int size);
py::array_t<float> ToArray(Planes planes);

template <typename Function>
auto WithoutGil(Function&& function) {
  const py::gil_scoped_release release;
  return function();
}

void BindAppearance(py::module_& module);
void BindColour(py::module_& module);
void BindFace(py::module_& module);
void BindGeometry(py::module_& module);
void BindGpu(py::module_& module);
void BindImage(py::module_& module);
void BindJpeg(py::module_& module);
void BindRender(py::module_& module);
void BindVideo(py::module_& module);

}  // namespace fagans::bindings
