// From the face mesh's raw output to landmarks in the photo.
#pragma once

#include <array>
#include <vector>

#include "face/square.h"

namespace fagans {

inline constexpr int kLandmarkCount = 468, kMeshInputSize = 192;

// x, y and depth, which grows away from the camera.
using FacePoints = std::array<std::array<double, 3>, kLandmarkCount>;

// Numbers of landmarks.
struct Anatomy {
  std::vector<int> oval;
  std::array<int, 2> outer_eye_corners;
};

struct TracedFace {
  FacePoints points;
  double presence;  // How sure the network is that it saw a face, 0 to 1.
  Square square;    // Round the oval, turned as the eyes are.
};

// What the network is shown of a face: it expects this much room round it.
constexpr Square MeshView(const Square& face) {
  return {face.x, face.y, 1.5 * face.side, face.angle};
}

TracedFace PlaceLandmarks(const Anatomy& anatomy, const float* raw, float presence_logit,
                          const Square& face);

}  // namespace fagans
