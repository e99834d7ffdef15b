// A batch of faces, from the photo to the gain, as three graphs: see, decide, and work out the
// gain.
#pragma once

#include <map>

#include "gpu/program.h"

namespace fagans::gpu {

// One of a network's outputs, for one face. A vector has the size 1.
struct Port {
  int count, size;
};

struct AppearanceSpec {
  std::string network;  // Empty in a model that has none.
  int region_count;     // How many of the regions it takes.
  std::map<std::string, Port> outputs;
  std::string healer;
};

// As GainRequest has them, in pinned memory.
struct GivenMoves {
  const float *amounts, *dials, *masks;
};

class AppearanceProgram : Program {
 public:
  AppearanceProgram(Stream& stream, const BindNetwork& bind, int batch, const AppearanceSpec& spec,
                    int crop_size, bool heal);

  // With moves given for every face, the network does not run. It marks the stream when the
  // verdicts are on the host, and goes on with the gain while the host fits the warps.
  void Start(const std::vector<CropRequest>& crops, const std::vector<FaceRequest>& faces,
             const std::vector<GivenMoves>& given);

  int batch() const { return batch_; }
  bool has_masks() const { return work_.masks.data; }
  bool has_gain() const { return work_.amounts.data; }
  const Verdict& verdict(int member) const { return verdicts_.host[member]; }
  std::vector<float> log_ratios(int member) const;
  // The moves in use, and the network's other outputs, on the device.
  const std::map<std::string, Stack>& maps() const { return maps_; }

 private:
  class Team;

  void BindPlanner(const AppearanceSpec& spec);
  void See();
  void Decide();
  void Judge();
  void ComputeGain();

  Mirrored<CropRequest> crops_ = Mirror<CropRequest>();
  Mirrored<FaceRequest> faces_ = Mirror<FaceRequest>();
  Mirrored<Verdict> verdicts_ = Mirror<Verdict>();
  Mirrored<float> log_ratios_{};
  Work work_;
  Stack input_, regions_, tones_;
  float *healer_input_ = nullptr, *healer_output_ = nullptr;
  std::map<std::string, Stack> outputs_, maps_;
  NetworkCall plan_, heal_;
  Graph decided_, given_, gain_;
};

}  // namespace fagans::gpu
