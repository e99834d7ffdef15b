#include "render/render.h"

#include "appearance/gain.h"
#include "bindings/arrays.h"

namespace fagans::bindings {
namespace {

// to_mesh, mesh, to_gain, gain, and the strengths of shape, skin, eyes and lips.
using EditTuple =
    std::tuple<Dense<float>, Dense<float>, Dense<float>, Dense<float>, std::array<float, 4>>;

void Render(const py::array& source, const py::array& target, const std::vector<EditTuple>& edits,
            const std::optional<py::array>& keep, bool bgr, const std::string& backend,
            int threads) {
  RenderJob job{ToImage(source), ToTarget(target, ToImage(source)), {}, {}};
  if (keep) {
    job.keep = ToImage(*keep);
    Require(job.keep->height == job.source.height && job.keep->width == job.source.width &&
                job.keep->depth == Depth::kUint8 && job.keep->channels == 1,
            "the keep mask must be 8-bit grey, and of the source's size");
  }
  Require(backend == "cpu" || backend == "cuda" || backend == "kernel-on-host", "no such backend");
  for (const auto& [to_mesh, mesh, to_gain, gain, s] : edits) {
    const bool patched = gain.ndim() == 3 && gain.shape(0) == kPatchedPlaneCount;
    const Edit edit{ToAffine(to_mesh), ToPlanes(mesh, 2), ToAffine(to_gain),
                    ToPlanes(gain, patched ? kPatchedPlaneCount : kGainPlaneCount)};
    job.layers.emplace_back(edit, Strengths{s[0], s[1], s[2], s[3]}, bgr);
  }

  const py::gil_scoped_release release;
  if (backend == "cpu") return RenderOnCpu(job, threads);
  backend == "cuda" ? RenderOnCuda(job) : RenderAsKernel(job);
}

}  // namespace

void BindRender(py::module_& module) {
  module.def("render", Render, "source"_a, "target"_a, "edits"_a, py::kw_only(),
             "keep"_a = py::none(), "bgr"_a = false, "backend"_a = "cpu", "threads"_a = 1);
  py::class_<CudaStatus>(module, "CudaStatus")
      .def_readonly("version", &CudaStatus::version)
      .def_readonly("device", &CudaStatus::device)
      .def_readonly("problem", &CudaStatus::problem);
  module.def("query_cuda", QueryCuda, py::call_guard<py::gil_scoped_release>());
}

}  // namespace fagans::bindings
