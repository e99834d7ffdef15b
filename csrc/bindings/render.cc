#include "render/render.h"

#include "bindings/render.h"

namespace fagans::bindings {
namespace {

void Render(const py::array& source, const py::array& target, const std::vector<EditTuple<>>& edits,
            const std::optional<py::array>& keep, bool bgr, int threads) {
  const Image image = ToImage(source);
  RenderJob job{image, ToTarget(target, image), ToKeep(keep, image), {}};
  for (const auto& [to_mesh, mesh, to_gain, gain, s] : edits) {
    const Edit edit{ToAffine(to_mesh), ToPlanes(mesh, 2), ToAffine(to_gain), ToGain(gain)};
    job.layers.emplace_back(edit, Strengths{s[0], s[1], s[2], s[3]}, bgr);
  }
  WithoutGil([&] { RenderOnCpu(job, threads); });
}

}  // namespace

PlanesView ToGain(const Dense<float>& gain) {
  const bool patched = gain.ndim() == 3 && gain.shape(0) == kPatchedPlaneCount;
  return ToPlanes(gain, patched ? kPatchedPlaneCount : kGainPlaneCount);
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
  module.def("render", Render, "source"_a, "target"_a, "edits"_a, py::kw_only(),
             "keep"_a = py::none(), "bgr"_a = false, "threads"_a = 1);
}

}  // namespace fagans::bindings
