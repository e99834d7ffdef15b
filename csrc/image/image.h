#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "base/shapes.h"

namespace fagans {

enum class Depth { kUint8, kUint16, kFloat32 };

// A non-owning view of grey, RGB or RGBA pixels, with any strides (in bytes) and any alignment.
struct Image {
  std::byte* data;
  Depth depth;
  int height, width, channels;
  std::ptrdiff_t row_stride, pixel_stride, channel_stride;

  Box box() const { return {0, 0, width, height}; }
  constexpr int sample_size() const {
    return depth == Depth::kUint8 ? 1 : depth == Depth::kUint16 ? 2 : 4;
  }
  constexpr std::byte* at(int x, int y) const { return data + y * row_stride + x * pixel_stride; }

  bool has_adjacent_channels() const { return channels == 1 || channel_stride == sample_size(); }
  bool packed() const {
    return has_adjacent_channels() && pixel_stride == channels * sample_size();
  }

  std::size_t packed_bytes() const {
    return std::size_t{1} * height * width * channels * sample_size();
  }
  bool same_shape_and_type(const Image& other) const {
    return height == other.height && width == other.width && channels == other.channels &&
           depth == other.depth;
  }

  // A packed image with this one's depth and channels, stored at `pixels`.
  Image WithBuffer(std::byte* pixels, int new_height, int new_width) const {
    const std::ptrdiff_t pixel = channels * sample_size();
    return {pixels, depth,        new_height, new_width, channels, pixel * new_width,
            pixel,  sample_size()};
  }

  Image Subimage(const Box& part) const {
    Image view = *this;
    view.data = at(part.left, part.top);
    view.height = part.height();
    view.width = part.width();
    return view;
  }
};

template <typename Sample>
inline constexpr float kWhite = std::is_same_v<Sample, float> ? 1.f
                                : sizeof(Sample) == 1         ? 255.f
                                                              : 65535.f;

// Calls visit(sample, channels) with values whose types carry the image's format.
template <typename Visitor>
void DispatchFormat(const Image& image, Visitor&& visit) {
  const auto with_sample = [&](auto sample) {
    if (image.channels == 1) return visit(sample, std::integral_constant<int, 1>());
    if (image.channels == 3) return visit(sample, std::integral_constant<int, 3>());
    return visit(sample, std::integral_constant<int, 4>());
  };
  if (image.depth == Depth::kUint8) return with_sample(std::uint8_t());
  if (image.depth == Depth::kUint16) return with_sample(std::uint16_t());
  return with_sample(float());
}

// Copies between two images of one size and format that do not overlap.
void CopyImage(const Image& from, const Image& to, int threads);

}  // namespace fagans
