#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <stdexcept>

namespace fagans {

// The most floats in a SIMD vector, on any instruction set.
inline constexpr int kMaxLanes = 16;

// Float images of one size, stored one after another without gaps.
struct PlanesView {
  const float* data;
  int count, height, width;
  int padding = 0;  // Readable floats past the last plane.
};

// The minimum width and height of planes without padding, so that a vector fits within one plane.
inline constexpr int kMinPlaneSize = 5;

// Owns uninitialised planes, padded so that a whole vector can be loaded at any element.
class Planes {
 public:
  Planes(int count, int height, int width) : count_(count), height_(height), width_(width) {
    if (static_cast<double>(count) * height * width > std::numeric_limits<int>::max() - kMaxLanes) {
      throw std::length_error("the working image is too large");
    }
    // Aligned by hand: glibc's aligned allocations fragment the heap over many faces.
    std::size_t space = (size() + std::size_t{2} * kMaxLanes) * sizeof(float);
    storage_.reset(new float[space / sizeof(float)]);
    void* start = storage_.get();
    data_ = static_cast<float*>(std::align(kMaxLanes * sizeof(float), sizeof(float), start, space));
  }

  int count() const { return count_; }
  int height() const { return height_; }
  int width() const { return width_; }
  int size() const { return count_ * height_ * width_; }

  float* row(int plane, int y) { return data_ + (plane * height_ + y) * width_; }
  const float* row(int plane, int y) const { return data_ + (plane * height_ + y) * width_; }
  PlanesView view() const { return {data_, count_, height_, width_, kMaxLanes}; }

 private:
  int count_, height_, width_;
  std::unique_ptr<float[]> storage_;
  float* data_;
};

inline const float* Row(const PlanesView& planes, int plane, int y) {
  return planes.data + (static_cast<std::ptrdiff_t>(plane) * planes.height + y) * planes.width;
}

}  // namespace fagans
