// The base of work that is captured as CUDA graphs. It owns buffers at fixed addresses, and binds
// networks to them.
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

// Binds the named network to tensors. `scratch` allocates device memory of the same lifetime.
using Scratch = std::function<std::uintptr_t(std::size_t)>;
using BindNetwork = std::function<NetworkCall(
    const std::string& network, const std::vector<Tensor>& tensors, const Scratch& scratch)>;

// A graph serves one batch size, so batches are padded to a power of two.
constexpr int GraphBatch(int count) { return count > 1 ? 2 * GraphBatch((count + 1) / 2) : 1; }

class Program {
 protected:
  Program(Stream& stream, const BindNetwork& bind, int batch)
      : stream_(stream), batch_(batch), bind_(bind) {}
  // A derived constructor that runs out of memory may leave work queued on these buffers.
  ~Program() {
    try {
      stream_.Wait();
    } catch (const std::exception&) {
    }
  }

  // A pinned buffer and a device buffer. The copies between them are part of the graph, so a replay
  // needs no arguments.
  template <typename T>
  struct MirroredBuffer {
    T *host, *device;
    std::size_t bytes;
  };

  // Zeroed device memory: `count` elements for each member of the batch.
  template <typename T>
  T* Reserve(std::size_t count = 1) {
    const std::size_t bytes = batch_ * count * sizeof(T);
    std::byte* memory = AllocateOwned(bytes, MemoryKind::kDevice);
    stream_.Clear(memory, bytes);
    return reinterpret_cast<T*>(memory);
  }

  PlaneStack ReserveStack(int count, int size = 1) {
    return {Reserve<float>(count * size * size), count, size};
  }

  template <typename T>
  MirroredBuffer<T> ReserveMirrored(std::size_t count = 1) {
    const std::size_t bytes = batch_ * count * sizeof(T);
    return {reinterpret_cast<T*>(AllocateOwned(bytes, MemoryKind::kPinned)), Reserve<T>(count),
            bytes};
  }

  template <typename T>
  void Upload(const MirroredBuffer<T>& buffer) {
    stream_.Copy(buffer.device, buffer.host, buffer.bytes);
  }

  template <typename T>
  void Download(const MirroredBuffer<T>& buffer) {
    stream_.Copy(buffer.host, buffer.device, buffer.bytes);
  }

  // Writes `members` to the host buffer, and pads the batch with copies of the first.
  template <typename T>
  void Fill(const MirroredBuffer<T>& buffer, const std::vector<T>& members) const {
    std::fill(std::copy(members.begin(), members.end(), buffer.host), buffer.host + batch_,
              members[0]);
  }

  Tensor AsTensor(const std::string& name, const PlaneStack& stack) const {
    std::vector<int> shape{batch_, stack.count};
    if (stack.size > 1) shape.insert(shape.end(), 2, stack.size);
    return {name, reinterpret_cast<std::uintptr_t>(stack.data), shape};
  }

  NetworkCall Bind(const std::string& network, const std::vector<Tensor>& tensors) {
    return bind_(network, tensors, [this](std::size_t bytes) {
      return reinterpret_cast<std::uintptr_t>(
          AllocateOwned(std::max<std::size_t>(bytes, 1), MemoryKind::kDevice));
    });
  }

  Extent ExtentOf(const PlaneStack& stack, int planes = 1) const {
    return {stack.size, stack.size, batch_ * planes};
  }

  // The first call runs `work` directly and then captures it, since TensorRT's first call on a
  // context cannot be captured. Later calls replay the graph.
  void RunGraph(Graph& graph, const std::function<void()>& work) {
    if (graph) return graph();
    work();
    stream_.Wait();
    graph = stream_.Capture(work);
  }

  Stream& stream_;
  const int batch_;

 private:
  std::byte* AllocateOwned(std::size_t bytes, MemoryKind kind) {
    return owned_.emplace_back(stream_.Allocate(bytes, kind)).get();
  }

  const BindNetwork& bind_;
  std::vector<Memory> owned_;
};

}  // namespace fagans::gpu
