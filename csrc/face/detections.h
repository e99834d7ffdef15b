// From BlazeFace's raw output to faces.
#pragma once

#include "base/shapes.h"
#include "face/square.h"

namespace fagans {

// No view holds as many faces that its detector could tell apart.
inline constexpr int kMaxDetections = 256;
// Per anchor: the centre, the size, the two eyes, and four points that are of no use here.
inline constexpr int kValuesPerAnchor = 16;

struct Detector {
  int size;  // Of its input.
  const Point* anchors;
  int anchor_count;
  float min_score;
};

struct Detection {
  Square square;  // From brows to chin, turned as the eyes are.
  float score;
  bool in_profile;
};

struct Detections {
  int count;
  Detection best_first[kMaxDetections];
};

FAGANS_ANYWHERE double Sigmoid(double logit) { return 1 / (1 + exp(-logit)); }

FAGANS_ANYWHERE bool IsSameFace(const Square& a, const Square& b) {
  constexpr double kOverlap = 0.3;  // MediaPipe's own.
  const double reach = (a.side + b.side) / 2, smaller = fmin(a.side, b.side);
  const double shared = fmin(fmax(reach - fabs(a.x - b.x), 0.0), smaller) *
                        fmin(fmax(reach - fabs(a.y - b.y), 0.0), smaller);
  return shared > kOverlap * (a.side * a.side + b.side * b.side - shared);
}

// The best box in turn takes the remaining ones that overlap it, and gives their weighted mean.
// `waiting` has room for every anchor.
FAGANS_ANYWHERE void Decode(const Detector& detector, const float* boxes, const float* logits,
                            const Square& view, int* waiting, Detections& found) {
  // As a share of the box: 0.4 from the front, 0.3 in three-quarter views, below 0.2 in profile.
  constexpr double kProfileEyeGap = 0.2;
  const auto box = [&](int i) {
    const float* values = boxes + i * kValuesPerAnchor;
    return Square{values[0] + detector.anchors[i].x, values[1] + detector.anchors[i].y,
                  fabsf(values[2]), 0};
  };
  const float least = logf(detector.min_score / (1 - detector.min_score));
  int left = 0, count = 0;
  for (int i = 0; i < detector.anchor_count; ++i) {
    if (logits[i] >= least) waiting[left++] = i;
  }
  const Similarity to_photo = Placement(view, detector.size);
  while (left > 0 && count < kMaxDetections) {
    int best = waiting[0], others = 0;
    for (int i = 1; i < left; ++i) best = logits[waiting[i]] > logits[best] ? waiting[i] : best;
    double total = 0, x = 0, y = 0, width = 0, height = 0, gap_x = 0, gap_y = 0;
    for (int position = 0; position < left; ++position) {
      const int i = waiting[position];
      if (i != best && !IsSameFace(box(i), box(best))) {
        waiting[others++] = i;
        continue;
      }
      const float* values = boxes + i * kValuesPerAnchor;
      const double score = Sigmoid(logits[i]);
      total += score;
      x += score * box(i).x, y += score * box(i).y;
      width += score * values[2], height += score * values[3];
      gap_x += score * (values[6] - values[4]), gap_y += score * (values[7] - values[5]);
    }
    left = others;
    const Place centre = to_photo(x / total, y / total), eyes = to_photo.Turn(gap_x, gap_y);
    const double side = fmax(fmax(width, height) / total, 1.0) * view.side / detector.size;
    found.best_first[count++] = {{centre.x, centre.y, side, atan2(eyes.y, eyes.x)},
                                 static_cast<float>(Sigmoid(logits[best])),
                                 hypot(gap_x, gap_y) < kProfileEyeGap * width};
  }
  found.count = count;
}

}  // namespace fagans
