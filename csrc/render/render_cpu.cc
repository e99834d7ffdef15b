// The CPU renderer. For each tile it finds every pixel's source, converts only that window of the
// photo to float planes, then warps and shades. So one vector loop serves every depth and stride,
// and the cost is proportional to the faces' area.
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
  Planes field(kFieldCount, tile.height(), kTileWidth);
  const Box box = ComputeOffsetField(job, tile, field);
  const std::vector<Layer> layers = LayersIn(job, box);
  const Planes window = ReadWindow<Sample, kChannels>(job.source, box);

  alignas(64) float row[kChannels * kTileWidth];
  for (int y = 0; y < tile.height(); ++y) {
    WarpRow<kChannels>(window, box, field, tile, y, kWhite<Sample>, row);
    ShadeRow<Sample, kChannels>(layers, field, tile, y, row);
    WriteRow<Sample, kChannels>(out, y, row, kTileWidth);
  }
}

}  // namespace

void RenderTile(const RenderJob& job, const Box& tile, const Image& out) {
  DispatchFormat(job.source, [&](auto sample, auto channels) {
    ShadeTile<decltype(sample), decltype(channels)::value>(job, tile, out);
  });
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

namespace {

constexpr int kScannedRows = 4, kScannedColumns = 4;

// kScannedRows rows of the planes `which`, with most of the zero columns at both ends trimmed.
Box NonzeroPart(const PlanesView& planes, int top, std::initializer_list<int> which) {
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

// Extends each tile row's span to cover the planes' nonzero parts. That saves work, since a face
// fills only two thirds of its bounding box.
void ExtendSpans(const Affine& to_grid, const PlanesView& planes, std::initializer_list<int> which,
                 const Box& image, std::vector<Box>& spans) {
  const Affine to_photo = to_grid.Inverse();
  for (int y = 0; y < planes.height; y += kScannedRows) {
    const Box used = NonzeroPart(planes, y, which);
    if (used.empty()) continue;
    // The margins allow for interpolation (one element) and for subsampled chroma (two pixels).
    const Box around{used.left - 1, used.top - 1, used.right + 1, used.bottom + 1};
    const Box box = BoundingBox(to_photo.Corners(around), 2) & image;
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
    std::vector<Box> layer_spans(bands, Box{});
    ExtendSpans(layer.edit.to_mesh, layer.edit.mesh, {0, 1}, image, layer_spans);
    ExtendSpans(layer.edit.to_gain, layer.edit.gain,
                {kShadingGain, kDetailGain, kDetailGain + 1, kDetailGain + 2, kEyeGain, kLipGain,
                 kLipGain + 1, kLipGain + 2, kPatch + 3},
                image, layer_spans);
    for (int band = 0; band < bands; ++band) {
      const Box span{layer_spans[band].left / 4 * 4, band * kTileHeight, layer_spans[band].right,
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
      HWY_DYNAMIC_DISPATCH(RenderTile)(job, tiles[i], job.target.Subimage(tiles[i]));
    });
  }
  // In place, tiles read each other's pixels, so none is written until all are done.
  const std::size_t tile_bytes =
      kTileWidth * kTileHeight * job.source.channels * job.source.sample_size();
  const std::unique_ptr<std::byte[]> staging(new std::byte[tile_bytes * count]);
  const auto slot = [&](int i) {
    return job.source.WithBuffer(staging.get() + tile_bytes * i, tiles[i].height(),
                                 tiles[i].width());
  };
  ParallelFor(count, threads,
              [&](int i) { HWY_DYNAMIC_DISPATCH(RenderTile)(job, tiles[i], slot(i)); });
  ParallelFor(count, threads, [&](int i) { CopyImage(slot(i), job.target.Subimage(tiles[i]), 1); });
}

}  // namespace fagans
#endif
