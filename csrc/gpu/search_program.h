// A batch of looks for faces, as one graph: a detector, the mesh, or the one and then the other.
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

struct MeshSpec {
  std::string network;
  Anatomy anatomy;
};

class SearchProgram : Program {
 public:
  // With both networks, the mesh traces the best detection of each view.
  SearchProgram(Stream& stream, const BindNetwork& bind, int batch, const DetectorSpec* detector,
                const MeshSpec* mesh);

  // `squares` are the detector's views, or else the faces to trace.
  void Start(const std::vector<CropRequest>& crops, const std::vector<Square>& squares);

  // These need the stream to have finished.
  const Detections& detections(int member) const { return found_.host[member]; }
  std::optional<TracedFace> traced(int member) const;

 private:
  void Enqueue();
  void CropFor(const Stack& input, bool for_detector);

  const MeshSpec* mesh_;
  Mirrored<CropRequest> crops_ = Mirror<CropRequest>();
  Mirrored<Square> squares_ = Mirror<Square>();
  Stack brightest_ = ReserveStack(1), view_, face_;
  DecodeKernel decode_{};
  Mirrored<Detections> found_{};
  Mirrored<float> points_{}, presence_{};
  NetworkCall detect_, trace_;
  Graph graph_;
};

}  // namespace fagans::gpu
