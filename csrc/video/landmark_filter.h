#pragma once

namespace fagans {

// The jitters are in pixels. Motion well below a jitter is damped, and motion well above it is
// followed at once. The lag never exceeds half the jitter.
struct LandmarkFilter {
  double head_jitter, point_jitter;
  double min_fraction;  // The fraction that is followed of even the smallest motion.
};

// Moves `count` points of x, y and depth towards `measured`. The head's rigid motion is filtered
// separately from each point's own, so that a blink does not shake the head.
void FollowLandmarks(const LandmarkFilter& filter, const double* measured, int count,
                     double* points);

}  // namespace fagans
