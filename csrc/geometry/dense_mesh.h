#pragma once

#include <vector>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// The distance between two landmarks, and the fraction by which it may change.
struct Span {
  int from, to;
  float limit;
};

// The constraints on every face's warp. The integers are landmark indices.
struct MeshRules {
  std::vector<int> moving;  // The landmarks that a model moves.
  std::vector<int> fixed;   // Landmarks that stay where they are.
  std::vector<int> oval;    // The face's outline.
  float band;               // The warp's margin around `oval`, as a fraction of its width.
  std::vector<int> lips;  // The area inside this outline moves rigidly, which keeps the expression.
  std::vector<Span> spans;
  float max_slope;  // Of any triangle. A mesh cannot fold while that is below 1.
  float smoothing;  // Of the spline.
};

// In cells of the mesh.
struct MeshRequest {
  Polygon landmarks;
  Polygon offsets;  // One for each of MeshRules::moving.
  Polygon frame;    // The photo's edge. It is fixed, since there are no pixels beyond it to sample.
};

struct Mesh {
  Planes offsets;  // For each vertex of the output, the x and y offset to its source.
  Point origin;    // The position of the first vertex. The others are one cell apart.
};

// Interpolates the offsets with a thin-plate spline, then scales them down until the rules hold.
// The paper warps the triangles of its 60 landmarks directly, whose edges show as creases.
Mesh DenseMesh(const MeshRules& rules, MeshRequest request);

}  // namespace fagans
