// The interface to a GPU: its memory, and a queue of work. Only cuda_stream.cu calls CUDA.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>

#include "gpu/kernels/appearance.h"
#include "gpu/kernels/faces.h"
#include "gpu/kernels/filters.h"

namespace fagans::gpu {

using namespace scalar;

using Kernel =
    std::variant<CropKernel, LightingKernel, DecodeKernel, LandmarkCropKernel, RegionsKernel,
                 InitScalarsKernel, ExposeKernel, HealerInputKernel, HealingKernel, BlurPass,
                 DownsampleKernel, MaxPoolKernel, StageKernel<TakeLog>, StageKernel<CopyFeatures>,
                 StageKernel<MixMoleChannel>, StageKernel<ScoreMoles>, StageKernel<RefineSkinMask>,
                 StageKernel<WeightLocal>, StageKernel<WeightClean>, StageKernel<NormaliseClean>,
                 StageKernel<WeightWide>, StageKernel<NormaliseWide>, OperationsKernel,
                 PreserveToneKernel, CopyKernel<std::uint8_t>, CopyKernel<std::uint16_t>,
                 CopyKernel<float>, RenderKernel<std::uint8_t, 1>, RenderKernel<std::uint8_t, 3>,
                 RenderKernel<std::uint8_t, 4>, RenderKernel<std::uint16_t, 1>,
                 RenderKernel<std::uint16_t, 3>, RenderKernel<std::uint16_t, 4>,
                 RenderKernel<float, 1>, RenderKernel<float, 3>, RenderKernel<float, 4>>;
using Reduction = std::variant<PeakReduction, MeanReduction, CoveredReduction, RowRangeReduction>;

struct Extent {
  int width, height, count;
};

// CUDA's limit on Extent::count.
inline constexpr int kMaxPerLaunch = 65535;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class MemoryKind { kDevice, kPinned };
using Memory = std::shared_ptr<std::byte>;

// Enqueues a network on the CUDA stream with this handle.
using NetworkCall = std::function<void(std::uintptr_t)>;
// Enqueues the captured work again.
using Graph = std::function<void()>;

// For one thread at a time. Queued work is only known to be done after a wait.
class Stream {
 public:
  virtual ~Stream() = default;

  // Makes the stream's device this thread's current one, until the result is destroyed.
  virtual std::shared_ptr<void> MakeCurrent() = 0;
  virtual std::uintptr_t handle() const = 0;

  // Aligned to 256 bytes.
  virtual Memory Allocate(std::size_t bytes, MemoryKind kind) = 0;

  virtual void Copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void Clear(void* device, std::size_t bytes) = 0;
  virtual void Launch(const Kernel& kernel, Extent extent) = 0;
  // `count` reductions of `length` terms each.
  virtual void Reduce(const Reduction& reduction, int length, int count) = 0;
  virtual void Call(const NetworkCall& network) = 0;
  // Records what `work` queues, without running it.
  virtual Graph Capture(const std::function<void()>& work) = 0;

  virtual void RecordEvent() = 0;
  virtual void WaitForEvent() = 0;
  virtual void Wait() = 0;
};

std::unique_ptr<Stream> OpenCudaStream(int device);

// Simulates a GPU on the host, so that everything but cuda_stream.cu can be tested without one. It
// defers all work until a wait, and it can run out of memory.
struct HostDevice {
  std::size_t capacity = SIZE_MAX;
  std::atomic<std::size_t> used = 0, replays = 0;
};

std::unique_ptr<Stream> OpenHostStream(std::shared_ptr<HostDevice> device);

struct CudaStatus {
  std::string version;  // Of the toolkit; empty in a build without CUDA.
  std::string device;   // The current device's name; empty if none can be used.
  std::string problem;  // Why none can be used.
  int index = 0;
  int capability = 0;  // Such as 90.
};

CudaStatus QueryCuda();

}  // namespace fagans::gpu
