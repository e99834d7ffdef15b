#include <cstring>
#include <deque>
#include <new>
#include <utility>

#include "gpu/stream.h"

namespace fagans::gpu {
namespace {

using Step = std::function<void()>;
constexpr std::align_val_t kAlignment{256};

class HostStream final : public Stream {
 public:
  explicit HostStream(std::shared_ptr<HostDevice> device) : device_(std::move(device)) {}

  std::shared_ptr<void> MakeCurrent() override { return nullptr; }
  std::uintptr_t handle() const override { return 0; }

  Memory Allocate(std::size_t bytes, MemoryKind) override {
    RefuseDuringCapture();
    if (device_->used + bytes > device_->capacity) throw Error("the GPU is out of memory");
    const auto release = [device = device_, bytes](std::byte* memory) {
      device->used -= bytes;
      operator delete(memory, kAlignment);
    };
    const Memory memory(static_cast<std::byte*>(operator new(bytes, kAlignment)), release);
    device_->used += bytes;
    std::memset(memory.get(), 0xff, bytes);  // NaN, so that tests catch uninitialised reads.
    return memory;
  }

  void Copy(void* to, const void* from, std::size_t bytes) override {
    Queue([=] { std::memcpy(to, from, bytes); });
  }

  void Clear(void* device, std::size_t bytes) override {
    Queue([=] { std::memset(device, 0, bytes); });
  }

  void Launch(const Kernel& kernel, Extent extent) override {
    if (std::min({extent.width, extent.height, extent.count}) < 1 || extent.count > kMaxPerLaunch)
      throw Error("a launch's extent is out of range");
    // In reverse order, so that tests catch a thread that depends on an earlier one.
    const auto run = [extent](const auto& work) {
      for (int z = extent.count; z--;) {
        for (int y = extent.height; y--;) {
          for (int x = extent.width; x--;) work(x, y, z);
        }
      }
    };
    Queue([=] { std::visit(run, kernel); });
  }

  void Reduce(const Reduction& reduction, int length, int count) override {
    const auto run = [=](const auto& work) {
      for (int z = 0; z < count; ++z) {
        Pair total = work.Identity();
        for (int i = 0; i < length; ++i) total = work.Combine(total, work.Term(i, z));
        work.Finish(total, z);
      }
    };
    Queue([=] { std::visit(run, reduction); });
  }

  void Call(const NetworkCall& network) override {
    Queue([network] { network(0); });
  }

  Graph Capture(const std::function<void()>& work) override {
    const auto steps = std::make_shared<std::vector<Step>>();
    const std::shared_ptr<void> ended(nullptr, [this](void*) { recording_ = nullptr; });
    recording_ = steps.get();
    work();
    return [this, steps] {
      ++device_->replays;
      Queue([steps] {
        for (const Step& step : *steps) step();
      });
    };
  }

  void RecordEvent() override { steps_before_event_ = queue_.size(); }
  void WaitForEvent() override { Run(steps_before_event_); }
  void Wait() override { Run(queue_.size()); }

 private:
  void Queue(Step step) {
    recording_ ? recording_->push_back(std::move(step)) : queue_.push_back(std::move(step));
  }

  void RefuseDuringCapture() const {
    if (recording_) throw Error("a capture allows neither allocating nor waiting");
  }

  // If a step throws, the rest of the queue is dropped.
  void Run(std::size_t count) {
    RefuseDuringCapture();
    std::deque<Step> steps = std::exchange(queue_, {});
    steps_before_event_ = 0;
    for (; count > 0; --count, steps.pop_front()) steps.front()();
    queue_ = std::move(steps);
  }

  const std::shared_ptr<HostDevice> device_;
  std::deque<Step> queue_;
  std::size_t steps_before_event_ = 0;
  std::vector<Step>* recording_ = nullptr;
};

}  // namespace

std::unique_ptr<Stream> OpenHostStream(std::shared_ptr<HostDevice> device) {
  return std::make_unique<HostStream>(std::move(device));
}

}  // namespace fagans::gpu
