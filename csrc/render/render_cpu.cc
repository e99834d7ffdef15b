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

// Two short loops over a row overlap their latencies better than one long loop.
template <typename Sample, int kChannels>
void ShadeTile(const RenderJob& job, const Box& tile, const Image& out) {
  Planes trace(kTraceCount, tile.height(), kTileWidth);
  const Box box = TraceTile(job, tile, trace);
  const std::vector<Layer> layers = LayersIn(job, box);
  const Planes window = ReadWindow<Sample, kChannels>(job.source, box);

  alignas(64) float row[kChannels * kTileWidth];
  Real colour[kChannels];
  for (int y = 0; y < tile.height(); ++y) {
    WarpRow<kChannels>(window, box, trace, tile, y, kWhite<Sample>, row);
    for (int x = 0; x < tile.width(); x += kLanes) {
      const Position pixel = Pixels(tile, x, y), offset = Offsets(trace, x, y);
      for (int c = 0; c < kChannels; ++c) colour[c] = Load(row + c * kTileWidth + x);
      Shade<Sample>(layers.data(), static_cast<int>(layers.size()),
                    {pixel.x + offset.x, pixel.y + offset.y}, Load(trace.row(kFreedom, y) + x),
                    colour);
      for (int c = 0; c < kChannels; ++c) Store(colour[c], row + c * kTileWidth + x);
    }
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

std::vector<Box> CoveringTiles(const RenderJob& job) {
  std::vector<Box> tiles, spans;
  for (int top = 0; top < job.source.height; top += kTileHeight) {
    const Box band = Box{0, top, job.source.width, top + kTileHeight} & job.source.box();
    spans.clear();
    for (const Layer& layer : job.layers) {
      if (const Box span = layer.box & band; !span.empty()) spans.push_back(span);
    }
    std::sort(spans.begin(), spans.end(),
              [](const Box& a, const Box& b) { return a.left < b.left; });
    int covered = 0;
    for (const Box& span : spans) {
      for (int left = std::max(span.left, covered); left < span.right; left = covered) {
        const int width = std::min(RoundUp(span.right - left, kConvertedAtOnce), kTileWidth);
        covered = std::min(left + width, band.right);
        tiles.push_back({left, band.top, covered, band.bottom});
      }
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
