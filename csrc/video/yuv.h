// Crops from and renders onto a video decoder's YUV planes, without converting the frame to RGB.
#pragma once

#include <optional>
#include <vector>

#include "image/crop.h"
#include "render/layer.h"

namespace fagans {

// The colour matrix and the range. All but the first two are in sample units.
struct YuvCoding {
  float red_share, blue_share;  // Kr and Kb: their weights in the luma.
  float black, luma_range, chroma_range;
  float neutral;  // The chroma of grey, half way through the samples' range.
  float step;     // Between samples: 64 for P010, whose low bits are unused.
};

struct YuvFrame {
  Image luma, chroma[2];             // One channel each. The chroma is Cb, then Cr.
  int subsampling_x, subsampling_y;  // Luma samples per chroma sample: 1, 2 or 4 each way.
  YuvCoding coding;

  // Chroma is assumed to be sited at the centre of its block. Left-sited chroma gets the offset and
  // the gain from half a pixel away, which are almost the same.
  Affine FromChroma() const {
    return {1.f * subsampling_x,      0, (subsampling_x - 1) / 2.f, 0, 1.f * subsampling_y,
            (subsampling_y - 1) / 2.f};
  }
};

// The same result as Crop gives for an RGB photo.
Planes CropYuv(const YuvFrame& frame, const CropOptions& options, int threads);

// In place. Samples that no layer changes keep their value, even beyond RGB's gamut.
void RenderYuv(const YuvFrame& frame, std::vector<Layer> layers, const std::optional<Image>& keep,
               int threads);

}  // namespace fagans
