// Each tile of the crop averages the photo over square blocks, then samples those bilinearly.
#include "image/crop.h"

#include <utility>
#include <vector>

#include "base/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/crop.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

// Blocks this share of a crop pixel wide, sampled bilinearly, blur as much as an exact area
// average.
constexpr float kBlockShare = 0.58f;
// Taller blocks skip rows: about seven per crop pixel already average noise away. A rough crop
// skips more, since reading a large photo's memory is nearly all of its cost.
constexpr int kRowsPerBlock = 4, kRoughRowsPerBlock = 2;
// Wide, because the photo is read fastest in long runs.
constexpr int kTileWidth = 256, kTileHeight = 32;

template <typename Sample, int kChannels>
Planes AverageBlocks(const Image& photo, const Box& blocks, int side, bool rough) {
  Planes sums(kChannels, blocks.height(), blocks.width());
  const int stride = sums.height() * sums.width(), columns = blocks.width() * side;
  if (side == 1) {
    for (int y = 0; y < sums.height(); ++y) {
      ReadRow<Sample, kChannels>(photo, blocks.top + y, blocks.left, columns, sums.row(0, y),
                                 stride);
    }
    return sums;
  }
  const int rows = std::min(side, rough ? kRoughRowsPerBlock : kRowsPerBlock);
  const float share = 1.f / (static_cast<float>(rows) * side);
  std::vector<float> line(std::size_t{1} * columns * kChannels + 4);
  for (int y = 0; y < sums.height(); ++y) {
    std::fill(line.begin(), line.end(), 0.f);
    for (int i = 0; i < rows; ++i) {
      const int row = (blocks.top + y) * side + (2 * i + 1) * side / (2 * rows);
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
        hn::StoreU(hn::Mul(total, hn::Set(quad, share)), quad, mean + c);
      }
      for (int c = 0; c < kChannels; ++c) out[c * stride + x] = mean[c];
    }
  }
  return sums;
}

template <typename Sample, int kChannels>
void CropTile(const Image& photo, const CropOptions& options, const Box& tile, Planes& crop) {
  const Affine& m = options.to_photo;
  const float ideal_side = std::ceil(kBlockShare * std::sqrt(std::abs(m.Determinant())));
  const int side = std::fmax(std::fmin(ideal_side, std::max(photo.width, photo.height)), 1);
  const float per_pixel = 1.f / side, centre = (side - 1) / 2.f;
  Affine to_blocks{m.xx * per_pixel, m.xy * per_pixel, (m.x0 - centre) * per_pixel,
                   m.yx * per_pixel, m.yy * per_pixel, (m.y0 - centre) * per_pixel};

  // At least two blocks each way, even for a tile that lies beyond the photo.
  const int last_column = (photo.width - 1) / side, last_row = (photo.height - 1) / side;
  Box blocks = BoxAround(to_blocks.Corners(tile));
  blocks.left = std::clamp(blocks.left, 0, last_column);
  blocks.top = std::clamp(blocks.top, 0, last_row);
  blocks.right = std::max(std::min(blocks.right, last_column + 1), blocks.left + 2);
  blocks.bottom = std::max(std::min(blocks.bottom, last_row + 1), blocks.top + 2);
  const Planes averages = AverageBlocks<Sample, kChannels>(photo, blocks, side, options.rough);
  const PlanesView grid = averages.view();
  to_blocks.x0 -= blocks.left;
  to_blocks.y0 -= blocks.top;

  constexpr int kColours = kChannels == 1 ? 1 : 3;
  for (int y = tile.top; y < tile.bottom; ++y) {
    for (int x = tile.left; x < tile.right; x += kLanes) {
      const Position pixel{Columns(x), static_cast<float>(y)};
      Real colour[kColours], scale = 1.f / kWhite<Sample>;
      Bilinear(grid, 0, Locate(grid, Apply(to_blocks, pixel)), colour);
      if (options.black_outside) {
        const Position p = Apply(m, pixel);
        const Real inset =
            Min(Min(p.x, photo.width - 1.f - p.x), Min(p.y, photo.height - 1.f - p.y));
        scale = Select(inset < -0.5f, 0.f, scale);
      }
      for (int c = 0; c < 3; ++c) {
        Store(colour[c % kColours] * scale, crop.row(options.bgr ? 2 - c : c, y) + x);
      }
    }
  }
}

}  // namespace

Planes CropKernel(const Image& photo, const CropOptions& options, int threads) {
  Planes crop(3, options.size, options.size);
  // A slanted tile reads its whole bounding box, which is least for a square.
  const Affine& m = options.to_photo;
  const bool slanted = std::abs(m.yx) > 0.1f * std::abs(m.xx);
  const int width = slanted ? kTileHeight : kTileWidth;
  const int across = (options.size + width - 1) / width;
  const int down = (options.size + kTileHeight - 1) / kTileHeight;
  WithFormat(photo, [&](auto sample, auto channels) {
    ParallelFor(across * down, threads, [&](int i) {
      const int left = i % across * width, top = i / across * kTileHeight;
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
