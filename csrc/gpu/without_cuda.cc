#include "gpu/stream.h"

namespace fagans::gpu {

CudaStatus QueryCuda() {
  return {"", "", "this build has no CUDA: nvcc was not found, or not wanted"};
}

std::unique_ptr<Stream> OpenCudaStream(int) { throw Error(QueryCuda().problem); }

}  // namespace fagans::gpu
