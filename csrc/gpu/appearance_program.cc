#include "gpu/appearance_program.h"

namespace fagans::gpu {

// The GPU's executor for skin_statistics.inc: it launches each stage and filter as a kernel.
class AppearanceProgram::Executor {
 public:
  explicit Executor(AppearanceProgram& program) : program_(program), stream_(program.stream_) {}

  template <typename Task>
  void RunTasks(int count, Task task) {
    for (int i = 0; i < count; ++i) task(i);
  }

  template <typename Stage>
  void ForEachPixel(Stage stage, const PlaneStack& stack) {
    stream_.Launch(StageKernel<Stage>{program_.work_, stage, stack.size}, program_.ExtentOf(stack));
  }

  void Blur(const PlaneSlice& planes, float sigma) {
    // `tones_` serves as scratch: it is written only after the statistics, and fits any slice.
    const PlaneSlice intermediate{
        {program_.tones_.data, planes.count, planes.stack.size}, 0, planes.count};
    const Extent extent = program_.ExtentOf(planes.stack, planes.count);
    stream_.Launch(BlurPass{planes, intermediate, BlurKernel(sigma), false}, extent);
    stream_.Launch(BlurPass{intermediate, planes, BlurKernel(sigma), true}, extent);
  }

  void Downsample(const PlaneSlice& from, const PlaneSlice& to) {
    stream_.Launch(DownsampleKernel{from, to}, program_.ExtentOf(to.stack, from.count));
  }

  void WeightedMeans(const PlaneSlice& planes, const PlaneSlice& weights, const PlaneSlice& means) {
    stream_.Reduce(MeanReduction{{}, planes, weights, means}, planes.stack.area(),
                   program_.batch_ * planes.count);
  }

  void MaxPool(const PlaneSlice& scores, const PlaneSlice& to) {
    stream_.Launch(MaxPoolKernel{scores, to}, program_.ExtentOf(to.stack));
  }

 private:
  AppearanceProgram& program_;
  Stream& stream_;
};

AppearanceProgram::AppearanceProgram(Stream& stream, const BindNetwork& bind, int batch,
                                     const AppearanceSpec& spec, int crop_size, bool heal)
    : Program(stream, bind, batch) {
  work_.crop = ReserveStack(3, crop_size);
  work_.regions = ReserveStack(kRegionCount, kRegionSize);
  work_.local = ReserveStack(kLocalCount, kRegionSize);
  work_.scalars = ReserveStack(kScalarCount);
  if (!spec.outputs.count("patch")) {
    maps_["amounts"] = work_.amounts = ReserveStack(kAmountCount, kAmountSize);
    maps_["dials"] = work_.strengths = ReserveStack(kStrengthCount);
    if (spec.outputs.count("masks"))
      maps_["masks"] = work_.masks = ReserveStack(kLearnedMaskCount, kRegionSize);
    work_.full = ReserveStack(kFullCount, crop_size);
    work_.wide = ReserveStack(kWideCount, kAmountSize);
    tones_ = ReserveStack(kToneCount, crop_size);
  }
  if (!spec.network.empty()) BindAppearanceNetwork(spec);
  if (heal && has_gain() && !spec.healer.empty()) {
    const Box window = HealerWindow(crop_size);
    const auto reserve = [&](const char* name, float*& data) {
      data = Reserve<float>(3 * window.height() * window.width());
      return Tensor{name,
                    reinterpret_cast<std::uintptr_t>(data),
                    {batch, 3, window.height(), window.width()}};
    };
    work_.healing = ReserveStack(3, crop_size);
    run_healer_ =
        Bind(spec.healer, {reserve("log_crop", healer_input_), reserve("healing", healer_output_)});
  }
}

// A model of format 1 has fewer input and output planes than the workspace, so those tensors get
// separate buffers.
void AppearanceProgram::BindAppearanceNetwork(const AppearanceSpec& spec) {
  input_ = ReserveStack(3, kCropSize);
  const bool all_regions = spec.region_count == kRegionCount;
  regions_ = all_regions ? work_.regions : ReserveStack(spec.region_count, kRegionSize);
  std::vector<Tensor> tensors{AsTensor("crop", input_), AsTensor("regions", regions_)};
  for (const auto& [name, port] : spec.outputs) {
    PlaneStack &map = maps_[name], &output = outputs_[name];
    if (name == "log_ratios") {
      log_ratios_ = ReserveMirrored<float>(port.count * port.size * port.size);
      map = {log_ratios_.device, port.count, port.size};
    } else if (!map.data) {
      map = ReserveStack(port.count, port.size);
    }
    if (port.size != map.size || port.count > map.count)
      throw std::invalid_argument(spec.network + " gives " + name + " of the wrong shape");
    output = port.count == map.count ? map : ReserveStack(port.count, port.size);
    tensors.push_back(AsTensor(name, output));
  }
  run_network_ = Bind(spec.network, tensors);
}

void AppearanceProgram::Start(const std::vector<CropRequest>& crops,
                              const std::vector<FaceInputs>& faces,
                              const std::vector<Operations>& given) {
  Fill(crops_, crops);
  Fill(faces_, faces);
  for (int padding = static_cast<int>(faces.size()); padding < batch_; ++padding)
    faces_.host[padding].gain = nullptr;
  for (int i = 0; i < static_cast<int>(given.size()); ++i) {
    const auto upload = [&](const PlaneStack& to, const float* from) {
      if (to.data) stream_.Copy(to.At(i).data, from, sizeof(float) * to.count * to.area());
    };
    upload(work_.amounts, given[i].amounts);
    upload(work_.strengths, given[i].strengths);
    upload(work_.masks, given[i].masks);
  }
  RunGraph(given.empty() ? network_graph_ : given_graph_, [&] {
    EnqueueInputs();
    if (given.empty()) EnqueueNetwork();
    EnqueueSummaries();
  });
  stream_.RecordEvent();
  if (has_gain()) RunGraph(gain_graph_, [this] { EnqueueGain(); });
}

void AppearanceProgram::EnqueueInputs() {
  Upload(crops_);
  Upload(faces_);
  stream_.Launch(CropKernel{crops_.device, work_.crop}, ExtentOf(work_.crop));
  stream_.Launch(RegionsKernel{faces_.device, work_.regions}, ExtentOf(work_.regions));
  Executor executor(*this);
  MeasureSkinRgb(executor, work_);
  stream_.Launch(InitScalarsKernel{faces_.device, work_, summaries_.device}, {1, 1, batch_});
}

void AppearanceProgram::EnqueueNetwork() {
  Executor executor(*this);
  executor.Downsample({work_.crop, 0, 3}, {input_});
  stream_.Launch(ExposeKernel{input_, work_.scalars}, ExtentOf(input_));
  if (regions_.data != work_.regions.data)
    executor.Downsample({work_.regions, 0, regions_.count}, {regions_});
  stream_.Call(run_network_);
  for (const auto& [name, output] : outputs_) {
    const PlaneStack& map = maps_[name];
    if (output.data == map.data) continue;
    stream_.Clear(map.data, sizeof(float) * batch_ * map.count * map.area());
    executor.Downsample({output, 0, output.count}, {map});
  }
  if (log_ratios_.device) Download(log_ratios_);
}

void AppearanceProgram::EnqueueSummaries() {
  if (has_masks()) {
    stream_.Reduce(
        CoveredReduction{{}, faces_.device, work_.regions, work_.masks, summaries_.device},
        work_.masks.area(), batch_);
  }
  Download(summaries_);
}

void AppearanceProgram::EnqueueGain() {
  if (run_healer_) {
    const Box window = HealerWindow(work_.crop.size);
    const Extent extent{window.width(), window.height(), batch_};
    stream_.Launch(HealerInputKernel{work_, healer_input_}, extent);
    stream_.Call(run_healer_);
    stream_.Launch(HealingKernel{work_, healer_output_}, extent);
  }
  Executor executor(*this);
  ComputeSkinStatistics(executor, work_);
  stream_.Launch(OperationsKernel{faces_.device, work_, tones_}, ExtentOf(tones_));
  executor.WeightedMeans({tones_, kToneGain, 3}, {tones_, kToneWeight, 3},
                         {work_.scalars, kToneShift});
  stream_.Launch(PreserveToneKernel{faces_.device, work_, tones_}, ExtentOf(tones_));
}

std::vector<float> AppearanceProgram::log_ratios(int member) const {
  const std::size_t count = log_ratios_.bytes / sizeof(float) / batch_;
  return {log_ratios_.host + member * count, log_ratios_.host + (member + 1) * count};
}

}  // namespace fagans::gpu
