#include "bindings/arrays.h"
#include "geometry/dense_mesh.h"
#include "geometry/landmark_fit.h"

namespace fagans::bindings {
namespace {

using Points = Dense<float>;

// Ceres aborts the process on a bad problem, so nothing doubtful may reach it.
bool Moderate(double value) { return std::abs(value) < 1e9; }

py::array_t<double> Fit(const Dense<double>& points, const Dense<int>& edges,
                        const Dense<double>& lengths, const Dense<double>& weights,
                        double anchor_weight, int max_iterations) {
  Require(points.ndim() == 2 && points.shape(0) > 0 && points.shape(1) == 2 &&
              std::all_of(points.data(), points.data() + points.size(), Moderate),
          "points must be a finite N x 2 array");
  Require(edges.ndim() == 2 && edges.shape(1) == 2 && lengths.size() == edges.shape(0) &&
              weights.size() == edges.shape(0),
          "each edge needs two ends, a length and a weight");
  Require(anchor_weight > 0 && Moderate(anchor_weight) && max_iterations > 0,
          "anchor_weight and max_iterations must be positive");
  Landmarks start;
  for (py::ssize_t i = 0; i < points.size(); i += 2)
    start.push_back({points.data()[i], points.data()[i + 1]});
  std::vector<EdgeTarget> targets;
  for (py::ssize_t i = 0; i < edges.shape(0); ++i) {
    const EdgeTarget edge{edges.data()[2 * i], edges.data()[2 * i + 1], lengths.data()[i],
                          weights.data()[i]};
    Require(edge.from != edge.to && std::min(edge.from, edge.to) >= 0 &&
                std::max(edge.from, edge.to) < points.shape(0),
            "an edge must join two different points");
    Require(Moderate(edge.length) && Moderate(edge.weight), "lengths and weights must be finite");
    targets.push_back(edge);
  }
  const Landmarks fitted =
      WithoutGil([&] { return FitLandmarks(start, targets, {anchor_weight, max_iterations}); });
  return py::array_t<double>({points.shape(0), py::ssize_t{2}}, fitted[0].data());
}

py::array_t<float> Densify(int rows, int columns, const Points& points, const Points& moves,
                           double smoothing, const Points& face, float band, const Points& mouth,
                           const std::array<float, 2>& mouth_move, const Points& frame) {
  const MeshRequest request{rows,
                            columns,
                            ToPolygon(points),
                            ToPolygon(moves),
                            smoothing,
                            ToPolygon(face),
                            band,
                            ToPolygon(mouth),
                            {mouth_move[0], mouth_move[1]},
                            ToPolygon(frame)};
  Require(rows >= 2 && columns > 0 && columns % kMaxLanes == 0,
          "a mesh needs two rows or more, and columns in multiples of 16");
  Require(request.points.size() == request.moves.size(), "each point needs one move");
  return ToArray(WithoutGil([&] { return DenseMesh(request); }));
}

py::array_t<float> Moves(const Dense<float>& mesh, const Points& points) {
  const PlanesView view = ToPlanes(mesh, 2);
  Planes padded(2, view.height, view.width);
  std::copy_n(view.data, padded.size(), padded.row(0, 0));
  const Polygon moves = MeshMoves(padded, ToPolygon(points));
  return py::array_t<float>({points.shape(0), py::ssize_t{2}}, &moves[0].x);
}

}  // namespace

void BindGeometry(py::module_& module) {
  module.attr("CERES_VERSION") = CeresVersion();
  module.def("fit_landmarks", Fit, "points"_a, "edges"_a, "lengths"_a, "weights"_a, py::kw_only(),
             "anchor_weight"_a, "max_iterations"_a);
  module.def("dense_mesh", Densify, "rows"_a, "columns"_a, py::kw_only(), "points"_a, "moves"_a,
             "smoothing"_a, "face"_a, "band"_a, "mouth"_a, "mouth_move"_a, "frame"_a);
  module.def("mesh_moves", Moves, "mesh"_a, "points"_a);
  module.def(
      "steepest_slope", [](const Dense<float>& mesh) { return SteepestSlope(ToPlanes(mesh, 2)); },
      "mesh"_a);
}

}  // namespace fagans::bindings
