// Decodes BlazeFace's raw output into detections.
#pragma once

#include "base/shapes.h"
#include "face/roi.h"

namespace fagans {

// More than a detector can resolve in one view.
inline constexpr int kMaxDetections = 256;
// Per anchor: the centre, the size, the two eyes, and four unused keypoints.
inline constexpr int kValuesPerAnchor = 16;

struct Detector {
  int size;  // Of its input.
  const Point* anchors;
  int anchor_count;
  float min_score;
};

struct Detection {
  Roi roi;  // From brows to chin, rotated to the line of the eyes.
  float score;
  bool in_profile;
};

struct Detections {
  int count;
  Detection items[kMaxDetections];  // Best first.
};

FAGANS_HOST_DEVICE double Sigmoid(double logit) { return 1 / (1 + exp(-logit)); }

FAGANS_HOST_DEVICE bool IsSameFace(const Roi& a, const Roi& b) {
  constexpr double kMinIou = 0.3;  // MediaPipe's threshold.
  const double half_sum = (a.side + b.side) / 2, smaller = fmin(a.side, b.side);
  const double intersection = fmin(fmax(half_sum - fabs(a.x - b.x), 0.0), smaller) *
                              fmin(fmax(half_sum - fabs(a.y - b.y), 0.0), smaller);
  return intersection > kMinIou * (a.side * a.side + b.side * b.side - intersection);
}

// Weighted non-maximum suppression: the best remaining box and those that overlap it are merged
// into their score-weighted mean. `candidates` is scratch space with one entry per anchor.
FAGANS_HOST_DEVICE void DecodeDetections(const Detector& detector, const float* boxes,
                                         const float* logits, const Roi& view, int* candidates,
                                         Detections& found) {
  // The eyes' distance over the box's width: 0.4 from the front, 0.3 in three-quarter views, below
  // 0.2 in profile.
  constexpr double kProfileEyeGap = 0.2;
  const auto box = [&](int i) {
    const float* values = boxes + i * kValuesPerAnchor;
    return Roi{values[0] + detector.anchors[i].x, values[1] + detector.anchors[i].y,
               fabsf(values[2]), 0};
  };
  const float min_logit = logf(detector.min_score / (1 - detector.min_score));
  int remaining = 0, count = 0;
  for (int i = 0; i < detector.anchor_count; ++i) {
    if (logits[i] >= min_logit) candidates[remaining++] = i;
  }
  const Similarity to_photo = Placement(view, detector.size);
  while (remaining > 0 && count < kMaxDetections) {
    int best = candidates[0], kept = 0;
    for (int i = 1; i < remaining; ++i)
      best = logits[candidates[i]] > logits[best] ? candidates[i] : best;
    double total = 0, x = 0, y = 0, width = 0, height = 0, gap_x = 0, gap_y = 0;
    for (int position = 0; position < remaining; ++position) {
      const int i = candidates[position];
      if (i != best && !IsSameFace(box(i), box(best))) {
        candidates[kept++] = i;
        continue;
      }
      const float* values = boxes + i * kValuesPerAnchor;
      const double score = Sigmoid(logits[i]);
      total += score;
      x += score * box(i).x, y += score * box(i).y;
      width += score * values[2], height += score * values[3];
      gap_x += score * (values[6] - values[4]), gap_y += score * (values[7] - values[5]);
    }
    remaining = kept;
    const PointD centre = to_photo(x / total, y / total), eyes = to_photo.Linear(gap_x, gap_y);
    const double side = fmax(fmax(width, height) / total, 1.0) * view.side / detector.size;
    found.items[count++] = {{centre.x, centre.y, side, atan2(eyes.y, eyes.x)},
                            static_cast<float>(Sigmoid(logits[best])),
                            hypot(gap_x, gap_y) < kProfileEyeGap * width};
  }
  found.count = count;
}

}  // namespace fagans
