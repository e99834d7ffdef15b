// A batch of search requests as one graph: a detector, the landmark network, or both in turn.
#pragma once

#include <optional>

#include "gpu/program.h"

namespace fagans::gpu {

struct DetectorSpec {
  std::string network;
  int size;
  Polygon anchors;
  float min_score;
};

struct LandmarkerSpec {
  std::string network;
  RoiLayout roi_layout;
};

class SearchProgram : Program {
 public:
  // With both networks, it finds the landmarks of each view's best detection.
  SearchProgram(Stream& stream, const BindNetwork& bind, int batch, const DetectorSpec* detector,
                const LandmarkerSpec* landmarker);

  // `rois` are the detector's views, or without a detector the faces.
  void Start(const std::vector<CropRequest>& crops, const std::vector<Roi>& rois);

  // These need the stream to have finished.
  const Detections& detections(int member) const { return found_.host[member]; }
  std::optional<Landmarks> landmarks(int member) const;

 private:
  void Enqueue();
  void EnqueueCrop(const PlaneStack& input, bool for_detector);

  const LandmarkerSpec* landmarker_;
  MirroredBuffer<CropRequest> crops_ = ReserveMirrored<CropRequest>();
  MirroredBuffer<Roi> rois_ = ReserveMirrored<Roi>();
  PlaneStack peaks_ = ReserveStack(1), view_, face_;
  DecodeKernel decode_{};
  MirroredBuffer<Detections> found_{};
  MirroredBuffer<float> points_{}, presence_{};
  NetworkCall run_detector_, run_landmarker_;
  Graph graph_;
};

}  // namespace fagans::gpu
