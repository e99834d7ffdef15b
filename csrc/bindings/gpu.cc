#include <pybind11/functional.h>

#include "bindings/dlpack.h"
#include "bindings/gpu_requests.h"

namespace fagans::bindings {
namespace {

using gpu::Runner;

// Runs `function` without the GIL, and with the runner's GPU as the current device.
template <typename Function>
auto OnDevice(Runner& runner, Function&& function) {
  const py::gil_scoped_release release;
  const auto device_guard = runner.stream().MakeCurrent();
  return function();
}

DeviceImage MakeImage(std::uintptr_t address, const py::dtype& dtype,
                      const std::array<int, 3>& shape,
                      const std::array<std::ptrdiff_t, 3>& strides) {
  const Image image = ToImage(reinterpret_cast<std::byte*>(address), dtype,
                              {shape[0], shape[1], shape[2]}, strides.data());
  Require((address | strides[0] | strides[1] | strides[2]) % image.sample_size() == 0,
          "an image on the GPU must be aligned to its samples");
  return {image};
}

// The fields of gpu::DetectorSpec.
using DetectorTuple = std::tuple<std::string, int, Dense<float>, float>;

gpu::RunnerSpec MakeSpec(const std::vector<DetectorTuple>& detectors, const std::string& mesh,
                         const FaceLayout& layout, const std::string& appearance, int region_count,
                         const std::map<std::string, std::pair<int, int>>& outputs,
                         const std::string& healer, float band, int threads) {
  Require(region_count > 0 && region_count <= kRegionCount, "there are not that many regions");
  gpu::RunnerSpec spec{
      {}, {mesh, layout.roi_layout}, {appearance, region_count, {}, healer}, band, threads};
  for (const auto& [network, size, anchors, min_score] : detectors)
    spec.detectors.push_back({network, size, ToPolygon(anchors), min_score});
  for (const auto& [name, port] : outputs) {
    Require(port.first > 0 && port.second > 0, "an output cannot be empty");
    spec.appearance.outputs[name] = {port.first, port.second};
  }
  return spec;
}

py::list Search(Runner& runner, const std::vector<SearchRequestTuple>& tuples) {
  std::vector<gpu::SearchRequest> requests;
  for (const auto& tuple : tuples) requests.push_back(ToSearchRequest(tuple));
  py::list results;
  for (const auto& [detections, landmarks] :
       OnDevice(runner, [&] { return runner.Search(requests); })) {
    results.append(py::make_tuple(ToList(detections.data(), static_cast<int>(detections.size())),
                                  landmarks ? py::object(ToTuple(*landmarks)) : py::none()));
  }
  return results;
}

std::vector<DeviceGain> StartAppearance(Runner& runner, const FaceLayout& layout,
                                        const std::vector<AppearanceRequestTuple>& tuples,
                                        bool fine, bool heal) {
  Require(!tuples.empty() && tuples.size() <= (fine ? gpu::kMaxFineBatch : gpu::kMaxBatch),
          "the batch is empty or too large");
  std::vector<gpu::AppearanceRequest> requests;
  for (const auto& tuple : tuples) {
    requests.push_back(ToAppearanceRequest(tuple, layout, runner.spec().appearance));
    Require(requests.back().operations.has_value() == requests[0].operations.has_value(),
            "either all faces of a batch have operations, or none");
  }
  const int size = fine ? 2 * kCropSize : kCropSize;
  std::vector<DeviceGain> gains;
  for (const PlanesView& planes :
       OnDevice(runner, [&] { return runner.StartAppearance(requests, size, heal); }))
    gains.push_back({planes});
  return gains;
}

const gpu::AppearanceProgram& WaitForSummaries(Runner& runner, int members) {
  const auto* program = OnDevice(runner, [&] { return &runner.WaitForSummaries(); });
  Require(members > 0 && members <= program->batch(), "the batch has no such face");
  return *program;
}

py::list Summaries(Runner& runner, int count) {
  const gpu::AppearanceProgram& program = WaitForSummaries(runner, count);
  py::list summaries;
  for (int i = 0; i < count; ++i) {
    const std::vector<float> ratios = program.log_ratios(i);
    summaries.append(py::make_tuple(program.summary(i).exposure, program.summary(i).covered,
                                    ratios.empty()
                                        ? py::object(py::none())
                                        : py::array_t<float>(ratios.size(), ratios.data())));
  }
  return summaries;
}

py::dict FetchMaps(Runner& runner, int member) {
  std::map<std::string, PlaneStack> maps = WaitForSummaries(runner, member + 1).maps();
  OnDevice(runner, [&] {
    for (auto& [name, map] : maps)
      map.data = runner.transfers().Download(map.At(member).data, map.count * map.area());
    runner.stream().Wait();
  });
  py::dict arrays;
  for (const auto& [name, map] : maps) {
    std::vector<int> shape{map.count};
    if (map.size > 1) shape.insert(shape.end(), 2, map.size);
    arrays[py::str(name)] = py::array_t<float>(shape, map.data);
  }
  return arrays;
}

void RenderOnDevice(Runner& runner, const std::vector<RenderRequestTuple>& tuples) {
  std::vector<gpu::RenderRequest> requests;
  for (const auto& tuple : tuples) requests.push_back(ToRenderRequest(tuple));
  OnDevice(runner, [&] { gpu::Render(runner.transfers(), requests); });
}

void BindRunner(py::module_& module) {
  py::class_<gpu::RunnerSpec>(module, "RunnerSpec")
      .def(py::init(&MakeSpec), py::kw_only(), "detectors"_a, "mesh"_a, "layout"_a, "appearance"_a,
           "region_count"_a, "outputs"_a, "healer"_a, "band"_a, "threads"_a);
  py::class_<Runner>(module, "Runner")
      .def(py::init([](const gpu::RunnerSpec& spec, gpu::BindNetwork bind, int device) {
             return std::make_unique<Runner>(gpu::OpenCudaStream(device), spec, std::move(bind));
           }),
           "spec"_a, "bind"_a, "device"_a)
      .def(py::init([](const gpu::RunnerSpec& spec, gpu::BindNetwork bind,
                       std::shared_ptr<gpu::HostDevice> device) {
             return std::make_unique<Runner>(gpu::OpenHostStream(device), spec, std::move(bind));
           }),
           "spec"_a, "bind"_a, "device"_a)
      .def_property_readonly("stream", [](Runner& runner) { return runner.stream().handle(); })
      .def("upload",
           [](Runner& runner, const py::array& pixels) {
             const Image image = ToImage(pixels);
             return DeviceImage{OnDevice(runner, [&] { return runner.transfers().Upload(image); })};
           })
      .def("range",
           [](Runner& runner, const DeviceImage& floats) {
             Require(floats.image.depth == Depth::kFloat32, "only a float image has a range");
             return OnDevice(runner, [&] { return gpu::Range(runner.transfers(), floats.image); });
           })
      .def("search", Search)
      .def("start_appearance", StartAppearance, "layout"_a, "requests"_a, py::kw_only(), "fine"_a,
           "heal"_a)
      .def("summaries", Summaries)
      .def("fetch_maps", FetchMaps)
      .def("fetch_gain",
           [](Runner& runner, const DeviceGain& handle) {
             Gain gain = OnDevice(runner, [&] { return runner.FetchGain(handle.planes); });
             return py::make_tuple(ToArray(std::move(gain.planes)), gain.box.left, gain.box.top);
           })
      .def("render", RenderOnDevice)
      .def(
          "finish",
          [](Runner& runner, bool failed) { OnDevice(runner, [&] { runner.Finish(failed); }); },
          py::kw_only(), "failed"_a);
}

}  // namespace

void BindGpu(py::module_& module) {
  module.attr("MAX_BATCH") = gpu::kMaxBatch;
  module.attr("MAX_FINE_BATCH") = gpu::kMaxFineBatch;
  py::register_exception<gpu::Error>(module, "GpuError", PyExc_RuntimeError);
  py::class_<gpu::CudaStatus>(module, "CudaStatus")
      .def_readonly("version", &gpu::CudaStatus::version)
      .def_readonly("device", &gpu::CudaStatus::device)
      .def_readonly("problem", &gpu::CudaStatus::problem)
      .def_readonly("index", &gpu::CudaStatus::index)
      .def_readonly("capability", &gpu::CudaStatus::capability);
  module.def("query_cuda", gpu::QueryCuda, py::call_guard<py::gil_scoped_release>());
  py::class_<gpu::HostDevice, std::shared_ptr<gpu::HostDevice>>(module, "HostDevice")
      .def(py::init<>())
      .def_readwrite("capacity", &gpu::HostDevice::capacity)
      .def_property_readonly("used",
                             [](const gpu::HostDevice& device) { return device.used.load(); })
      .def_property_readonly("replays",
                             [](const gpu::HostDevice& device) { return device.replays.load(); });
  py::class_<gpu::Tensor>(module, "Tensor")
      .def_readonly("name", &gpu::Tensor::name)
      .def_readonly("address", &gpu::Tensor::address)
      .def_readonly("shape", &gpu::Tensor::shape);
  py::class_<DeviceImage>(module, "DeviceImage")
      .def(py::init(&MakeImage), "address"_a, "dtype"_a, "shape"_a, "strides"_a)
      .def_property_readonly("shape", [](const DeviceImage& handle) {
        return std::tuple{handle.image.height, handle.image.width, handle.image.channels};
      });
  py::class_<DeviceGain>(module, "DeviceGain")
      .def_property_readonly("shape", [](const DeviceGain& gain) {
        return std::tuple{gain.planes.count, gain.planes.height, gain.planes.width};
      });
  module.def("read_dlpack", [](const py::capsule& capsule) {
    const auto [address, shape, strides, dtype] = ReadCapsule(capsule);
    return std::tuple{address, shape, strides, dtype};
  });
  BindRunner(module);
}

}  // namespace fagans::bindings
