#pragma once

#include <vector>

#include "gpu/stream.h"

namespace fagans::gpu {

// A bump allocator for memory that lasts one call. CUDA's allocations are slow, so the next call
// reuses the blocks.
class Arena {
 public:
  Arena(Stream& stream, MemoryKind kind) : stream_(stream), kind_(kind) {}

  template <typename T>
  T* Allocate(std::size_t count) {
    return reinterpret_cast<T*>(AllocateBytes(count * sizeof(T)));
  }

  // A packed image of the same shape and type.
  Image AllocateLike(const Image& image) {
    return image.WithBuffer(Allocate<std::byte>(image.packed_bytes()), image.height, image.width);
  }

  // No queued work may still use the memory.
  void Reset(bool keep_blocks);

 private:
  struct Block {
    Memory memory;
    std::size_t size, used;
  };

  std::byte* AllocateBytes(std::size_t bytes);

  Stream& stream_;
  const MemoryKind kind_;
  std::vector<Block> blocks_;
};

}  // namespace fagans::gpu
