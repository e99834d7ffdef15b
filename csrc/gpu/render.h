#pragma once

#include <optional>
#include <utility>

#include "gpu/transfers.h"

namespace fagans::gpu {

struct DeviceLayer {
  Edit edit;  // On the host, except that its gain may be on the device.
  Factors factors;
  bool gain_on_device;
};

struct RenderRequest {
  Image source;  // On the device.
  // A target on the device is written in full, unless it is the source itself. A target on the host
  // must already hold the source's pixels, since only the faces' boxes are downloaded.
  Image target;
  bool target_on_device;
  std::optional<Image> keep;  // On the host.
  bool bgr;
  std::vector<DeviceLayer> layers;
};

// Renders the faces of all requests in shared launches, and waits until the targets are written.
void Render(Transfers& transfers, const std::vector<RenderRequest>& requests);

// The minimum and maximum sample of a float image on the device. NaN counts as infinite.
std::pair<float, float> Range(Transfers& transfers, const Image& image);

}  // namespace fagans::gpu
