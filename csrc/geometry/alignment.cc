#include "geometry/alignment.h"

#include <Eigen/SVD>

namespace fagans {
namespace {

using Matrix = Eigen::Matrix<double, kLandmarkCount, 3, Eigen::RowMajor>;
constexpr double kDegrees = 180 / 3.14159265358979323846;

Eigen::Map<Matrix> AsMatrix(FacePoints& points) { return Eigen::Map<Matrix>(points[0].data()); }

// Subtracts the centroid, and returns its x and y.
std::complex<double> Centre(FacePoints& points) {
  const Eigen::RowVector3d mean = AsMatrix(points).colwise().mean();
  AsMatrix(points).rowwise() -= mean;
  return {mean.x(), mean.y()};
}

}  // namespace

Template::Template(const FacePoints& crop, const FacePoints& head)
    : crop_(crop), head_(head), centre_(Centre(crop_)) {
  Centre(head_);
}

Alignment Template::Align(const FacePoints& landmarks) const {
  Alignment face;
  face.points = landmarks;
  const std::complex<double> centre = Centre(face.points);
  double dot = 0, cross = 0, squared_norm = 0;
  for (int i = 0; i < kLandmarkCount; ++i) {
    const auto &from = face.points[i], &to = crop_[i];
    dot += from[0] * to[0] + from[1] * to[1];
    cross += from[0] * to[1] - from[1] * to[0];
    squared_norm += from[0] * from[0] + from[1] * from[1];
  }
  const std::complex<double> to_crop(dot / squared_norm, cross / squared_norm);
  const double re = to_crop.real(), im = to_crop.imag(), size = std::abs(to_crop);
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  for (int i = 0; i < kLandmarkCount; ++i) {
    auto& p = face.points[i];
    p = {re * p[0] - im * p[1], im * p[0] + re * p[1], size * p[2]};
    covariance += Eigen::Vector3d(p.data()) * Eigen::RowVector3d(head_[i].data());
  }

  const Eigen::JacobiSVD<Eigen::Matrix3d> svd(covariance,
                                              Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Eigen::Matrix3d rotation = svd.matrixU() * svd.matrixV().transpose();
  const double to_template = svd.singularValues().sum() / AsMatrix(face.points).squaredNorm();
  for (int i = 0; i < 9; ++i) face.to_front[i / 3][i % 3] = rotation(i / 3, i % 3) * to_template;
  const Eigen::Vector3d back = rotation.col(2);  // From the nose to the back of the head.
  face.yaw = kDegrees * std::atan2(-back.x(), back.z());
  face.pitch = kDegrees * std::atan2(back.y(), std::hypot(back.x(), back.z()));
  face.roll = -kDegrees * std::arg(to_crop);
  face.scale = 1.0 / to_crop;
  face.shift = centre - centre_ / to_crop;
  AsMatrix(face.points).rowwise() += Eigen::RowVector3d(centre_.real(), centre_.imag(), 0);
  return face;
}

}  // namespace fagans
