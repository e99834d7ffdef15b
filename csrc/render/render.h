#pragma once

#include <optional>
#include <vector>

#include "image/image.h"
#include "render/layer.h"

namespace fagans {

struct RenderJob {
  Image source;
  Image target;               // A copy of `source`, or the very same pixels.
  std::optional<Image> keep;  // 8-bit grey, of the same size: 255 where nothing may change.
  std::vector<Layer> layers;
};

// Pixels that no layer changes keep their value, bit for bit.
void RenderOnCpu(const RenderJob& job, int threads);

}  // namespace fagans
