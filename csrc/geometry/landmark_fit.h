#pragma once

#include <array>
#include <vector>

namespace fagans {

using FitPoints = std::vector<std::array<double, 2>>;

struct EdgeTarget {
  int from, to;   // Two different landmarks.
  double length;  // What their distance should become, in crop pixels.
  double weight;  // Multiplies the residual.
};

struct FitOptions {
  double anchor_weight;  // Multiplies each landmark's distance from its start.
  int max_iterations;
};

// Moves landmarks until the mesh's edges have the wanted lengths, by Levenberg-Marquardt (FA-GANs,
// equation 6, which prints a squared target against an unsquared length).
FitPoints FitLandmarks(const FitPoints& start, const std::vector<EdgeTarget>& edges,
                       const FitOptions& options);

const char* CeresVersion();

}  // namespace fagans
