#pragma once

#include "base/planes.h"
#include "base/shapes.h"

namespace fagans {

// Everything is in cells of the dense mesh, whose vertices lie on whole numbers.
struct MeshRequest {
  int rows, columns;  // `columns` is a multiple of kMaxLanes.
  Polygon points;     // Landmarks, where they are now.
  Polygon moves;      // How far each should go.
  double smoothing;
  Polygon face;  // Nothing moves further than `band` beyond this outline.
  float band;
  Polygon mouth;  // It moves as one piece, by `mouth_move`, so that the expression stays.
  Point mouth_move;
  Polygon frame;  // The photo's edge, which stays put: there is nothing beyond it to pull in.
};

// Two planes: for each vertex of the result, how far away in x and in y its pixel comes from.
// The paper warps its 60 landmarks' own triangles, whose edges show as creases.
Planes DenseMesh(const MeshRequest& request);

// How far the mesh carries each point.
Polygon MeshMoves(const Planes& mesh, const Polygon& points);

// The greatest slope of any triangle, in any direction. A mesh cannot fold while it is below 1.
float SteepestSlope(const PlanesView& mesh);

}  // namespace fagans
