// A queue of work on a GPU, and the memory there. Only cuda_stream.cu calls CUDA.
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

using Kernel = std::variant<
    CropKernel, LightKernel, DecodeKernel, AimKernel, RegionsKernel, SettleKernel, ExposeKernel,
    HealerInputKernel, HealingKernel, BlurPass, ShrinkKernel, SpreadKernel, StageKernel<TakeLog>,
    StageKernel<CopyFeatures>, StageKernel<MixBrownless>, StageKernel<MarkKeepsakes>,
    StageKernel<FindTrueSkin>, StageKernel<WeighNear>, StageKernel<WeighClean>,
    StageKernel<UnweighClean>, StageKernel<WeighFar>, StageKernel<UnweighFar>, MovesKernel,
    LockToneKernel, CopyKernel<std::uint8_t>, CopyKernel<std::uint16_t>, CopyKernel<float>,
    RenderKernel<std::uint8_t, 1>, RenderKernel<std::uint8_t, 3>, RenderKernel<std::uint8_t, 4>,
    RenderKernel<std::uint16_t, 1>, RenderKernel<std::uint16_t, 3>, RenderKernel<std::uint16_t, 4>,
    RenderKernel<float, 1>, RenderKernel<float, 3>, RenderKernel<float, 4>>;
using Reduction = std::variant<Brightest, MeanReduction, CoveredReduction, RowRange>;

struct Extent {
  int width, height, count;
};

// CUDA's limit on Extent::count.
inline constexpr int kMaxPerLaunch = 65535;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Side { kDevice, kPinned };
using Memory = std::shared_ptr<std::byte>;

// Puts a network's work on the stream that has this handle.
using NetworkCall = std::function<void(std::uintptr_t)>;
// Puts the recorded work on the stream again.
using Graph = std::function<void()>;

// For one thread at a time. Queued work has not run until a wait says so.
class Stream {
 public:
  virtual ~Stream() = default;

  // While the result lives, this thread's current device is the stream's.
  virtual std::shared_ptr<void> Enter() = 0;
  virtual std::uintptr_t handle() const = 0;

  // Aligned to 256 bytes.
  virtual Memory Allocate(std::size_t bytes, Side side) = 0;

  virtual void Copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void Clear(void* device, std::size_t bytes) = 0;
  virtual void Launch(const Kernel& kernel, Extent extent) = 0;
  // `count` reductions of `length` terms each.
  virtual void Reduce(const Reduction& reduction, int length, int count) = 0;
  virtual void Call(const NetworkCall& network) = 0;
  // Records what `work` queues, without running it.
  virtual Graph Capture(const std::function<void()>& work) = 0;

  virtual void Mark() = 0;
  virtual void WaitForMark() = 0;
  virtual void Wait() = 0;
};

std::unique_ptr<Stream> OpenCudaStream(int device);

// Stands in for a GPU, so that everything else can be checked without one. Like a GPU, it runs
// nothing before it must, and it can run out of memory.
struct HostDevice {
  std::size_t capacity = SIZE_MAX;
  std::atomic<std::size_t> used = 0, replays = 0;
};

std::unique_ptr<Stream> OpenHostStream(std::shared_ptr<HostDevice> device);

struct CudaStatus {
  std::string version;  // Of the toolkit; empty in a build without CUDA.
  std::string device;   // The current one's name; empty if there is none to use.
  std::string problem;  // Why not.
  int index = 0;
  int capability = 0;  // Such as 90.
};

CudaStatus QueryCuda();

}  // namespace fagans::gpu
