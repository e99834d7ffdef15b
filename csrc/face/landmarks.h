// Converts the landmark network's raw output (MediaPipe's face mesh) to photo coordinates.
#pragma once

#include <array>
#include <vector>

#include "face/roi.h"

namespace fagans {

inline constexpr int kLandmarkCount = 468, kMeshInputSize = 192;

// x, y and depth, which grows away from the camera.
using FacePoints = std::array<std::array<double, 3>, kLandmarkCount>;

// The indices of the landmarks from which a face's ROI is computed.
struct RoiLayout {
  std::vector<int> oval;
  std::array<int, 2> outer_eye_corners;
};

struct Landmarks {
  FacePoints points;
  double presence;  // How sure the network is that it saw a face, 0 to 1.
  Roi roi;          // Around the oval, rotated to the line of the eyes.
};

// The region that the landmark network takes: it expects this margin around the face.
constexpr Roi MeshView(const Roi& face) { return {face.x, face.y, 1.5 * face.side, face.angle}; }

Landmarks PlaceLandmarks(const RoiLayout& roi_layout, const float* raw, float presence_logit,
                         const Roi& face);

}  // namespace fagans
