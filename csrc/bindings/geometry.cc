#include "bindings/arrays.h"
#include "geometry/dense_mesh.h"
#include "geometry/landmark_fit.h"

namespace fagans::bindings {
namespace {

using Points = Dense<float>;
using Indices = std::vector<int>;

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

MeshRules MakeRules(const Indices& moving, const Indices& fixed, const Indices& oval, float band,
                    const Indices& lips, const std::vector<std::tuple<int, int, float>>& spans,
                    float most_slope, float smoothing) {
  Require(!oval.empty() && !lips.empty() && band >= 0 && most_slope > 0,
          "the mesh's rules are incomplete");
  MeshRules rules{moving, fixed, oval, band, lips, {}, most_slope, smoothing};
  for (const auto& [from, to, limit] : spans) {
    Require(limit > 0, "a span's limit must be positive");
    rules.spans.push_back({from, to, limit});
  }
  return rules;
}

py::tuple Densify(const MeshRules& rules, const Points& landmarks, const Points& moves,
                  const Points& frame) {
  MeshRequest request{ToPolygon(landmarks), ToPolygon(moves), ToPolygon(frame)};
  Require(request.moves.size() == rules.moving.size(), "each moving landmark needs one move");
  const auto exists = [&](int i) { return i >= 0 && i < landmarks.shape(0); };
  bool known = true;
  for (const Indices* indices : {&rules.moving, &rules.fixed, &rules.oval, &rules.lips}) {
    known &= std::all_of(indices->begin(), indices->end(), exists);
  }
  for (const Span& span : rules.spans) known &= exists(span.from) && exists(span.to);
  Require(known, "the mesh's rules name a landmark that does not exist");
  Mesh mesh = WithoutGil([&] { return DenseMesh(rules, std::move(request)); });
  return py::make_tuple(ToArray(std::move(mesh.offsets)), mesh.origin.x, mesh.origin.y);
}

}  // namespace

void BindGeometry(py::module_& module) {
  module.attr("CERES_VERSION") = CeresVersion();
  module.def("fit_landmarks", Fit, "points"_a, "edges"_a, "lengths"_a, "weights"_a, py::kw_only(),
             "anchor_weight"_a, "max_iterations"_a);
  py::class_<MeshRules>(module, "MeshRules")
      .def(py::init(&MakeRules), py::kw_only(), "moving"_a, "fixed"_a, "oval"_a, "band"_a, "lips"_a,
           "spans"_a, "most_slope"_a, "smoothing"_a);
  module.def("dense_mesh", Densify, "rules"_a, "landmarks"_a, "moves"_a, "frame"_a);
}

}  // namespace fagans::bindings
