#include <stdexcept>

#include "render/render.h"

namespace fagans {

CudaStatus QueryCuda() {
  return {"", "", "this build has no CUDA: nvcc was not found, or not wanted"};
}

void RenderOnCuda(const RenderJob&) { throw std::runtime_error(QueryCuda().problem); }

}  // namespace fagans
