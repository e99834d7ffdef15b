// Each plane is warped at its own resolution. The gain is computed for each luma sample, and a
// chroma sample gets the mean change of its block.
#include "video/yuv.h"

#include <utility>

#include "base/thread_pool.h"
#include "render/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "video/yuv.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

#ifndef FAGANS_YUV_JOB_
#define FAGANS_YUV_JOB_
namespace fagans {

struct YuvJob {
  YuvFrame frame;
  RenderJob luma, chroma;  // The same layers, each in its plane's pixels.

  Box ChromaTile(const Box& tile) const {
    const int subsampling_x = frame.subsampling_x, subsampling_y = frame.subsampling_y;
    return {tile.left / subsampling_x, tile.top / subsampling_y,
            (tile.right + subsampling_x - 1) / subsampling_x,
            (tile.bottom + subsampling_y - 1) / subsampling_y};
  }
};

}  // namespace fagans
#endif

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"
#include "simd/interpolate.inc"

#include "render/pixel.inc"
#include "render/tile.inc"
#include "video/yuv.inc"

template <typename Sample>
Planes WarpChroma(const YuvJob& job, const Box& tile) {
  Planes field(kFieldCount, tile.height(), kTileWidth), warped(2, tile.height(), kTileWidth);
  const Box box = ComputeOffsetField(job.chroma, tile, field);
  for (int c = 0; c < 2; ++c) {
    const Planes window = ReadWindow<Sample, 1>(job.frame.chroma[c], box);
    for (int y = 0; y < tile.height(); ++y)
      WarpRow<1>(window, box, field, tile, y, MaxSample(job.frame.coding), warped.row(c, y));
  }
  return warped;
}

// Sums adjacent pairs in place, so that a row of `count` values becomes half as long.
HWY_INLINE void SumPairs(float* row, int count) {
  for (int x = 0; x < count; x += 2 * kLanes) {
    Real even, odd;
    hn::LoadInterleaved2(Floats(), row + x, even.v, odd.v);
    Store(even + odd, row + x / 2);
  }
}

template <typename Sample>
void ShadeTile(const YuvJob& job, const Box& tile, const Image (&out)[3]) {
  const YuvCoding coding = job.frame.coding;
  const int subsampling_x = job.frame.subsampling_x, subsampling_y = job.frame.subsampling_y;
  const Box chroma_tile = job.ChromaTile(tile);
  const Planes chroma = WarpChroma<Sample>(job, chroma_tile);
  Planes field(kFieldCount, tile.height(), kTileWidth);
  const Box box = ComputeOffsetField(job.luma, tile, field);
  const std::vector<Layer> layers = LayersIn(job.luma, box);
  const Planes window = ReadWindow<Sample, 1>(job.frame.luma, box);

  alignas(64) float luma[kTileWidth], before[3][kTileWidth], after[3 * kTileWidth];
  for (int row = 0; row < chroma_tile.height(); ++row) {
    alignas(64) float sums[2][kTileWidth] = {};
    for (int y = row * subsampling_y; y < std::min((row + 1) * subsampling_y, tile.height()); ++y) {
      WarpRow<1>(window, box, field, tile, y, MaxSample(coding), luma);
      for (int x = 0; x < tile.width(); x += kLanes) {
        Real pair[2], rgb[3];
        Gather(chroma.view(),
               Floor(Min(LaneIndices(x), tile.width() - 1.f) * (1.f / subsampling_x)),
               static_cast<float>(row), {0, chroma.height() * kTileWidth}, pair);
        ToRgb(coding, {Load(luma + x), pair[0], pair[1]}, rgb);
        for (int c = 0; c < 3; ++c) {
          Store(rgb[c], before[c] + x);
          Store(rgb[c], after + c * kTileWidth + x);
        }
      }
      ShadeRow<float, 3>(layers, field, tile, y, after);
      for (int x = 0; x < tile.width(); x += kLanes) {
        Real rgb[3], change[3];
        for (int c = 0; c < 3; ++c) rgb[c] = Load(after + c * kTileWidth + x) - Load(before[c] + x);
        ToYuvChange(coding, rgb, change);
        Store(ToSample(coding, Load(luma + x) + change[0]), luma + x);
        const Mask within = LaneIndices(x) < static_cast<float>(tile.width());
        for (int c = 0; c < 2; ++c)
          Store(Load(sums[c] + x) + Select(within, change[c + 1], 0.f), sums[c] + x);
      }
      WriteRow<Sample, 1>(out[0], y, luma, 0);
    }
    for (int c = 0; c < 2; ++c) {
      for (int summed = 1; summed < subsampling_x; summed *= 2)
        SumPairs(sums[c], kTileWidth / summed);
      for (int x = 0; x < chroma_tile.width(); x += kLanes) {
        const Real change = Load(sums[c] + x) * (1.f / (subsampling_x * subsampling_y));
        Store(ToSample(coding, Load(chroma.row(c, row) + x) + change), sums[c] + x);
      }
      WriteRow<Sample, 1>(out[c + 1], row, sums[c], 0);
    }
  }
}

}  // namespace

void RenderYuvTile(const YuvJob& job, const Box& tile, const Image (&out)[3]) {
  if (job.frame.luma.depth == Depth::kUint8) return ShadeTile<std::uint8_t>(job, tile, out);
  ShadeTile<std::uint16_t>(job, tile, out);
}

// Converts `crop` from luma to RGB in place. A value of 1 in the inputs is the sample `white`.
void YuvCropToRgb(YuvCoding coding, float white, const Planes& blue, const Planes& red,
                  Planes& crop) {
  for (int i = 0; i < crop.height() * crop.width(); i += kLanes) {
    const Real luma = Load(crop.row(0, 0) + i);
    Real rgb[3];
    ToRgb(coding, {white * luma, white * Load(blue.row(0, 0) + i), white * Load(red.row(0, 0) + i)},
          rgb);
    // Beyond the frame's edge, only the luma has been blacked out.
    for (int c = 0; c < 3; ++c)
      Store(Select(luma > 0.f, Clamp(rgb[c], 0.f, 1.f), 0.f), crop.row(c, 0) + i);
  }
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {
namespace {

Affine Compose(const Affine& first, const Affine& second) {
  const Affine &a = first, &b = second;
  const Point origin = b(a.x0, a.y0);
  return {b.xx * a.xx + b.xy * a.yx, b.xx * a.xy + b.xy * a.yy, origin.x,
          b.yx * a.xx + b.yy * a.yx, b.yx * a.xy + b.yy * a.yy, origin.y};
}

RenderJob ChromaJob(const YuvFrame& frame, const RenderJob& luma) {
  RenderJob job{frame.chroma[0], frame.chroma[0], luma.keep, {}};
  if (job.keep) {
    job.keep->width = job.source.width;
    job.keep->height = job.source.height;
    job.keep->pixel_stride *= frame.subsampling_x;
    job.keep->row_stride *= frame.subsampling_y;
  }
  for (const Layer& layer : luma.layers) {
    Edit edit = layer.edit;
    edit.to_mesh = Compose(frame.FromChroma(), edit.to_mesh);
    edit.to_gain = Compose(frame.FromChroma(), edit.to_gain);
    job.layers.emplace_back(edit, layer.factors, false);
  }
  return job;
}

}  // namespace

HWY_EXPORT(YuvCropToRgb);
HWY_EXPORT(RenderYuvTile);

Planes CropYuv(const YuvFrame& frame, const CropOptions& options, int threads) {
  CropOptions chroma_options = options;
  chroma_options.to_photo = Compose(options.to_photo, frame.FromChroma().Inverse());
  chroma_options.black_outside = false;
  Planes crop = Crop(frame.luma, options, threads);
  const float white =
      frame.luma.depth == Depth::kUint8 ? kWhite<std::uint8_t> : kWhite<std::uint16_t>;
  const Planes blue = Crop(frame.chroma[0], chroma_options, threads);
  const Planes red = Crop(frame.chroma[1], chroma_options, threads);
  HWY_DYNAMIC_DISPATCH(YuvCropToRgb)(frame.coding, white, blue, red, crop);
  return crop;
}

void RenderYuv(const YuvFrame& frame, std::vector<Layer> layers, const std::optional<Image>& keep,
               int threads) {
  const RenderJob luma{frame.luma, frame.luma, keep, std::move(layers)};
  const YuvJob job{frame, luma, ChromaJob(frame, luma)};
  const std::vector<Box> tiles = CoveringTiles(luma);
  const int count = static_cast<int>(tiles.size());

  // Tiles read each other's samples, so none is written until all are done.
  const std::size_t bytes = kTileWidth * kTileHeight * frame.luma.sample_size();
  const std::unique_ptr<std::byte[]> staging(new std::byte[3 * bytes * count]);
  const auto box = [&](int i, int plane) { return plane ? job.ChromaTile(tiles[i]) : tiles[i]; };
  const auto slot = [&](int i, int plane) {
    return frame.luma.WithBuffer(staging.get() + bytes * (3 * i + plane), box(i, plane).height(),
                                 box(i, plane).width());
  };
  ParallelFor(count, threads, [&](int i) {
    const Image out[3] = {slot(i, 0), slot(i, 1), slot(i, 2)};
    HWY_DYNAMIC_DISPATCH(RenderYuvTile)(job, tiles[i], out);
  });
  ParallelFor(count, threads, [&](int i) {
    for (int plane = 0; plane < 3; ++plane) {
      const Image& target = plane ? frame.chroma[plane - 1] : frame.luma;
      CopyImage(slot(i, plane), target.Subimage(box(i, plane)), 1);
    }
  });
}

}  // namespace fagans
#endif
