#pragma once

#include <optional>
#include <utility>

#include "gpu/transfers.h"

namespace fagans::gpu {

struct PlacedEdit {
  Edit edit;  // On the host, but perhaps for its gain.
  Strengths strengths;
  bool gain_on_device;
};

struct DeviceRenderJob {
  Image source;  // On the device.
  // On the device, it is filled here, unless it is the source itself. On the host, it holds the
  // source's pixels already, and only the faces' boxes come back.
  Image target;
  bool target_on_device;
  std::optional<Image> keep;  // On the host.
  bool bgr;
  std::vector<PlacedEdit> edits;
};

// All jobs' faces share a launch. The targets are finished when it returns.
void Render(Transfers& transfers, const std::vector<DeviceRenderJob>& jobs);

// The lowest and the highest sample of a float image on the device. NaN counts as infinite.
std::pair<float, float> Range(Transfers& transfers, const Image& image);

}  // namespace fagans::gpu
