// Converts rows between an image's own format and floats, 0 to kWhite. The packed cases are plain
// loops with constant strides, which the compiler vectorises for each instruction set.

template <typename Sample>
HWY_INLINE float ReadSample(const std::byte* from) {
  Sample sample;
  std::memcpy(&sample, from, sizeof(Sample));
  return sample;
}

// Calls visit(pixel, channel, value) for the columns [left, left + count) of a row. Outside the
// image its edge repeats.
template <typename Sample, int kChannels, typename Visitor>
HWY_INLINE void VisitRow(const Image& image, int y, int left, int count, Visitor visit) {
  const std::byte* row = image.at(0, std::clamp(y, 0, image.height - 1));
  const int first = image.has_adjacent_channels() ? std::clamp(-left, 0, count) : count;
  const int last = std::clamp(image.width - left, first, count);
  // The rows of a rotated or mirrored photo are packed first, one chunk at a time.
  constexpr int kChunk = 256, kPixel = kChannels * sizeof(Sample);
  std::byte chunk[kChunk * kPixel];
  for (int start = first, size; start < last; start += size) {
    const std::byte* pixels = row + (left + start) * image.pixel_stride;
    size = last - start;
    if (!image.packed()) {
      size = std::min(size, kChunk);
      const auto pack = [&](std::ptrdiff_t stride) HWY_ATTR {
        for (int i = 0; i < size; ++i) std::memcpy(chunk + i * kPixel, pixels + i * stride, kPixel);
      };
      // NV12's two chroma planes are interleaved.
      kChannels == 1 && image.pixel_stride == 2 * kPixel ? pack(2 * kPixel)
                                                         : pack(image.pixel_stride);
      pixels = chunk;
    }
    const std::byte* HWY_RESTRICT packed = pixels;
    for (std::ptrdiff_t i = 0; i < size; ++i) {
      for (int c = 0; c < kChannels; ++c) {
        visit(start + i, c, ReadSample<Sample>(packed + (i * kChannels + c) * sizeof(Sample)));
      }
    }
  }
  for (const auto& [from, to] : {std::pair{0, first}, std::pair{last, count}}) {
    for (int i = from; i < to; ++i) {
      const std::byte* pixel = row + std::clamp(left + i, 0, image.width - 1) * image.pixel_stride;
      for (int c = 0; c < kChannels; ++c) {
        visit(i, c, ReadSample<Sample>(pixel + c * image.channel_stride));
      }
    }
  }
}

// Adds a row to `sums`, whose channels are interleaved.
template <typename Sample, int kChannels>
HWY_NOINLINE void AddRow(const Image image, int y, int left, int count, float* HWY_RESTRICT sums) {
  VisitRow<Sample, kChannels>(image, y, left, count,
                              [=](std::ptrdiff_t i, int c, float value)
                                  HWY_ATTR { sums[i * kChannels + c] += value; });
}

// Reads a row into one plane per channel, the planes being `stride` apart.
template <typename Sample, int kChannels>
HWY_NOINLINE void ReadRow(const Image image, int y, int left, int count, float* HWY_RESTRICT planes,
                          std::ptrdiff_t stride) {
  VisitRow<Sample, kChannels>(image, y, left, count,
                              [=](std::ptrdiff_t i, int c, float value)
                                  HWY_ATTR { planes[c * stride + i] = value; });
}

// Writes a whole row of `image`. The values must be in range, and rounded for integer samples.
template <typename Sample, int kChannels>
HWY_NOINLINE void WriteRow(const Image image, int y, const float* HWY_RESTRICT planes,
                           std::ptrdiff_t stride) {
  std::byte* HWY_RESTRICT row = image.at(0, y);
  const auto write = [=](std::ptrdiff_t pixel_stride, std::ptrdiff_t channel_stride) HWY_ATTR {
    for (std::ptrdiff_t i = 0; i < image.width; ++i) {
      for (int c = 0; c < kChannels; ++c) {
        const auto sample = static_cast<Sample>(planes[c * stride + i]);
        std::memcpy(row + i * pixel_stride + c * channel_stride, &sample, sizeof(Sample));
      }
    }
  };
  if (image.packed()) return write(kChannels * sizeof(Sample), sizeof(Sample));
  write(image.pixel_stride, image.channel_stride);
}
