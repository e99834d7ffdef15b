#include "image/crop.h"

#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "image/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/crop.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

#include "image/crop.inc"

// Wide, because the photo is read fastest in long runs.
constexpr int kTileWidth = 256, kTileHeight = 32;

template <typename Sample, int kChannels>
Planes AverageBlocks(const Image& photo, const BlockGrid& layout, const Box& blocks) {
  const int side = layout.side, rows = layout.rows;
  Planes sums(kChannels, blocks.height(), blocks.width());
  const int stride = sums.height() * sums.width(), columns = blocks.width() * side;
  if (side == 1) {
    for (int y = 0; y < sums.height(); ++y) {
      ReadRow<Sample, kChannels>(photo, blocks.top + y, blocks.left, columns, sums.row(0, y),
                                 stride);
    }
    return sums;
  }
  const float scale = 1.f / (static_cast<float>(rows) * side);
  std::vector<float> line(std::size_t{1} * columns * kChannels + 4);
  for (int y = 0; y < sums.height(); ++y) {
    std::fill(line.begin(), line.end(), 0.f);
    for (int i = 0; i < rows; ++i) {
      const int row = layout.Row(blocks.top + y, i);
      AddRow<Sample, kChannels>(photo, row, blocks.left * side, columns, line.data());
    }
    const float* pixel = line.data();
    float* out = sums.row(0, y);
    // All channels of a pixel in one vector, where the instruction set has one.
    constexpr hn::CappedTag<float, 4> quad;
    constexpr int kStep = hn::MaxLanes(quad);
    for (int x = 0; x < blocks.width(); ++x, pixel += side * kChannels) {
      float mean[4];
      for (int c = 0; c < kChannels; c += kStep) {
        auto total = hn::LoadU(quad, pixel + c);
        for (int i = 1; i < side; ++i)
          total = hn::Add(total, hn::LoadU(quad, pixel + i * kChannels + c));
        hn::StoreU(hn::Mul(total, hn::Set(quad, scale)), quad, mean + c);
      }
      for (int c = 0; c < kChannels; ++c) out[c * stride + x] = mean[c];
    }
  }
  return sums;
}

template <typename Sample, int kChannels>
void CropTile(const Image& photo, const CropOptions& options, const Box& tile, Planes& crop) {
  const BlockGrid layout = MakeBlockGrid(photo, options.to_photo, options.rough);
  Affine to_blocks = layout.from_crop;

  // At least two blocks each way, even for a tile that lies outside the photo.
  const int last_column = layout.last_column, last_row = layout.last_row;
  Box blocks = BoundingBox(to_blocks.Corners(tile));
  blocks.left = std::clamp(blocks.left, 0, std::max(last_column - 1, 0));
  blocks.top = std::clamp(blocks.top, 0, std::max(last_row - 1, 0));
  blocks.right = std::max(std::min(blocks.right, last_column + 1), blocks.left + 2);
  blocks.bottom = std::max(std::min(blocks.bottom, last_row + 1), blocks.top + 2);
  const Planes averages = AverageBlocks<Sample, kChannels>(photo, layout, blocks);
  const PlanesView grid = averages.view();
  to_blocks.x0 -= blocks.left;
  to_blocks.y0 -= blocks.top;

  constexpr int kColours = kChannels == 1 ? 1 : 3;
  for (int y = tile.top; y < tile.bottom; ++y) {
    for (int x = tile.left; x < tile.right; x += kLanes) {
      const Position pixel{LaneIndices(x), static_cast<float>(y)};
      Real colour[kColours], rgb[3];
      Bilinear(grid, 0, LocateCell(grid, Transform(to_blocks, pixel)), colour);
      CropPixelToRgb(photo, options, pixel, colour, kWhite<Sample>, rgb);
      for (int c = 0; c < 3; ++c) Store(rgb[c], crop.row(c, y) + x);
    }
  }
}

}  // namespace

Planes CropKernel(const Image& photo, const CropOptions& options, int threads) {
  Planes crop(3, options.size, options.size);
  // A rotated tile reads its whole bounding box, and a square tile wastes the least.
  const Affine& m = options.to_photo;
  const bool rotated = std::abs(m.yx) > 0.1f * std::abs(m.xx);
  const int width = rotated ? kTileHeight : kTileWidth;
  const int tiles_x = (options.size + width - 1) / width;
  const int tiles_y = (options.size + kTileHeight - 1) / kTileHeight;
  DispatchFormat(photo, [&](auto sample, auto channels) {
    ParallelFor(tiles_x * tiles_y, threads, [&](int i) {
      const int left = i % tiles_x * width, top = i / tiles_x * kTileHeight;
      const Box tile =
          Box{left, top, left + width, top + kTileHeight} & Box{0, 0, options.size, options.size};
      CropTile<decltype(sample), decltype(channels)::value>(photo, options, tile, crop);
    });
  });
  return crop;
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(CropKernel);

Planes Crop(const Image& photo, const CropOptions& options, int threads) {
  return HWY_DYNAMIC_DISPATCH(CropKernel)(photo, options, threads);
}

}  // namespace fagans
#endif
