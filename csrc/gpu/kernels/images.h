// Kernels that read and write photos. On a GPU, samples are aligned to their size.
#pragma once

#include "gpu/kernels/arithmetic.h"
#include "image/blocks.h"

namespace fagans::scalar {

// Outside the image, its edge repeats.
template <typename Sample>
FAGANS_INLINE Sample& SampleAt(const Image& image, int x, int y, int channel) {
  std::byte* pixel =
      image.at(std::clamp(x, 0, image.width - 1), std::clamp(y, 0, image.height - 1));
  return *reinterpret_cast<Sample*>(pixel + channel * image.channel_stride);
}

struct CropRequest {
  Image photo;
  CropOptions options;
};

struct CropKernel {
  const CropRequest* requests;
  PlaneStack crops;

  template <typename Sample>
  FAGANS_INLINE static void SampleCrop(const CropRequest& request, const Position& pixel,
                                       Real (&rgb)[3]) {
    const Image& photo = request.photo;
    const BlockGrid blocks = MakeBlockGrid(photo, request.options.to_photo, request.options.rough);
    const Position p = Transform(blocks.from_crop, pixel);
    const Real x = Clamp(p.x, 0, blocks.last_column), y = Clamp(p.y, 0, blocks.last_row);
    const int column = x, row = y, step = photo.channels > 1;
    Real colour[3] = {};
    for (int corner = 0; corner < 4; ++corner) {
      const int right = corner % 2, below = corner / 2, left = (column + right) * blocks.side;
      Real sum[3] = {};
      for (int i = 0; i < blocks.rows; ++i) {
        for (int at = left; at < left + blocks.side; ++at) {
          for (int c = 0; c < 3; ++c)
            sum[c] += SampleAt<Sample>(photo, at, blocks.Row(row + below, i), c * step);
        }
      }
      const Real weight =
          (right ? x - column : 1 - (x - column)) * (below ? y - row : 1 - (y - row));
      for (int c = 0; c < 3; ++c) colour[c] += sum[c] * weight / (blocks.rows * blocks.side);
    }
    CropPixelToRgb(photo, request.options, pixel, colour, kWhite<Sample>, rgb);
  }

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const CropRequest request = requests[z];
    const Position pixel{LaneIndices(x), LaneIndices(y)};
    Real rgb[3];
    // One graph serves all photos, so the depth cannot be a template parameter of the kernel.
    if (request.photo.depth == Depth::kUint8) {
      SampleCrop<std::uint8_t>(request, pixel, rgb);
    } else if (request.photo.depth == Depth::kUint16) {
      SampleCrop<std::uint16_t>(request, pixel, rgb);
    } else {
      SampleCrop<float>(request, pixel, rgb);
    }
    for (int c = 0; c < 3; ++c) crops.At(z)[c][y * crops.size + x] = rgb[c];
  }
};

struct ImageCopy {
  Image from, to;
};

template <typename Sample>
struct CopyKernel {
  const ImageCopy* copies;

  FAGANS_INLINE void operator()(int x, int y, int z) const {
    const Image from = copies[z].from, to = copies[z].to;
    if (x >= from.width || y >= from.height) return;
    for (int c = 0; c < from.channels; ++c)
      SampleAt<Sample>(to, x, y, c) = SampleAt<Sample>(from, x, y, c);
  }
};

// For each row z of a float image: its maximum, and its minimum negated. NaN counts as infinite.
struct RowRangeReduction : MaxReduction {
  Image image;
  Pair* ranges;

  FAGANS_INLINE Pair Term(int i, int z) const {
    const float value = SampleAt<float>(image, i / image.channels, z, i % image.channels);
    return value == value ? Pair{value, -value} : Pair{HUGE_VALF, HUGE_VALF};
  }
  FAGANS_INLINE void Finish(Pair range, int z) const { ranges[z] = range; }
};

// One face's box of a photo. All layers are summed, so overlapping boxes agree.
struct RenderPart {
  Image source;
  Image keep;  // Its data may be null.
  const Layer* layers;
  int layer_count;
  Box box;
  Image out;  // Of the box's size. It shares no pixel with `source`.
};

template <typename Sample, int kChannels>
struct RenderKernel {
  const RenderPart* parts;

  FAGANS_INLINE void operator()(int column, int row, int z) const {
    const RenderPart& part = parts[z];
    if (column >= part.box.width() || row >= part.box.height()) return;
    const Image source = part.source;
    const int x = part.box.left + column, y = part.box.top + row;
    const Real editable =
        part.keep.data ? 1.f - SampleAt<std::uint8_t>(part.keep, x, y, 0) / 255.f : 1.f;
    const Position pixel{LaneIndices(x), LaneIndices(y)};
    const Position offset =
        SourceOffset(part.layers, part.layer_count, pixel, editable, source.width, source.height);
    const Position step = Nearest(offset);
    const int left = x + static_cast<int>(step.x) - 1, top = y + static_cast<int>(step.y) - 1;
    const auto neighbours = [&](int channel, Real(&taps)[9]) {
      for (int i = 0; i < 9; ++i)
        taps[i] = SampleAt<Sample>(source, left + i % 3, top + i / 3, channel);
    };
    Real colour[kChannels];
    Resample(neighbours, offset, kWhite<Sample>, colour);
    Shade<Sample>(part.layers, part.layer_count, {pixel.x + offset.x, pixel.y + offset.y}, editable,
                  colour);
    const Image out = part.out;
    for (int c = 0; c < kChannels; ++c)
      SampleAt<Sample>(out, column, row, c) = static_cast<Sample>(colour[c]);
  }
};

}  // namespace fagans::scalar
