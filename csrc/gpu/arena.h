#pragma once

#include <vector>

#include "gpu/stream.h"

namespace fagans::gpu {

// Memory that lasts for one call. Allocating on a GPU takes longer than a whole retouch, so the
// next call gets the same blocks again.
class Arena {
 public:
  Arena(Stream& stream, Side side) : stream_(stream), side_(side) {}

  template <typename T>
  T* Take(std::size_t count) {
    return reinterpret_cast<T*>(TakeBytes(count * sizeof(T)));
  }

  // A packed image of that kind and size.
  Image TakeLike(const Image& image) {
    return image.Like(Take<std::byte>(image.packed_bytes()), image.height, image.width);
  }

  // Nothing queued may still use what was taken.
  void Reset(bool keep_blocks);

 private:
  struct Block {
    Memory memory;
    std::size_t size, used;
  };

  std::byte* TakeBytes(std::size_t bytes);

  Stream& stream_;
  const Side side_;
  std::vector<Block> blocks_;
};

}  // namespace fagans::gpu
