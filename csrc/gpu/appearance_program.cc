#include "gpu/appearance_program.h"

namespace fagans::gpu {

// Runs the survey's stages and filters as kernels.
class AppearanceProgram::Team {
 public:
  explicit Team(AppearanceProgram& program) : program_(program), stream_(program.stream_) {}

  template <typename Task>
  void SideBySide(int count, Task task) {
    for (int i = 0; i < count; ++i) task(i);
  }

  template <typename Stage>
  void Each(Stage stage, const Stack& over) {
    stream_.Launch(StageKernel<Stage>{program_.work_, stage, over.size}, program_.Over(over));
  }

  void Blur(const Slice& planes, float sigma) {
    // The tones are not written until the survey is over, and have room for any slice.
    const Slice midway{{program_.tones_.data, planes.count, planes.stack.size}, 0, planes.count};
    const Extent extent = program_.Over(planes.stack, planes.count);
    stream_.Launch(BlurPass{planes, midway, BlurKernel(sigma), false}, extent);
    stream_.Launch(BlurPass{midway, planes, BlurKernel(sigma), true}, extent);
  }

  void Shrink(const Slice& from, const Slice& to) {
    stream_.Launch(ShrinkKernel{from, to}, program_.Over(to.stack, from.count));
  }

  void Mean(const Slice& planes, const Slice& weights, const Slice& means) {
    stream_.Reduce(MeanReduction{{}, planes, weights, means}, planes.stack.area(),
                   program_.batch_ * planes.count);
  }

  void Spread(const Slice& marks, const Slice& to) {
    stream_.Launch(SpreadKernel{marks, to}, program_.Over(to.stack));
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
  work_.near = ReserveStack(kNearCount, kRegionSize);
  work_.numbers = ReserveStack(kNumberCount);
  if (!spec.outputs.count("patch")) {
    maps_["amounts"] = work_.amounts = ReserveStack(kAmountCount, kAmountSize);
    maps_["dials"] = work_.dials = ReserveStack(kStrengthCount);
    if (spec.outputs.count("masks"))
      maps_["masks"] = work_.masks = ReserveStack(kLearnedMaskCount, kRegionSize);
    work_.fine = ReserveStack(kFineCount, crop_size);
    work_.far = ReserveStack(kFarCount, kAmountSize);
    tones_ = ReserveStack(kToneCount, crop_size);
  }
  if (!spec.network.empty()) BindPlanner(spec);
  if (heal && has_gain() && !spec.healer.empty()) {
    const Box window = HealerWindow(crop_size);
    const auto reserve = [&](const char* name, float*& data) {
      data = Reserve<float>(3 * window.height() * window.width());
      return Tensor{name,
                    reinterpret_cast<std::uintptr_t>(data),
                    {batch, 3, window.height(), window.width()}};
    };
    work_.healing = ReserveStack(3, crop_size);
    heal_ =
        Bind(spec.healer, {reserve("log_crop", healer_input_), reserve("healing", healer_output_)});
  }
}

// A model of format 1 takes and gives fewer planes than the work has. Those get buffers of their
// own.
void AppearanceProgram::BindPlanner(const AppearanceSpec& spec) {
  input_ = ReserveStack(3, kCropSize);
  const bool all_regions = spec.region_count == kRegionCount;
  regions_ = all_regions ? work_.regions : ReserveStack(spec.region_count, kRegionSize);
  std::vector<Tensor> tensors{AsTensor("crop", input_), AsTensor("regions", regions_)};
  for (const auto& [name, port] : spec.outputs) {
    Stack &map = maps_[name], &output = outputs_[name];
    if (name == "log_ratios") {
      log_ratios_ = Mirror<float>(port.count * port.size * port.size);
      map = {log_ratios_.device, port.count, port.size};
    } else if (!map.data) {
      map = ReserveStack(port.count, port.size);
    }
    if (port.size != map.size || port.count > map.count)
      throw std::invalid_argument(spec.network + " gives " + name + " of the wrong shape");
    output = port.count == map.count ? map : ReserveStack(port.count, port.size);
    tensors.push_back(AsTensor(name, output));
  }
  plan_ = Bind(spec.network, tensors);
}

void AppearanceProgram::Start(const std::vector<CropRequest>& crops,
                              const std::vector<FaceRequest>& faces,
                              const std::vector<GivenMoves>& given) {
  Fill(crops_, crops);
  Fill(faces_, faces);
  for (int filler = static_cast<int>(faces.size()); filler < batch_; ++filler)
    faces_.host[filler].gain = nullptr;
  for (int i = 0; i < static_cast<int>(given.size()); ++i) {
    const auto upload = [&](const Stack& to, const float* from) {
      if (to.data) stream_.Copy(to.Of(i).data, from, sizeof(float) * to.count * to.area());
    };
    upload(work_.amounts, given[i].amounts);
    upload(work_.dials, given[i].dials);
    upload(work_.masks, given[i].masks);
  }
  Replay(given.empty() ? decided_ : given_, [&] {
    See();
    if (given.empty()) Decide();
    Judge();
  });
  stream_.Mark();
  if (has_gain()) Replay(gain_, [this] { ComputeGain(); });
}

void AppearanceProgram::See() {
  Upload(crops_);
  Upload(faces_);
  stream_.Launch(CropKernel{crops_.device, work_.crop}, Over(work_.crop));
  stream_.Launch(RegionsKernel{faces_.device, work_.regions}, Over(work_.regions));
  Team team(*this);
  MeasureLight(team, work_);
  stream_.Launch(SettleKernel{faces_.device, work_, verdicts_.device}, {1, 1, batch_});
}

void AppearanceProgram::Decide() {
  Team team(*this);
  team.Shrink({work_.crop, 0, 3}, {input_});
  stream_.Launch(ExposeKernel{input_, work_.numbers}, Over(input_));
  if (regions_.data != work_.regions.data)
    team.Shrink({work_.regions, 0, regions_.count}, {regions_});
  stream_.Call(plan_);
  for (const auto& [name, output] : outputs_) {
    const Stack& map = maps_[name];
    if (output.data == map.data) continue;
    stream_.Clear(map.data, sizeof(float) * batch_ * map.count * map.area());
    team.Shrink({output, 0, output.count}, {map});
  }
  if (log_ratios_.device) Download(log_ratios_);
}

void AppearanceProgram::Judge() {
  if (has_masks()) {
    stream_.Reduce(
        CoveredReduction{{}, faces_.device, work_.regions, work_.masks, verdicts_.device},
        work_.masks.area(), batch_);
  }
  Download(verdicts_);
}

void AppearanceProgram::ComputeGain() {
  if (heal_) {
    const Box window = HealerWindow(work_.crop.size);
    const Extent extent{window.width(), window.height(), batch_};
    stream_.Launch(HealerInputKernel{work_, healer_input_}, extent);
    stream_.Call(heal_);
    stream_.Launch(HealingKernel{work_, healer_output_}, extent);
  }
  Team team(*this);
  Survey(team, work_);
  stream_.Launch(MovesKernel{faces_.device, work_, tones_}, Over(tones_));
  team.Mean({tones_, kToneEven, 3}, {tones_, kToneWeight, 3}, {work_.numbers, kDrift});
  stream_.Launch(LockToneKernel{faces_.device, work_, tones_}, Over(tones_));
}

std::vector<float> AppearanceProgram::log_ratios(int member) const {
  const std::size_t count = log_ratios_.bytes / sizeof(float) / batch_;
  return {log_ratios_.host + member * count, log_ratios_.host + (member + 1) * count};
}

}  // namespace fagans::gpu
