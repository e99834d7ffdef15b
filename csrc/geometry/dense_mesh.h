#pragma once

#include <vector>

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// A distance on the face, and the share of it by which it may change.
struct Span {
  int from, to;
  float limit;
};

// What holds for every face. Numbers are indices of landmarks.
struct MeshRules {
  std::vector<int> moving;  // The landmarks that a model moves,
  std::vector<int> fixed;   // and others that stay where they are.
  std::vector<int> oval;    // Nothing moves further beyond this outline
  float band;               // than this share of its width.
  std::vector<int> lips;    // What is within this outline moves as one piece, so a smile stays.
  std::vector<Span> spans;
  float max_slope;  // Of any triangle. A mesh cannot fold while that is below 1.
  float smoothing;  // Of the spline.
};

// In cells of the mesh.
struct MeshRequest {
  Polygon landmarks;
  Polygon moves;  // One for each of MeshRules::moving.
  Polygon frame;  // The photo's edge, which stays put: there is nothing beyond it to pull in.
};

struct Mesh {
  Planes offsets;  // For each vertex of the result, how far away in x and y its pixel comes from.
  Point origin;    // Where the first vertex lies. The others follow at whole cells.
};

// Spreads the moves with a thin-plate spline, then shrinks them until they keep the rules. The
// paper warps its 60 landmarks' own triangles, whose edges show as creases.
Mesh DenseMesh(const MeshRules& rules, MeshRequest request);

}  // namespace fagans
