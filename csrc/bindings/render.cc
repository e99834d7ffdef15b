#include "render/render.h"

#include "bindings/render.h"

namespace fagans::bindings {
namespace {

void Render(const py::array& source, const py::array& target,
            const std::vector<LayerTuple<>>& layers, const std::optional<py::array>& keep, bool bgr,
            int threads) {
  const Image image = ToImage(source);
  const RenderJob job{image, ToTarget(target, image), ToKeep(keep, image), ToLayers(layers, bgr)};
  WithoutGil([&] { RenderOnCpu(job, threads); });
}

}  // namespace

PlanesView ToGain(const Dense<float>& gain) {
  const bool patched = gain.ndim() == 3 && gain.shape(0) == kPatchedPlaneCount;
  return ToPlanes(gain, patched ? kPatchedPlaneCount : kGainPlaneCount);
}

std::vector<Layer> ToLayers(const std::vector<LayerTuple<>>& tuples, bool bgr) {
  std::vector<Layer> layers;
  for (const LayerTuple<>& tuple : tuples) {
    const auto [edit, factors] = UnpackLayer(tuple, ToGain);
    layers.emplace_back(edit, factors, bgr);
  }
  return layers;
}

std::optional<Image> ToKeep(const std::optional<py::array>& keep, const Image& source) {
  if (!keep) return {};
  const Image mask = ToImage(*keep);
  Require(mask.height == source.height && mask.width == source.width &&
              mask.depth == Depth::kUint8 && mask.channels == 1,
          "the keep mask must be 8-bit grey, and of the source's size");
  return mask;
}

void BindRender(py::module_& module) {
  module.def("render", Render, "source"_a, "target"_a, "layers"_a, py::kw_only(),
             "keep"_a = py::none(), "bgr"_a = false, "threads"_a = 1);
}

}  // namespace fagans::bindings
