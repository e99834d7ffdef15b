// What every recorded piece of work has: buffers that never move, and networks tied to them.
#pragma once

#include <vector>

#include "gpu/stream.h"

namespace fagans::gpu {

// A network's input or output: float32 on the device, the batch first.
struct Tensor {
  std::string name;
  std::uintptr_t address;
  std::vector<int> shape;
};

// Ties the named network to tensors. `scratch` gives it device memory that lasts as long as they
// do.
using Scratch = std::function<std::uintptr_t(std::size_t)>;
using BindNetwork = std::function<NetworkCall(
    const std::string& network, const std::vector<Tensor>& tensors, const Scratch& scratch)>;

// A graph serves one size of batch, so batches are filled up to a power of two.
constexpr int GraphBatch(int count) { return count > 1 ? 2 * GraphBatch((count + 1) / 2) : 1; }

class Program {
 protected:
  Program(Stream& stream, const BindNetwork& bind, int batch)
      : stream_(stream), batch_(batch), bind_(bind) {}
  // A constructor that runs out of memory may leave work queued on these buffers.
  ~Program() {
    try {
      stream_.Wait();
    } catch (const std::exception&) {
    }
  }

  // Twin buffers. A graph's own copies carry them across, so replaying it needs no arguments.
  template <typename T>
  struct Mirrored {
    T *host, *device;
    std::size_t bytes;
  };

  // Zeros, `count` for each member of the batch.
  template <typename T>
  T* Reserve(std::size_t count = 1) {
    const std::size_t bytes = batch_ * count * sizeof(T);
    std::byte* memory = Own(bytes, Side::kDevice);
    stream_.Clear(memory, bytes);
    return reinterpret_cast<T*>(memory);
  }

  Stack ReserveStack(int count, int size = 1) {
    return {Reserve<float>(count * size * size), count, size};
  }

  template <typename T>
  Mirrored<T> Mirror(std::size_t count = 1) {
    const std::size_t bytes = batch_ * count * sizeof(T);
    return {reinterpret_cast<T*>(Own(bytes, Side::kPinned)), Reserve<T>(count), bytes};
  }

  template <typename T>
  void Upload(const Mirrored<T>& twins) {
    stream_.Copy(twins.device, twins.host, twins.bytes);
  }

  template <typename T>
  void Download(const Mirrored<T>& twins) {
    stream_.Copy(twins.host, twins.device, twins.bytes);
  }

  // `members` and then copies of the first, which fill the batch.
  template <typename T>
  void Fill(const Mirrored<T>& twins, const std::vector<T>& members) const {
    std::fill(std::copy(members.begin(), members.end(), twins.host), twins.host + batch_,
              members[0]);
  }

  Tensor AsTensor(const std::string& name, const Stack& stack) const {
    std::vector<int> shape{batch_, stack.count};
    if (stack.size > 1) shape.insert(shape.end(), 2, stack.size);
    return {name, reinterpret_cast<std::uintptr_t>(stack.data), shape};
  }

  NetworkCall Bind(const std::string& network, const std::vector<Tensor>& tensors) {
    return bind_(network, tensors, [this](std::size_t bytes) {
      return reinterpret_cast<std::uintptr_t>(Own(std::max<std::size_t>(bytes, 1), Side::kDevice));
    });
  }

  Extent Over(const Stack& stack, int planes = 1) const {
    return {stack.size, stack.size, batch_ * planes};
  }

  // TensorRT does work on a context's first call that cannot be captured, so that call is a plain
  // one. It is as good as a replay.
  void Replay(Graph& graph, const std::function<void()>& work) {
    if (graph) return graph();
    work();
    stream_.Wait();
    graph = stream_.Capture(work);
  }

  Stream& stream_;
  const int batch_;

 private:
  std::byte* Own(std::size_t bytes, Side side) {
    return owned_.emplace_back(stream_.Allocate(bytes, side)).get();
  }

  const BindNetwork& bind_;
  std::vector<Memory> owned_;
};

}  // namespace fagans::gpu
