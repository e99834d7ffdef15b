// Conversions of faces, for the CPU's bindings and the GPU's.
#pragma once

#include <pybind11/complex.h>

#include "bindings/arrays.h"
#include "face/detections.h"
#include "face/landmarks.h"
#include "face/regions.h"

namespace fagans::bindings {

// The centre, the side and the angle.
using RoiTuple = std::tuple<std::complex<double>, double, double>;

Roi ToRoi(const RoiTuple& roi);
FacePoints ToFacePoints(const Dense<double>& points);
py::array_t<double> ToArray(const FacePoints& points);
py::list ToList(const Detection* detections, int count);
py::tuple ToTuple(const Landmarks& face);

// The landmark indices of the face's outlines. The core hard-codes none.
struct FaceLayout {
  RoiLayout roi_layout;
  std::vector<int> lips, mouth;
  std::array<std::vector<int>, 2> eyes, brows;

  // `points` are in the crop.
  Outlines OutlinesOf(const Dense<double>& points) const;
};

}  // namespace fagans::bindings
