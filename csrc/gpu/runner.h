// The GPU's side of the pipeline. It owns the stream, the buffers and the graphs.
#pragma once

#include <tuple>

#include "gpu/appearance_program.h"
#include "gpu/render.h"
#include "gpu/search_program.h"

namespace fagans::gpu {

// The engines' profiles end here. A fine crop takes four times the memory.
inline constexpr int kMaxBatch = 64, kMaxFineBatch = 16;

struct RunnerSpec {
  std::vector<DetectorSpec> detectors;
  MeshSpec mesh;
  AppearanceSpec appearance;
  float band;  // The warp's reach, as a share of a face's width.
  int threads;
};

// A photo on the device; or, where only the host can make it, the very crop that is wanted of it.
struct CropSource {
  Image image;
  bool bgr, is_crop;
};

struct Look {
  CropSource source;
  Square square;  // The detector's view, or the face to trace.
  int detector;   // Its index, or -1 for none.
  bool trace;
};

struct Seen {
  std::vector<Detection> detections;
  std::optional<TracedFace> traced;
};

struct Subject {
  CropSource source;
  Similarity to_photo;
  Outlines outlines;
  float blemish_share, share;
  std::optional<GivenMoves> moves;  // On the host. All of a batch have them, or none.
};

// For one thread at a time. Whatever it gives that lies on the device lasts until Finish.
class Runner {
 public:
  Runner(std::unique_ptr<Stream> stream, RunnerSpec spec, BindNetwork bind);
  ~Runner();

  Stream& stream() { return *stream_; }
  Transfers& transfers() { return transfers_; }
  const RunnerSpec& spec() const { return spec_; }

  std::vector<Seen> Search(const std::vector<Look>& looks);

  // Starts on one batch, and says where its gains will lie. It has none if the model paints.
  std::vector<PlanesView> StartAppearance(const std::vector<Subject>& subjects, int crop_size,
                                          bool heal);
  // The batch that was started last, once its verdicts are in.
  const AppearanceProgram& Judged();
  // The part of a gain in which it is not zero.
  Gain FetchGain(const PlanesView& gain);

  // Ends one call's work. After a failure, all memory is given up, in case it was the lack of it.
  void Finish(bool failed);

 private:
  const std::unique_ptr<Stream> stream_;
  const RunnerSpec spec_;
  const BindNetwork bind_;
  Transfers transfers_;
  std::map<std::tuple<int, bool, int>, SearchProgram> searches_;
  std::map<std::tuple<int, bool, int>, AppearanceProgram> appearances_;
  const AppearanceProgram* started_ = nullptr;
};

}  // namespace fagans::gpu
