#include <cuda_runtime.h>

#include <exception>

#include "gpu/stream.h"

namespace fagans::gpu {
namespace {

constexpr int kBlockWidth = 32, kBlockHeight = 8, kReductionThreads = 512;
constexpr int kMaxBlocksY = 65535;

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
template <typename Functor>
__global__ void __launch_bounds__(kBlockWidth* kBlockHeight)
    RunKernel(const __grid_constant__ Functor work, const Extent extent) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= extent.width) return;
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < extent.height;
       y += gridDim.y * blockDim.y)
    work(x, y, blockIdx.z);
}

// One block for each reduction. The order is fixed, so the result is the same every time.
template <typename Functor>
__global__ void __launch_bounds__(kReductionThreads)
    RunReduction(const __grid_constant__ Functor work, const int length) {
  __shared__ Pair partial[kReductionThreads];
  const int thread = threadIdx.x;
  Pair total = Functor::Identity();
#pragma unroll 4
  for (int i = thread; i < length; i += kReductionThreads)
    total = Functor::Combine(total, work.Term(i, blockIdx.x));
  partial[thread] = total;
  for (int half = kReductionThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) partial[thread] = Functor::Combine(partial[thread], partial[thread + half]);
  }
  if (thread == 0) work.Finish(partial[0], blockIdx.x);
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int device) : device_(device) {
    const auto device_guard = MakeCurrent();
    // Non-blocking: the caller's default stream must neither wait for ours nor break a capture.
    cudaStream_t stream;
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream, cudaStreamDestroy);
    cudaEvent_t event;
    Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    event_.reset(event, cudaEventDestroy);
  }

  std::shared_ptr<void> MakeCurrent() override {
    int before;
    Check(cudaGetDevice(&before));
    Check(cudaSetDevice(device_));  // It also gives a new thread its context.
    if (before == device_) return nullptr;
    return {nullptr, [before](void*) { cudaSetDevice(before); }};
  }

  std::uintptr_t handle() const override { return reinterpret_cast<std::uintptr_t>(stream_.get()); }

  Memory Allocate(std::size_t bytes, MemoryKind kind) override {
    void* memory;
    if (kind == MemoryKind::kDevice) {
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
    const int blocks_y = (extent.height + block.y - 1) / block.y;
    const dim3 grid((extent.width + block.x - 1) / block.x, std::min(blocks_y, +kMaxBlocksY),
                    extent.count);
    std::visit(
        [&](const auto& work) { RunKernel<<<grid, block, 0, stream_.get()>>>(work, extent); },
        kernel);
    Check(cudaGetLastError());
  }

  void Reduce(const Reduction& reduction, int length, int count) override {
    std::visit(
        [&](const auto& work) {
          RunReduction<<<count, kReductionThreads, 0, stream_.get()>>>(work, length);
        },
        reduction);
    Check(cudaGetLastError());
  }

  void Call(const NetworkCall& network) override { network(handle()); }

  Graph Capture(const std::function<void()>& work) override {
    // In the stricter modes, any allocation or release would invalidate the capture, including one
    // on another thread, or one by Python's garbage collector during a network's call.
    Check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed));
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    // Even an invalidated capture must be ended, or the stream stays unusable.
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

  void RecordEvent() override { Check(cudaEventRecord(event_.get(), stream_.get())); }
  void WaitForEvent() override { Check(cudaEventSynchronize(event_.get())); }
  void Wait() override { Check(cudaStreamSynchronize(stream_.get())); }

 private:
  const int device_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> event_;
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
