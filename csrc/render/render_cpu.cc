// Works in tiles: find every pixel's source, convert just that window of the photo to float planes,
// then shade. So one vector loop serves every depth and stride, and cost follows the faces' area.
#include <utility>

#include "base/thread_pool.h"
#include "render/render.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "render/render_cpu.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

#ifndef FAGANS_RENDER_TILE_
#define FAGANS_RENDER_TILE_
namespace fagans {
// With its window and offsets, a tile stays within the second-level cache.
constexpr int kTileWidth = 256, kTileHeight = 16;
// Rows are multiples of this, so that converting bytes leaves no scalar tail.
constexpr int kConvertedAtOnce = 64;
}  // namespace fagans
#endif

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

#include "render/pixel.inc"

enum Trace { kOffsetX, kOffsetY, kFreedom, kTraceCount };

struct WindowNeighbours {
  PlanesView window;
  Position middle;

  HWY_INLINE void operator()(int channel, Real (&taps)[9]) const {
    int distances[9];
    for (int i = 0; i < 9; ++i) {
      distances[i] = (channel * window.height + i / 3 - 1) * window.width + i % 3 - 1;
    }
    Fetch(window, middle.x, middle.y, distances, taps);
  }

  HWY_INLINE Real Middle(int channel) const {
    Real value[1];
    Fetch(window, middle.x, middle.y, {channel * window.height * window.width}, value);
    return value[0];
  }
};

// Lanes past the tile's edge repeat its last pixel.
HWY_INLINE Position Pixels(const Box& tile, int x, int y) {
  return {Min(Columns(tile.left + x), tile.right - 1.f), static_cast<float>(tile.top + y)};
}

std::vector<Layer> LayersIn(const RenderJob& job, const Box& box) {
  std::vector<Layer> layers;
  for (const Layer& layer : job.layers) {
    if (!(layer.box & box).empty()) layers.push_back(layer);
  }
  return layers;
}

// Fills `trace`, and returns the window of the photo that the tile's samples touch.
Box TraceTile(const RenderJob& job, const Box& tile, Planes& trace) {
  const std::vector<Layer> layers = LayersIn(job, tile);
  Position lowest{1e9f, 1e9f}, highest{0.f, 0.f};
  for (int y = 0; y < tile.height(); ++y) {
    float* kept = trace.row(kFreedom, y);
    if (job.keep) ReadRow<std::uint8_t, 1>(*job.keep, tile.top + y, tile.left, kTileWidth, kept, 0);
    for (int x = 0; x < tile.width(); x += kLanes) {
      const Real freedom = job.keep ? 1.f - Load(kept + x) / 255.f : Real(1.f);
      const Position pixel = Pixels(tile, x, y);
      const Position offset = SourceOffset(layers.data(), static_cast<int>(layers.size()), pixel,
                                           freedom, job.source.width, job.source.height);
      Store(offset.x, trace.row(kOffsetX, y) + x);
      Store(offset.y, trace.row(kOffsetY, y) + x);
      Store(freedom, kept + x);
      const Position step = Nearest(offset), source{pixel.x + step.x, pixel.y + step.y};
      lowest = {Min(lowest.x, source.x), Min(lowest.y, source.y)};
      highest = {Max(highest.x, source.x), Max(highest.y, source.y)};
    }
  }
  return BoxAround({{Lowest(lowest.x), Lowest(lowest.y)}, {Highest(highest.x), Highest(highest.y)}},
                   1);
}

HWY_INLINE Position Offsets(const Planes& trace, int x, int y) {
  return {Load(trace.row(kOffsetX, y) + x), Load(trace.row(kOffsetY, y) + x)};
}

// Two short loops over a row overlap their latencies better than one long loop.
template <typename Sample, int kChannels>
void ShadeTile(const RenderJob& job, const Box& tile, const Image& out) {
  Planes trace(kTraceCount, tile.height(), kTileWidth);
  const Box box = TraceTile(job, tile, trace);
  const std::vector<Layer> layers = LayersIn(job, box);
  Planes window(kChannels, box.height(), RoundUp(box.width(), kConvertedAtOnce));
  for (int y = 0; y < box.height(); ++y) {
    ReadRow<Sample, kChannels>(job.source, box.top + y, box.left, window.width(), window.row(0, y),
                               window.height() * window.width());
  }

  alignas(64) float row[kChannels * kTileWidth];
  Real colour[kChannels];
  for (int y = 0; y < tile.height(); ++y) {
    for (int x = 0; x < tile.width(); x += kLanes) {
      const Position pixel = Pixels(tile, x, y), offset = Offsets(trace, x, y),
                     step = Nearest(offset);
      const WindowNeighbours neighbours{window.view(),
                                        {pixel.x + step.x - static_cast<float>(box.left),
                                         pixel.y + step.y - static_cast<float>(box.top)}};
      if (Any(Abs(offset.x) + Abs(offset.y) > 0.f)) {
        Resample(neighbours, offset, kWhite<Sample>, colour);
      } else {  // The neck and the corners of the box.
        for (int c = 0; c < kChannels; ++c) colour[c] = neighbours.Middle(c);
      }
      for (int c = 0; c < kChannels; ++c) Store(colour[c], row + c * kTileWidth + x);
    }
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
namespace {

// Tiles that cover every layer's box, and each pixel once.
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

}  // namespace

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
