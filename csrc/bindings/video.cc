#include "bindings/render.h"
#include "video/landmark_filter.h"
#include "video/mesh_flow.h"
#include "video/static_averager.h"
#include "video/yuv.h"

namespace fagans::bindings {
namespace {

// Keeps the arrays alive that `frame` points into.
struct HeldFrame {
  std::array<py::array, 3> planes;
  YuvFrame frame;
};

HeldFrame MakeFrame(const std::array<py::array, 3>& planes, std::array<int, 2> subsampling,
                    float red_share, float blue_share, float black, float luma_range,
                    float chroma_range, float neutral, float step) {
  const auto [subsampling_x, subsampling_y] = subsampling;
  for (const int factor : subsampling)
    Require(factor == 1 || factor == 2 || factor == 4, "chroma is subsampled by 1, 2 or 4");
  const YuvFrame frame{ToImage(planes[0]),
                       {ToImage(planes[1]), ToImage(planes[2])},
                       subsampling_x,
                       subsampling_y,
                       {red_share, blue_share, black, luma_range, chroma_range, neutral, step}};
  const Image& luma = frame.luma;
  Require(luma.channels == 1 && luma.depth != Depth::kFloat32, "luma is one plane of integers");
  for (const Image& chroma : frame.chroma) {
    Require(chroma.channels == 1 && chroma.depth == luma.depth &&
                chroma.width == (luma.width + subsampling_x - 1) / subsampling_x &&
                chroma.height == (luma.height + subsampling_y - 1) / subsampling_y,
            "the chroma planes do not fit the luma");
  }
  return {planes, frame};
}

py::array_t<float> CropFrame(const HeldFrame& held, const Dense<float>& to_frame, int size,
                             bool black_outside, bool rough, int threads) {
  const CropOptions options = ToCropOptions(to_frame, size, false, black_outside, rough);
  return ToArray(WithoutGil([&] { return CropYuv(held.frame, options, threads); }));
}

void RenderFrame(const HeldFrame& held, const std::vector<LayerTuple<>>& tuples,
                 const std::optional<py::array>& mask, int threads) {
  for (const py::array& plane : held.planes) Require(plane.writeable(), "a plane is read-only");
  const std::vector<Layer> layers = ToLayers(tuples, false);
  const std::optional<Image> keep = ToKeep(mask, held.frame.luma);
  WithoutGil([&] { RenderYuv(held.frame, layers, keep, threads); });
}

struct Flow {
  Planes planes;
};

Flow MakeFlow(const Dense<float>& before, const Dense<float>& after) {
  const Polygon from = ToPolygon(before), to = ToPolygon(after);
  Require(from.size() == to.size(), "both meshes must have the same points");
  return {MeshFlow(from, to)};
}

py::array_t<float> WarpByFlow(const Flow& flow, const Dense<float>& maps, float margin) {
  Require(maps.ndim() == 3 && maps.shape(0) > 0 && maps.shape(2) >= kMaxLanes,
          "maps must be a stack of planes at least 16 wide");
  const PlanesView planes =
      ToSquarePlanes(maps, static_cast<int>(maps.shape(0)), static_cast<int>(maps.shape(2)));
  return ToArray(WarpMaps(planes, margin, flow.planes.view()));
}

py::array_t<double> FollowPoints(const Dense<double>& points, const Dense<double>& measured,
                                 double head_jitter, double point_jitter, double min_fraction) {
  Require(points.ndim() == 2 && points.shape(1) == 3 && measured.size() == points.size(),
          "both sets of landmarks must be N x 3");
  py::array_t<double> moved({points.shape(0), points.shape(1)}, points.data());
  FollowLandmarks({head_jitter, point_jitter, min_fraction}, measured.data(),
                  static_cast<int>(points.shape(0)), moved.mutable_data());
  return moved;
}

py::array_t<float> BlendArrays(const Dense<float>& maps, const Dense<float>& towards, float share,
                               float negligible) {
  Require(maps.size() == towards.size(), "both maps must have one size");
  py::array_t<float> blended(std::vector<py::ssize_t>(maps.shape(), maps.shape() + maps.ndim()));
  BlendMaps(maps.data(), towards.data(), static_cast<int>(maps.size()), share, negligible,
            blended.mutable_data());
  return blended;
}

void Record(StaticAverager& averager, const py::array& plane,
            const std::vector<std::array<int, 4>>& corners, int threads) {
  const Image image = ToImage(plane);
  std::vector<Box> boxes;
  for (const auto& [left, top, right, bottom] : corners)
    boxes.push_back({left, top, right, bottom});
  WithoutGil([&] { averager.Record(image, boxes, threads); });
}

void Average(StaticAverager& averager, const py::array& plane, float step, float max_value,
             int threads) {
  const Image image = ToTarget(plane, ToImage(plane));
  WithoutGil([&] { averager.Average(image, step, max_value, threads); });
}

}  // namespace

void BindVideo(py::module_& module) {
  py::class_<HeldFrame>(module, "YuvFrame")
      .def(py::init(&MakeFrame), "planes"_a, py::kw_only(), "subsampling"_a, "red_share"_a,
           "blue_share"_a, "black"_a, "luma_range"_a, "chroma_range"_a, "neutral"_a, "step"_a)
      .def("crop", CropFrame, "to_frame"_a, "size"_a, py::kw_only(), "black_outside"_a = false,
           "rough"_a = false, "threads"_a = 1)
      .def("render", RenderFrame, "layers"_a, py::kw_only(), "keep"_a = py::none(),
           "threads"_a = 1);
  module.def("follow_landmarks", FollowPoints, "points"_a, "measured"_a, py::kw_only(),
             "head_jitter"_a, "point_jitter"_a, "min_fraction"_a);
  module.def("blend_maps", BlendArrays, "maps"_a, "towards"_a, "share"_a, "negligible"_a);
  py::class_<Flow>(module, "MeshFlow")
      .def(py::init(&MakeFlow), "before"_a, "after"_a)
      .def("warp", WarpByFlow, "maps"_a, "margin"_a = 0);
  py::class_<StaticAverager>(module, "StaticAverager")
      .def(py::init<>())
      .def("record", Record, "plane"_a, "boxes"_a, py::kw_only(), "threads"_a = 1)
      .def("average", Average, "plane"_a, py::kw_only(), "step"_a, "max_value"_a, "threads"_a = 1);
}

}  // namespace fagans::bindings
