// Works in tiles: find every pixel's source, convert just that window of the photo to float planes,
// then shade. So one vector loop serves every depth and stride, and cost follows the faces' area.
#include <utility>

#include "base/thread_pool.h"
#include "render/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/render_cpu.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

#include "render/pixel.inc"
#include "render/tile.inc"

template <typename Sample, int kChannels>
void ShadeTile(const RenderJob& job, const Box& tile, const Image& out) {
  Planes trace(kTraceCount, tile.height(), kTileWidth);
  const Box box = TraceTile(job, tile, trace);
  const std::vector<Layer> layers = LayersIn(job, box);
  const Planes window = ReadWindow<Sample, kChannels>(job.source, box);

  alignas(64) float row[kChannels * kTileWidth];
  for (int y = 0; y < tile.height(); ++y) {
    WarpRow<kChannels>(window, box, trace, tile, y, kWhite<Sample>, row);
    ShadeRow<Sample, kChannels>(layers, trace, tile, y, row);
    WriteRow<Sample, kChannels>(out, y, row, kTileWidth);
  }
}

}  // namespace

void RenderTile(const RenderJob& job, const Box& tile, const Image& out) {
  WithFormat(job.source, [&](auto sample, auto channels) {
    ShadeTile<decltype(sample), decltype(channels)::value>(job, tile, out);
  });
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

namespace {

constexpr int kScannedRows = 4, kScannedColumns = 4;

// A few rows of some planes, less most of the zeros at their ends.
Box PartInUse(const PlanesView& planes, int top, std::initializer_list<int> which) {
  Box part = Box{0, top, planes.width, top + kScannedRows} & Box{0, 0, planes.width, planes.height};
  const auto is_blank = [&](int left) {
    float sums[kScannedColumns] = {};  // One vector.
    for (const int plane : which) {
      for (int y = part.top; plane < planes.count && y < part.bottom; ++y) {
        const float* row = Row(planes, plane, y) + left;
        for (int x = 0; x < kScannedColumns; ++x) sums[x] += std::abs(row[x]);
      }
    }
    return std::all_of(sums, sums + kScannedColumns, [](float sum) { return sum == 0; });
  };
  while (part.width() >= kScannedColumns && is_blank(part.left)) part.left += kScannedColumns;
  while (part.width() >= kScannedColumns && is_blank(part.right - kScannedColumns))
    part.right -= kScannedColumns;
  return part;
}

// Widens the spans of the bands that those planes reach. A face fills two thirds of its box.
void Reach(const Affine& to_grid, const PlanesView& planes, std::initializer_list<int> which,
           const Box& image, std::vector<Box>& spans) {
  const Affine to_photo = to_grid.Inverse();
  for (int y = 0; y < planes.height; y += kScannedRows) {
    const Box used = PartInUse(planes, y, which);
    if (used.empty()) continue;
    // Interpolation spreads an element by one each way, and a chroma sample reaches a block.
    const Box around{used.left - 1, used.top - 1, used.right + 1, used.bottom + 1};
    const Box box = BoxAround(to_photo.Corners(around), 2) & image;
    if (box.empty()) continue;
    for (int band = box.top / kTileHeight; band * kTileHeight < box.bottom; ++band)
      spans[band] = spans[band].empty() ? box : spans[band] | box;
  }
}

}  // namespace

std::vector<Box> CoveringTiles(const RenderJob& job) {
  const Box image = job.source.box();
  const int bands = (image.bottom + kTileHeight - 1) / kTileHeight;
  std::vector<Box> spans;
  for (const Layer& layer : job.layers) {
    std::vector<Box> own(bands, Box{});
    Reach(layer.edit.to_mesh, layer.edit.mesh, {0, 1}, image, own);
    Reach(layer.edit.to_gain, layer.edit.gain,
          {kShadingGain, kDetailGain, kDetailGain + 1, kDetailGain + 2, kEyeGain, kLipGain,
           kLipGain + 1, kLipGain + 2, kPatch + 3},
          image, own);
    for (int band = 0; band < bands; ++band) {
      const Box span{own[band].left / 4 * 4, band * kTileHeight, own[band].right,
                     (band + 1) * kTileHeight};
      if (!span.empty()) spans.push_back(span & image);
    }
  }
  std::sort(spans.begin(), spans.end(), [](const Box& a, const Box& b) {
    return std::pair{a.top, a.left} < std::pair{b.top, b.left};
  });
  std::vector<Box> tiles;
  for (const Box& span : spans) {
    const int covered = !tiles.empty() && tiles.back().top == span.top ? tiles.back().right : 0;
    for (int left = std::max(span.left, covered); left < span.right; left = tiles.back().right) {
      const int width = std::min(RoundUp(span.right - left, kMaxLanes), kTileWidth);
      tiles.push_back({left, span.top, std::min(left + width, image.right), span.bottom});
    }
  }
  return tiles;
}

HWY_EXPORT(RenderTile);

void RenderOnCpu(const RenderJob& job, int threads) {
  const std::vector<Box> tiles = CoveringTiles(job);
  const int count = static_cast<int>(tiles.size());
  if (job.target.data != job.source.data) {
    return ParallelFor(count, threads, [&](int i) {
      HWY_DYNAMIC_DISPATCH(RenderTile)(job, tiles[i], job.target.Part(tiles[i]));
    });
  }
  // In place, tiles read each other's pixels, so none is written until all are done.
  const std::size_t tile_bytes =
      kTileWidth * kTileHeight * job.source.channels * job.source.sample_size();
  const std::unique_ptr<std::byte[]> waiting(new std::byte[tile_bytes * count]);
  const auto slot = [&](int i) {
    return job.source.Like(waiting.get() + tile_bytes * i, tiles[i].height(), tiles[i].width());
  };
  ParallelFor(count, threads,
              [&](int i) { HWY_DYNAMIC_DISPATCH(RenderTile)(job, tiles[i], slot(i)); });
  ParallelFor(count, threads, [&](int i) { CopyImage(slot(i), job.target.Part(tiles[i]), 1); });
}

}  // namespace fagans
#endif
