// The appearance branch for a batch of faces, as two graphs. The first crops, runs the appearance
// network and downloads the summaries. The second computes the gain.
#pragma once

#include <map>

#include "gpu/program.h"

namespace fagans::gpu {

// The shape of a network's output for one face: `count` square planes. A vector has the size 1.
struct Port {
  int count, size;
};

struct AppearanceSpec {
  std::string network;  // Empty in a model that has none.
  int region_count;     // How many region masks it takes.
  std::map<std::string, Port> outputs;
  std::string healer;
};

// Used in place of the network's output. The arrays are as in GainRequest, on the host.
struct Operations {
  const float *amounts, *strengths, *masks;
};

class AppearanceProgram : Program {
 public:
  AppearanceProgram(Stream& stream, const BindNetwork& bind, int batch, const AppearanceSpec& spec,
                    int crop_size, bool heal);

  // If `given` (in pinned memory) has every face's operations, the network does not run. The
  // stream's event is recorded after the summaries' download, so the host can fit the warps while
  // the GPU computes the gain.
  void Start(const std::vector<CropRequest>& crops, const std::vector<FaceInputs>& faces,
             const std::vector<Operations>& given);

  int batch() const { return batch_; }
  bool has_masks() const { return work_.masks.data; }
  bool has_gain() const { return work_.amounts.data; }
  const FaceSummary& summary(int member) const { return summaries_.host[member]; }
  std::vector<float> log_ratios(int member) const;
  // The operations in use and the network's other outputs, on the device, by port name.
  const std::map<std::string, PlaneStack>& maps() const { return maps_; }

 private:
  class Executor;

  void BindAppearanceNetwork(const AppearanceSpec& spec);
  void EnqueueInputs();
  void EnqueueNetwork();
  void EnqueueSummaries();
  void EnqueueGain();

  MirroredBuffer<CropRequest> crops_ = ReserveMirrored<CropRequest>();
  MirroredBuffer<FaceInputs> faces_ = ReserveMirrored<FaceInputs>();
  MirroredBuffer<FaceSummary> summaries_ = ReserveMirrored<FaceSummary>();
  MirroredBuffer<float> log_ratios_{};
  Workspace work_;
  PlaneStack input_, regions_, tones_;
  float *healer_input_ = nullptr, *healer_output_ = nullptr;
  std::map<std::string, PlaneStack> outputs_, maps_;
  NetworkCall run_network_, run_healer_;
  Graph network_graph_, given_graph_, gain_graph_;
};

}  // namespace fagans::gpu
