#pragma once

namespace fagans {

// In pixels, but for `least`. A move well below a jitter is held back, and one well above it is
// followed at once. What is held back never passes half of it.
struct LandmarkFilter {
  double head_jitter, point_jitter;
  double least;  // The share of any move that is followed.
};

// Moves `count` points of x, y and depth towards `measured`. The head as a whole is filtered apart
// from its features, so that a blink does not shake it.
void FollowLandmarks(const LandmarkFilter& filter, const double* measured, int count,
                     double* points);

}  // namespace fagans
