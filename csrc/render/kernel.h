// What one CUDA thread does, and the host code round a launch that needs no CUDA itself.
#pragma once

#include <memory>

#include "render/render.h"
#include "simd/scalar.h"

namespace fagans::scalar {

#include "simd/interpolate.inc"

#include "render/pixel.inc"

// Images are packed and aligned. `target` starts as a copy of `source`.
struct KernelArguments {
  const void* source;
  void* target;
  const std::uint8_t* keep;  // May be null.
  int width, height;
  const Layer* layers;
  int layer_count;
};

template <typename Sample, int kChannels>
struct ImageNeighbours {
  const KernelArguments& arguments;
  int x, y;

  FAGANS_INLINE static int Within(int index, int size) {
    return index < 0 ? 0 : index < size ? index : size - 1;
  }

  FAGANS_INLINE void operator()(int channel, Real (&taps)[9]) const {
    for (int i = 0; i < 9; ++i) {
      const std::ptrdiff_t row = Within(y + i / 3 - 1, arguments.height);
      const std::ptrdiff_t pixel = row * arguments.width + Within(x + i % 3 - 1, arguments.width);
      taps[i] = static_cast<const Sample*>(arguments.source)[pixel * kChannels + channel];
    }
  }
};

// Sums all layers, so a pixel in two faces' boxes gets the same value from either launch.
template <typename Sample, int kChannels>
FAGANS_INLINE void RenderPixel(const KernelArguments& arguments, int x, int y) {
  const std::ptrdiff_t index = static_cast<std::ptrdiff_t>(y) * arguments.width + x;
  const Real freedom = arguments.keep ? 1.f - arguments.keep[index] / 255.f : 1.f;
  const Position pixel{static_cast<float>(x), static_cast<float>(y)};
  const Position offset = SourceOffset(arguments.layers, arguments.layer_count, pixel, freedom,
                                       arguments.width, arguments.height);
  const Position step = Nearest(offset);
  const ImageNeighbours<Sample, kChannels> neighbours{arguments, x + static_cast<int>(step.x),
                                                      y + static_cast<int>(step.y)};
  Real colour[kChannels];
  Resample(neighbours, offset, kWhite<Sample>, colour);
  Shade<Sample>(arguments.layers, arguments.layer_count, {pixel.x + offset.x, pixel.y + offset.y},
                freedom, colour);
  for (int c = 0; c < kChannels; ++c) {
    static_cast<Sample*>(arguments.target)[index * kChannels + c] = static_cast<Sample>(colour[c]);
  }
}

// A packed copy of an image.
struct PackedImage {
  explicit PackedImage(const Image& original)
      : bytes(std::size_t{1} * original.height * original.width * original.channels *
              original.sample_size()),
        storage(new std::byte[bytes]),
        image(original.Like(storage.get(), original.height, original.width)) {
    CopyImage(original, image, 1);
  }

  std::size_t bytes;
  std::unique_ptr<std::byte[]> storage;
  Image image;
};

}  // namespace fagans::scalar
