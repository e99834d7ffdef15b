#pragma once

#include <optional>
#include <string>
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
void RenderOnCuda(const RenderJob& job);

// The CUDA kernel's per-pixel function in a plain loop, so that it can be checked without a GPU.
void RenderAsKernel(const RenderJob& job);

struct CudaStatus {
  std::string version;  // Of the toolkit; empty in a build without CUDA.
  std::string device;   // Empty if there is none to use.
  std::string problem;  // Why not.
};

CudaStatus QueryCuda();

}  // namespace fagans
