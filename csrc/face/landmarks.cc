#include "face/landmarks.h"

#include "face/detections.h"

namespace fagans {

TracedFace PlaceLandmarks(const Anatomy& anatomy, const float* raw, float presence_logit,
                          const Square& face) {
  const Square view = MeshView(face);
  const Similarity to_photo = Placement(view, kMeshInputSize);
  TracedFace traced;
  traced.presence = Sigmoid(presence_logit);
  for (auto& point : traced.points) {
    // The network counts from the corner of the first pixel, not from its centre.
    const Place place = to_photo(raw[0] - 0.5, raw[1] - 0.5);
    point = {place.x, place.y, raw[2] * view.side / kMeshInputSize};
    raw += 3;
  }

  const auto& left = traced.points[anatomy.outer_eye_corners[0]];
  const auto& right = traced.points[anatomy.outer_eye_corners[1]];
  const double angle = std::atan2(right[1] - left[1], right[0] - left[0]);
  const Similarity tilt{{std::cos(angle), std::sin(angle)}, {}};
  const Similarity untilt{{tilt.scale.x, -tilt.scale.y}, {}};
  Place low{HUGE_VAL, HUGE_VAL}, high{-HUGE_VAL, -HUGE_VAL};
  for (const int i : anatomy.oval) {
    const Place upright = untilt(traced.points[i][0], traced.points[i][1]);
    low = {std::min(low.x, upright.x), std::min(low.y, upright.y)};
    high = {std::max(high.x, upright.x), std::max(high.y, upright.y)};
  }
  const Place centre = tilt((low.x + high.x) / 2, (low.y + high.y) / 2);
  traced.square = {centre.x, centre.y, std::max({high.x - low.x, high.y - low.y, 1.0}), angle};
  return traced;
}

}  // namespace fagans
