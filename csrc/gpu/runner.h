// The GPU's side of the pipeline. It owns the stream, the buffers and the graphs.
#pragma once

#include <tuple>

#include "gpu/appearance_program.h"
#include "gpu/render.h"
#include "gpu/search_program.h"

namespace fagans::gpu {

// The largest batches that the engines are built for. A fine crop takes four times the memory.
inline constexpr int kMaxBatch = 64, kMaxFineBatch = 16;

struct RunnerSpec {
  std::vector<DetectorSpec> detectors;
  LandmarkerSpec landmarker;
  AppearanceSpec appearance;
  float band;  // The warp's margin, as a fraction of a face's width.
  int threads;
};

// A photo on the device or, if `is_crop`, the requested crop, which the host has already made.
struct CropSource {
  Image image;
  bool bgr, is_crop;
};

struct SearchRequest {
  CropSource source;
  Roi roi;              // The detector's view, or without a detector the face.
  int detector;         // Its index, or -1 for none.
  bool with_landmarks;  // Of the best detection, or without a detector of the face in `roi`.
};

struct SearchResult {
  std::vector<Detection> detections;
  std::optional<Landmarks> landmarks;
};

struct AppearanceRequest {
  CropSource source;
  Similarity to_photo;
  Outlines outlines;
  float blemish_share, share;
  std::optional<Operations> operations;  // Given for all of a batch's faces, or for none.
};

// For one thread at a time. Device memory that it returns is valid until Finish.
class Runner {
 public:
  Runner(std::unique_ptr<Stream> stream, RunnerSpec spec, BindNetwork bind);
  ~Runner();

  Stream& stream() { return *stream_; }
  Transfers& transfers() { return transfers_; }
  const RunnerSpec& spec() const { return spec_; }

  std::vector<SearchResult> Search(const std::vector<SearchRequest>& requests);

  // Starts one batch, and returns its gains' buffers. An image-to-image model has none.
  std::vector<PlanesView> StartAppearance(const std::vector<AppearanceRequest>& requests,
                                          int crop_size, bool heal);
  // Waits for the summaries of the batch that was started last, and returns its program.
  const AppearanceProgram& WaitForSummaries();
  // Downloads a gain, cropped to its nonzero part.
  Gain FetchGain(const PlanesView& gain);

  // Ends one call's work. After a failure it frees all memory, in case that had run out.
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
