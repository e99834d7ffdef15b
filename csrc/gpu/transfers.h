// What one call moves to the GPU and back, and the memory that it needs on both sides.
#pragma once

#include "gpu/arena.h"

namespace fagans::gpu {

struct Transfers {
  Transfers(Stream& stream, int threads)
      : stream(stream),
        threads(threads),
        device(stream, Side::kDevice),
        pinned(stream, Side::kPinned) {}

  // Each of these has read the host's memory when it returns.
  template <typename T>
  const T* Pin(const T* values, std::size_t count) {
    return std::uninitialized_copy_n(values, count, pinned.Take<T>(count)) - count;
  }

  template <typename T>
  const T* Upload(const T* values, std::size_t count) {
    T* copy = device.Take<T>(count);
    stream.Copy(copy, Pin(values, count), count * sizeof(T));
    return copy;
  }

  PlanesView Upload(PlanesView planes) {
    planes.data = Upload(planes.data, planes.count * planes.height * planes.width);
    return planes;
  }

  Image Upload(const Image& image) {
    const Image staged = pinned.TakeLike(image), copy = device.TakeLike(image);
    CopyImage(image, staged, threads);
    stream.Copy(copy.data, staged.data, image.packed_bytes());
    return copy;
  }

  // The result holds the values once the stream has finished.
  template <typename T>
  T* Download(const T* values, std::size_t count) {
    T* copy = pinned.Take<T>(count);
    stream.Copy(copy, values, count * sizeof(T));
    return copy;
  }

  Stream& stream;
  const int threads;
  Arena device, pinned;
};

}  // namespace fagans::gpu
