#include "face/landmarks.h"

#include "face/detections.h"

namespace fagans {

Landmarks PlaceLandmarks(const RoiLayout& roi_layout, const float* raw, float presence_logit,
                         const Roi& face) {
  const Roi view = MeshView(face);
  const Similarity to_photo = Placement(view, kMeshInputSize);
  Landmarks landmarks;
  landmarks.presence = Sigmoid(presence_logit);
  for (auto& point : landmarks.points) {
    // The network counts from the corner of the first pixel, not from its centre.
    const PointD in_photo = to_photo(raw[0] - 0.5, raw[1] - 0.5);
    point = {in_photo.x, in_photo.y, raw[2] * view.side / kMeshInputSize};
    raw += 3;
  }

  const auto& left = landmarks.points[roi_layout.outer_eye_corners[0]];
  const auto& right = landmarks.points[roi_layout.outer_eye_corners[1]];
  const double angle = std::atan2(right[1] - left[1], right[0] - left[0]);
  const Similarity rotate{{std::cos(angle), std::sin(angle)}, {}};
  const Similarity unrotate{{rotate.scale.x, -rotate.scale.y}, {}};
  PointD low{HUGE_VAL, HUGE_VAL}, high{-HUGE_VAL, -HUGE_VAL};
  for (const int i : roi_layout.oval) {
    const PointD upright = unrotate(landmarks.points[i][0], landmarks.points[i][1]);
    low = {std::min(low.x, upright.x), std::min(low.y, upright.y)};
    high = {std::max(high.x, upright.x), std::max(high.y, upright.y)};
  }
  const PointD centre = rotate((low.x + high.x) / 2, (low.y + high.y) / 2);
  landmarks.roi = {centre.x, centre.y, std::max({high.x - low.x, high.y - low.y, 1.0}), angle};
  return landmarks;
}

}  // namespace fagans
