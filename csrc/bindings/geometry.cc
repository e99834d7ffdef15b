#include "base/thread_pool.h"
#include "bindings/faces.h"
#include "geometry/alignment.h"
#include "geometry/dense_mesh.h"
#include "geometry/landmark_fit.h"

namespace fagans::bindings {
namespace {

using Points = Dense<float>;
using Indices = std::vector<int>;

// Ceres aborts the process on an invalid problem, so every input is checked first.
bool IsBounded(double value) { return std::abs(value) < 1e9; }

std::vector<EdgeTarget> ToTargets(const Dense<int>& edges, const double* lengths,
                                  const double* weights, py::ssize_t point_count) {
  std::vector<EdgeTarget> targets;
  for (py::ssize_t i = 0; i < edges.shape(0); ++i) {
    const EdgeTarget edge{edges.data()[2 * i], edges.data()[2 * i + 1], lengths[i], weights[i]};
    Require(edge.from != edge.to && std::min(edge.from, edge.to) >= 0 &&
                std::max(edge.from, edge.to) < point_count,
            "an edge must join two different points");
    Require(IsBounded(edge.length) && IsBounded(edge.weight), "lengths and weights must be finite");
    targets.push_back(edge);
  }
  return targets;
}

// One face, or a stack of them that share their edges.
py::array_t<double> FitFaces(const Dense<double>& points, const Dense<int>& edges,
                             const Dense<double>& lengths, const Dense<double>& weights,
                             double anchor_weight, int max_iterations, int threads) {
  const py::ssize_t axes = points.ndim();
  Require((axes == 2 || axes == 3) && points.size() > 0 && points.shape(axes - 1) == 2 &&
              std::all_of(points.data(), points.data() + points.size(), IsBounded),
          "points must be a finite N x 2 array");
  const py::ssize_t count = points.shape(axes - 2), faces = points.size() / (2 * count);
  Require(edges.ndim() == 2 && edges.shape(1) == 2 && lengths.size() == faces * edges.shape(0) &&
              weights.size() == lengths.size(),
          "each edge needs two ends, a length and a weight");
  Require(anchor_weight > 0 && IsBounded(anchor_weight) && max_iterations > 0,
          "anchor_weight and max_iterations must be positive");
  std::vector<std::vector<EdgeTarget>> targets;
  for (py::ssize_t face = 0, first = 0; face < faces; ++face, first += edges.shape(0))
    targets.push_back(ToTargets(edges, lengths.data() + first, weights.data() + first, count));
  py::array_t<double> result(std::vector(points.shape(), points.shape() + axes), points.data());
  auto* all = reinterpret_cast<FitPoints::value_type*>(result.mutable_data());
  WithoutGil([&] {
    ParallelFor(static_cast<int>(faces), threads, [&](int face) {
      auto* face_points = all + face * count;
      const FitPoints fitted = FitLandmarks({face_points, face_points + count}, targets[face],
                                            {anchor_weight, max_iterations});
      std::copy(fitted.begin(), fitted.end(), face_points);
    });
  });
  return result;
}

MeshRules MakeRules(const Indices& moving, const Indices& fixed, const Indices& oval, float band,
                    const Indices& lips, const std::vector<std::tuple<int, int, float>>& spans,
                    float max_slope, float smoothing) {
  Require(!oval.empty() && !lips.empty() && band >= 0 && max_slope > 0,
          "the mesh's rules are incomplete");
  MeshRules rules{moving, fixed, oval, band, lips, {}, max_slope, smoothing};
  for (const auto& [from, to, limit] : spans) {
    Require(limit > 0, "a span's limit must be positive");
    rules.spans.push_back({from, to, limit});
  }
  return rules;
}

MeshRequest ToRequest(const MeshRules& rules, const Points& landmarks, const Points& offsets,
                      const Points& frame) {
  MeshRequest request{ToPolygon(landmarks), ToPolygon(offsets), ToPolygon(frame)};
  Require(request.offsets.size() == rules.moving.size(), "each moving landmark needs one offset");
  // A face spans some 50 cells, and the mesh grows with the square of that.
  const Box extent = BoundingBox(request.landmarks);
  Require(std::max(extent.width(), extent.height()) < 1000,
          "these landmarks are no face: they span too many cells");
  const auto exists = [&](int i) { return i >= 0 && i < landmarks.shape(0); };
  bool known = true;
  for (const Indices* indices : {&rules.moving, &rules.fixed, &rules.oval, &rules.lips}) {
    known &= std::all_of(indices->begin(), indices->end(), exists);
  }
  for (const Span& span : rules.spans) known &= exists(span.from) && exists(span.to);
  Require(known, "the mesh's rules name a landmark that does not exist");
  return request;
}

py::list DenseMeshes(const MeshRules& rules, const std::vector<std::array<Points, 3>>& faces,
                     int threads) {
  std::vector<MeshRequest> requests;
  for (const auto& [landmarks, offsets, frame] : faces)
    requests.push_back(ToRequest(rules, landmarks, offsets, frame));
  std::vector<std::optional<Mesh>> meshes(faces.size());
  WithoutGil([&] {
    ParallelFor(static_cast<int>(faces.size()), threads,
                [&](int i) { meshes[i] = DenseMesh(rules, std::move(requests[i])); });
  });
  py::list results;
  for (auto& mesh : meshes)
    results.append(
        py::make_tuple(ToArray(std::move(mesh->offsets)), mesh->origin.x, mesh->origin.y));
  return results;
}

py::tuple Align(const Template& mean_face, const Dense<double>& landmarks) {
  const Alignment face = mean_face.Align(ToFacePoints(landmarks));
  return py::make_tuple(face.scale, face.shift, ToArray(face.points),
                        py::array_t<double>({3, 3}, face.to_front[0].data()),
                        py::make_tuple(face.yaw, face.pitch, face.roll));
}

}  // namespace

void BindGeometry(py::module_& module) {
  module.attr("CERES_VERSION") = CeresVersion();
  module.def("fit_landmarks", FitFaces, "points"_a, "edges"_a, "lengths"_a, "weights"_a,
             py::kw_only(), "anchor_weight"_a, "max_iterations"_a, "threads"_a = 1);
  py::class_<MeshRules>(module, "MeshRules")
      .def(py::init(&MakeRules), py::kw_only(), "moving"_a, "fixed"_a, "oval"_a, "band"_a, "lips"_a,
           "spans"_a, "max_slope"_a, "smoothing"_a);
  module.def("dense_meshes", DenseMeshes, "rules"_a, "faces"_a, py::kw_only(), "threads"_a = 1);
  py::class_<Template>(module, "Template")
      .def(py::init([](const Dense<double>& crop, const Dense<double>& head) {
             return Template(ToFacePoints(crop), ToFacePoints(head));
           }),
           "crop"_a, "head"_a)
      .def("align", Align, "landmarks"_a);
}

}  // namespace fagans::bindings
