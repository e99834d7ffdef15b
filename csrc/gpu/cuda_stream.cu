#include <cuda_runtime.h>

#include <exception>

#include "gpu/stream.h"

namespace fagans::gpu {
namespace {

constexpr int kBlockWidth = 32, kBlockHeight = 8, kReducers = 512;
constexpr int kMaxBlocksDown = 65535;

void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this error again.
  if (status == cudaErrorMemoryAllocation) throw Error("the GPU is out of memory");
  if (status == cudaErrorInitializationError) {
    throw Error(
        "CUDA cannot start, as happens in a forked child of a process that has used it: "
        "start workers with the method 'spawn'");
  }
  throw Error(std::string("CUDA: ") + cudaGetErrorString(status));
}

// __grid_constant__ lets a kernel index its own members without a copy for each thread.
template <typename Work>
__global__ void __launch_bounds__(kBlockWidth* kBlockHeight)
    RunKernel(const __grid_constant__ Work work, const Extent extent) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= extent.width) return;
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < extent.height;
       y += gridDim.y * blockDim.y)
    work(x, y, blockIdx.z);
}

// One block for each reduction. The order is fixed, so the result is the same every time.
template <typename Work>
__global__ void __launch_bounds__(kReducers)
    RunReduction(const __grid_constant__ Work work, const int length) {
  __shared__ Pair partial[kReducers];
  const int own = threadIdx.x;
  Pair joined = Work::Nothing();
#pragma unroll 4
  for (int i = own; i < length; i += kReducers)
    joined = Work::Join(joined, work.Term(i, blockIdx.x));
  partial[own] = joined;
  for (int half = kReducers / 2; half > 0; half /= 2) {
    __syncthreads();
    if (own < half) partial[own] = Work::Join(partial[own], partial[own + half]);
  }
  if (own == 0) work.Finish(partial[0], blockIdx.x);
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int device) : device_(device) {
    const auto entered = Enter();
    // Work on the caller's default stream must neither wait for ours nor break a capture.
    cudaStream_t stream;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream, cudaStreamDestroy);
    cudaEvent_t mark;
    Check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
    mark_.reset(mark, cudaEventDestroy);
  }

  std::shared_ptr<void> Enter() override {
    int before;
    Check(cudaGetDevice(&before));
    Check(cudaSetDevice(device_));  // It also gives a new thread its context.
    if (before == device_) return nullptr;
    return {nullptr, [before](void*) { cudaSetDevice(before); }};
  }

  std::uintptr_t handle() const override { return reinterpret_cast<std::uintptr_t>(stream_.get()); }

  Memory Allocate(std::size_t bytes, Side side) override {
    void* memory;
    if (side == Side::kDevice) {
      Check(cudaMalloc(&memory, bytes));
      return {static_cast<std::byte*>(memory), cudaFree};
    }
    Check(cudaMallocHost(&memory, bytes));
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }

  void Copy(void* to, const void* from, std::size_t bytes) override {
    Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  }

  void Clear(void* device, std::size_t bytes) override {
    Check(cudaMemsetAsync(device, 0, bytes, stream_.get()));
  }

  void Launch(const Kernel& kernel, Extent extent) override {
    const dim3 block(std::min(extent.width, +kBlockWidth), std::min(extent.height, +kBlockHeight));
    const int down = (extent.height + block.y - 1) / block.y;
    const dim3 grid((extent.width + block.x - 1) / block.x, std::min(down, +kMaxBlocksDown),
                    extent.count);
    std::visit(
        [&](const auto& work) { RunKernel<<<grid, block, 0, stream_.get()>>>(work, extent); },
        kernel);
    Check(cudaGetLastError());
  }

  void Reduce(const Reduction& reduction, int length, int count) override {
    std::visit(
        [&](const auto& work) {
          RunReduction<<<count, kReducers, 0, stream_.get()>>>(work, length);
        },
        reduction);
    Check(cudaGetLastError());
  }

  void Call(const NetworkCall& network) override { network(handle()); }

  Graph Capture(const std::function<void()>& work) override {
    // In the stricter modes, any allocation or release meanwhile would spoil the capture: one on
    // another thread, or one by Python's collector while a network is called.
    Check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed));
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    // Even a spoiled capture must be ended, or the stream stays unusable.
    cudaGraph_t graph = nullptr;
    const cudaError_t ended = cudaStreamEndCapture(stream_.get(), &graph);
    const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owner(graph, cudaGraphDestroy);
    if (failure) {
      cudaGetLastError();
      std::rethrow_exception(failure);
    }
    Check(ended);
    cudaGraphExec_t executable;
    Check(cudaGraphInstantiate(&executable, graph, 0));
    const std::shared_ptr<CUgraphExec_st> kept(executable, cudaGraphExecDestroy);
    return [kept, stream = stream_] { Check(cudaGraphLaunch(kept.get(), stream.get())); };
  }

  void Mark() override { Check(cudaEventRecord(mark_.get(), stream_.get())); }
  void WaitForMark() override { Check(cudaEventSynchronize(mark_.get())); }
  void Wait() override { Check(cudaStreamSynchronize(stream_.get())); }

 private:
  const int device_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> mark_;
};

}  // namespace

std::unique_ptr<Stream> OpenCudaStream(int device) { return std::make_unique<CudaStream>(device); }

CudaStatus QueryCuda() {
  const std::string version =
      std::to_string(CUDART_VERSION / 1000) + "." + std::to_string(CUDART_VERSION % 1000 / 10);
  int driver = 0, device = 0;
  cudaDeviceProp properties;
  try {
    Check(cudaDriverGetVersion(&driver));
    if (driver == 0) return {version, "", "no NVIDIA driver is installed"};
    Check(cudaGetDevice(&device));
    Check(cudaGetDeviceProperties(&properties, device));
  } catch (const Error& error) {
    return {version, "", error.what()};
  }
  return {version, properties.name, "", device, 10 * properties.major + properties.minor};
}

}  // namespace fagans::gpu
