#include "appearance/covered.h"
#include "appearance/gain.h"
#include "bindings/faces.h"
#include "face/lighting.h"

namespace fagans::bindings {
namespace {

using Points = Dense<float>;
using Indices = std::vector<int>;

RoiTuple FromRoi(const Roi& roi) { return {{roi.x, roi.y}, roi.side, roi.angle}; }

FaceLayout MakeLayout(const Indices& oval, const std::array<int, 2>& corners, const Indices& lips,
                      const Indices& mouth, const std::array<Indices, 2>& eyes,
                      const std::array<Indices, 2>& brows) {
  const auto exists = [](int i) { return i >= 0 && i < kLandmarkCount; };
  for (const Indices& outline :
       {oval, lips, mouth, eyes[0], eyes[1], brows[0], brows[1], {corners[0], corners[1]}}) {
    Require(!outline.empty() && std::all_of(outline.begin(), outline.end(), exists),
            "an outline must list landmarks");
  }
  return {{oval, corners}, lips, mouth, eyes, brows};
}

void LightInPlace(py::array_t<float, py::array::c_style> crop, bool for_detector) {
  Require(crop.size() > 0, "the crop is empty");
  ApplyLighting(crop.mutable_data(), crop.size(), for_detector);
}

py::list DecodeDetectorOutput(const Dense<float>& boxes, const Dense<float>& logits,
                              const Points& anchors, int size, float min_score,
                              const RoiTuple& view) {
  const int count = static_cast<int>(logits.size());
  Require(boxes.size() == count * kValuesPerAnchor && anchors.size() == 2 * count,
          "each logit needs a box and an anchor");
  const Detector detector{size, reinterpret_cast<const Point*>(anchors.data()), count, min_score};
  std::vector<int> candidates(count);
  Detections found;
  DecodeDetections(detector, boxes.data(), logits.data(), ToRoi(view), candidates.data(), found);
  return ToList(found.items, found.count);
}

float Covered(const FaceLayout& layout, const Dense<double>& points, const Dense<float>& regions,
              const Dense<float>& masks, float band) {
  const PlanesView oval = ToSquarePlanes(regions, kRegionCount, kRegionSize);
  const PlanesView learned = ToSquarePlanes(masks, kLearnedMaskCount, kRegionSize);
  return CoveredShare(WarpBounds(layout.OutlinesOf(points).oval, band), Row(learned, kClear, 0),
                      Row(oval, kOval, 0));
}

}  // namespace

Roi ToRoi(const RoiTuple& roi) {
  const auto& [centre, side, angle] = roi;
  return {centre.real(), centre.imag(), side, angle};
}

FacePoints ToFacePoints(const Dense<double>& points) {
  Require(points.ndim() == 2 && points.shape(0) == kLandmarkCount && points.shape(1) >= 2 &&
              points.shape(1) <= 3,
          "landmarks must have the shape (468, 2) or (468, 3)");
  FacePoints copy{};
  for (int i = 0; i < kLandmarkCount; ++i)
    std::copy_n(points.data() + i * points.shape(1), points.shape(1), copy[i].begin());
  return copy;
}

py::array_t<double> ToArray(const FacePoints& points) {
  return py::array_t<double>({kLandmarkCount, 3}, points[0].data());
}

py::list ToList(const Detection* detections, int count) {
  py::list list;
  for (const Detection* one = detections; one < detections + count; ++one)
    list.append(py::make_tuple(FromRoi(one->roi), one->score, one->in_profile));
  return list;
}

py::tuple ToTuple(const Landmarks& face) {
  return py::make_tuple(ToArray(face.points), face.presence, FromRoi(face.roi));
}

Outlines FaceLayout::OutlinesOf(const Dense<double>& points) const {
  const FacePoints all = ToFacePoints(points);
  const auto pick = [&](const Indices& indices) -> Outline {
    Polygon outline;
    for (const int i : indices)
      outline.push_back(
          {static_cast<float>((all[i][0] - 0.5) / 2), static_cast<float>((all[i][1] - 0.5) / 2)});
    return outline;
  };
  return {pick(roi_layout.oval),
          pick(lips),
          pick(mouth),
          {pick(eyes[0]), pick(eyes[1])},
          {pick(brows[0]), pick(brows[1])}};
}

void BindFace(py::module_& module) {
  module.attr("REGION_SIZE") = kRegionSize;
  module.attr("MESH_INPUT_SIZE") = kMeshInputSize;
  py::class_<FaceLayout>(module, "FaceLayout")
      .def(py::init(&MakeLayout), py::kw_only(), "oval"_a, "outer_eye_corners"_a, "lips"_a,
           "mouth"_a, "eyes"_a, "brows"_a);
  module.def(
      "placement",
      [](const RoiTuple& roi, int size) {
        const auto [scale, shift] = Placement(ToRoi(roi), size);
        return std::pair{std::complex(scale.x, scale.y), std::complex(shift.x, shift.y)};
      },
      "roi"_a, "size"_a);
  module.def(
      "mesh_view", [](const RoiTuple& face) { return FromRoi(MeshView(ToRoi(face))); }, "face"_a);
  module.def("light", LightInPlace, "crop"_a.noconvert(), "for_detector"_a);
  module.def("decode_detections", DecodeDetectorOutput, "boxes"_a, "logits"_a, "anchors"_a,
             "size"_a, "min_score"_a, "view"_a);
  module.def(
      "place_landmarks",
      [](const FaceLayout& layout, const Dense<float>& raw, float presence, const RoiTuple& face) {
        Require(raw.size() == 3 * kLandmarkCount, "the landmark network must give 468 points");
        return ToTuple(PlaceLandmarks(layout.roi_layout, raw.data(), presence, ToRoi(face)));
      },
      "layout"_a, "raw"_a, "presence_logit"_a, "face"_a);
  module.def(
      "region_masks",
      [](const FaceLayout& layout, const Dense<double>& points) {
        const Outlines outlines = layout.OutlinesOf(points);
        return ToArray(WithoutGil([&] { return RegionMasks(outlines); }));
      },
      "layout"_a, "points"_a);
  module.def("covered", Covered, "layout"_a, "points"_a, "regions"_a, "masks"_a, "band"_a);
}

}  // namespace fagans::bindings
