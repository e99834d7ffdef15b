// Brings a face into the frame that a model's networks were trained in.
#pragma once

#include <complex>

#include "face/landmarks.h"

namespace fagans {

struct Alignment {
  std::complex<double> scale, shift;  // The crop's pixel z lies at scale * z + shift in the photo.
  FacePoints points;                  // In the crop's pixels.
  // A point, as a row vector, times this matrix is frontal and at the template's size.
  std::array<std::array<double, 3>, 3> to_front;
  double yaw, pitch, roll;  // In degrees.
};

// A model's mean face.
class Template {
 public:
  // Its landmarks in the crop (without depth), and its 3-D shape.
  Template(const FacePoints& crop, const FacePoints& head);

  // The least-squares similarity transforms onto the template, in 2-D and in 3-D.
  Alignment Align(const FacePoints& landmarks) const;

 private:
  FacePoints crop_, head_;  // Centred.
  std::complex<double> centre_;
};

}  // namespace fagans
