#include "gpu/stream.h"

namespace fagans::gpu {

CudaStatus QueryCuda() {
  return {"", "",
          "this build has no CUDA: install again on a machine with an NVIDIA GPU and nvcc 12 or "
          "later, or with -Ccmake.define.FAGANS_CUDA=ON"};
}

std::unique_ptr<Stream> OpenCudaStream(int) { throw Error(QueryCuda().problem); }

}  // namespace fagans::gpu
