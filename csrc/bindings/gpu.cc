#include <pybind11/functional.h>

#include "bindings/dlpack.h"
#include "bindings/faces.h"
#include "bindings/render.h"
#include "gpu/runner.h"

namespace fagans::bindings {
namespace {

using gpu::Runner;

// Handles of what lies on the device.
struct DeviceImage {
  Image image;
};
struct DeviceGain {
  PlanesView planes;
};

using Source = std::tuple<DeviceImage, bool, bool>;  // As gpu::CropSource.
using Moves = std::tuple<Dense<float>, Dense<float>, std::optional<Dense<float>>>;
using Complex = std::complex<double>;

gpu::CropSource ToSource(const Source& source) {
  return {std::get<0>(source).image, std::get<1>(source), std::get<2>(source)};
}

template <typename Function>
auto OnDevice(Runner& runner, Function&& function) {
  const py::gil_scoped_release release;
  const auto entered = runner.stream().Enter();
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

using DetectorTuple = std::tuple<std::string, int, Dense<float>, float>;

gpu::RunnerSpec MakeSpec(const std::vector<DetectorTuple>& detectors, const std::string& mesh,
                         const FaceLayout& layout, const std::string& planner, int region_count,
                         const std::map<std::string, std::pair<int, int>>& outputs,
                         const std::string& healer, float band, int threads) {
  Require(region_count > 0 && region_count <= kRegionCount, "there are not that many regions");
  gpu::RunnerSpec spec{
      {}, {mesh, layout.anatomy}, {planner, region_count, {}, healer}, band, threads};
  for (const auto& [network, size, anchors, min_score] : detectors)
    spec.detectors.push_back({network, size, ToPolygon(anchors), min_score});
  for (const auto& [name, port] : outputs) {
    Require(port.first > 0 && port.second > 0, "an output cannot be empty");
    spec.appearance.outputs[name] = {port.first, port.second};
  }
  return spec;
}

py::list Search(Runner& runner,
                const std::vector<std::tuple<Source, SquareTuple, int, bool>>& asked) {
  std::vector<gpu::Look> looks;
  for (const auto& [source, square, detector, trace] : asked) {
    Require(detector >= 0 || trace, "a look needs a network");
    looks.push_back({ToSource(source), ToSquare(square), detector, trace});
  }
  py::list answers;
  for (const auto& [detections, traced] : OnDevice(runner, [&] { return runner.Search(looks); })) {
    answers.append(py::make_tuple(ToList(detections.data(), static_cast<int>(detections.size())),
                                  traced ? py::object(ToTuple(*traced)) : py::none()));
  }
  return answers;
}

using SubjectTuple =
    std::tuple<Source, Complex, Complex, Dense<double>, float, float, std::optional<Moves>>;

std::vector<DeviceGain> StartAppearance(Runner& runner, const FaceLayout& layout,
                                        const std::vector<SubjectTuple>& asked, bool fine,
                                        bool heal) {
  const gpu::AppearanceSpec& spec = runner.spec().appearance;
  Require(!asked.empty() && asked.size() <= (fine ? gpu::kMaxFineBatch : gpu::kMaxBatch),
          "the batch is empty or too large");
  std::vector<gpu::Subject> subjects;
  for (const auto& [source, scale, shift, points, blemish_share, share, moves] : asked) {
    gpu::Subject& subject = subjects.emplace_back(
        gpu::Subject{ToSource(source),
                     {{scale.real(), scale.imag()}, {shift.real(), shift.imag()}},
                     layout.OutlinesOf(points),
                     blemish_share,
                     share,
                     {}});
    Require(
        moves.has_value() == std::get<6>(asked[0]).has_value() && (moves || !spec.network.empty()),
        "all faces of a batch need their moves, or else a network");
    if (!moves) continue;
    const auto& [amounts, dials, masks] = *moves;
    Require(
        dials.size() == kStrengthCount && masks.has_value() == (spec.outputs.count("masks") > 0),
        "the moves are not this model's");
    subject.moves = {ToSquarePlanes(amounts, kAmountCount, kAmountSize).data, dials.data(),
                     masks ? ToSquarePlanes(*masks, kLearnedMaskCount, kRegionSize).data : nullptr};
  }
  const int size = fine ? 2 * kCropSize : kCropSize;
  std::vector<DeviceGain> gains;
  for (const PlanesView& planes :
       OnDevice(runner, [&] { return runner.StartAppearance(subjects, size, heal); }))
    gains.push_back({planes});
  return gains;
}

const gpu::AppearanceProgram& Judged(Runner& runner, int members) {
  const auto* program = OnDevice(runner, [&] { return &runner.Judged(); });
  Require(members > 0 && members <= program->batch(), "the batch has no such face");
  return *program;
}

py::list Verdicts(Runner& runner, int count) {
  const gpu::AppearanceProgram& program = Judged(runner, count);
  py::list verdicts;
  for (int i = 0; i < count; ++i) {
    const std::vector<float> ratios = program.log_ratios(i);
    verdicts.append(py::make_tuple(program.verdict(i).exposure, program.verdict(i).covered,
                                   ratios.empty()
                                       ? py::object(py::none())
                                       : py::array_t<float>(ratios.size(), ratios.data())));
  }
  return verdicts;
}

py::dict FetchMaps(Runner& runner, int member) {
  std::map<std::string, Stack> maps = Judged(runner, member + 1).maps();
  OnDevice(runner, [&] {
    for (auto& [name, map] : maps)
      map.data = runner.transfers().Download(map.Of(member).data, map.count * map.area());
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

using DeviceEdit = EditTuple<std::variant<DeviceGain, Dense<float>>>;
using JobTuple = std::tuple<DeviceImage, std::variant<DeviceImage, py::array>,
                            std::vector<DeviceEdit>, std::optional<py::array>, bool>;

void RenderOnDevice(Runner& runner, const std::vector<JobTuple>& asked) {
  std::vector<gpu::DeviceRenderJob> jobs;
  for (const auto& [source, target, edits, keep, bgr] : asked) {
    const auto* on_device = std::get_if<DeviceImage>(&target);
    gpu::DeviceRenderJob& job = jobs.emplace_back(gpu::DeviceRenderJob{
        source.image,
        on_device ? on_device->image : ToTarget(std::get<py::array>(target), source.image),
        on_device != nullptr,
        ToKeep(keep, source.image),
        bgr,
        {}});
    Require(job.target.is_like(job.source), "the target must have the source's shape and type");
    for (const auto& [to_mesh, mesh, to_gain, gain, s] : edits) {
      const auto* resident = std::get_if<DeviceGain>(&gain);
      const PlanesView planes = resident ? resident->planes : ToGain(std::get<Dense<float>>(gain));
      job.edits.push_back({{ToAffine(to_mesh), ToPlanes(mesh, 2), ToAffine(to_gain), planes},
                           {s[0], s[1], s[2], s[3]},
                           resident != nullptr});
    }
  }
  OnDevice(runner, [&] { gpu::Render(runner.transfers(), jobs); });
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
      .def("start_appearance", StartAppearance, "layout"_a, "subjects"_a, py::kw_only(), "fine"_a,
           "heal"_a)
      .def("summaries", Verdicts)
      .def("fetch_maps", FetchMaps)
      .def("fetch_gain",
           [](Runner& runner, const DeviceGain& resident) {
             Gain gain = OnDevice(runner, [&] { return runner.FetchGain(resident.planes); });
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
