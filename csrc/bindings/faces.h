// Conversions of faces, for the CPU's bindings and the GPU's.
#pragma once

#include <pybind11/complex.h>

#include "bindings/arrays.h"
#include "face/detections.h"
#include "face/landmarks.h"
#include "face/regions.h"

namespace fagans::bindings {

// The centre, the side and the angle.
using SquareTuple = std::tuple<std::complex<double>, double, double>;

Square ToSquare(const SquareTuple& square);
FacePoints ToFacePoints(const Dense<double>& points);
py::array_t<double> ToArray(const FacePoints& points);
py::list ToList(const Detection* detections, int count);
py::tuple ToTuple(const TracedFace& face);

// Numbers of landmarks: all that the core knows of where they lie.
struct FaceLayout {
  Anatomy anatomy;
  std::vector<int> lips, mouth;
  std::array<std::vector<int>, 2> eyes, brows;

  // `points` are in the crop.
  Outlines OutlinesOf(const Dense<double>& points) const;
};

}  // namespace fagans::bindings
