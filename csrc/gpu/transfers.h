// One call's uploads and downloads, and their device and pinned memory.
#pragma once

#include "gpu/arena.h"

namespace fagans::gpu {

struct Transfers {
  Transfers(Stream& stream, int threads)
      : stream(stream),
        threads(threads),
        device(stream, MemoryKind::kDevice),
        pinned(stream, MemoryKind::kPinned) {}

  // Pin and Upload copy the host's memory before they return, so the caller may free it.
  template <typename T>
  const T* Pin(const T* values, std::size_t count) {
    return std::uninitialized_copy_n(values, count, pinned.Allocate<T>(count)) - count;
  }

  template <typename T>
  const T* Upload(const T* values, std::size_t count) {
    T* copy = device.Allocate<T>(count);
    stream.Copy(copy, Pin(values, count), count * sizeof(T));
    return copy;
  }

  PlanesView Upload(PlanesView planes) {
    planes.data = Upload(planes.data, planes.count * planes.height * planes.width);
    return planes;
  }

  Image Upload(const Image& image) {
    const Image staged = pinned.AllocateLike(image), copy = device.AllocateLike(image);
    CopyImage(image, staged, threads);
    stream.Copy(copy.data, staged.data, image.packed_bytes());
    return copy;
  }

  // The result holds the values once the stream has finished.
  template <typename T>
  T* Download(const T* values, std::size_t count) {
    T* copy = pinned.Allocate<T>(count);
    stream.Copy(copy, values, count * sizeof(T));
    return copy;
  }

  Stream& stream;
  const int threads;
  Arena device, pinned;
};

}  // namespace fagans::gpu
