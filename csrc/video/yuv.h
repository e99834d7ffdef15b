// Looks at a decoder's own planes, and renders onto them.
#pragma once

#include <optional>
#include <vector>

#include "image/crop.h"
#include "render/layer.h"

namespace fagans {

// How samples stand for colours. All but the shares are in the samples' own units.
struct YuvCoding {
  float red_share, blue_share;  // Of the luma.
  float black, luma_range, chroma_range;
  float neutral;  // The chroma of grey, half way through the samples' range.
  float step;     // Between samples: 64 for P010, whose low bits are unused.
};

struct YuvFrame {
  Image luma, chroma[2];  // One channel each. The chroma is blue's, then red's.
  int across, down;       // The luma samples that share a chroma sample: 1, 2 or 4 each way.
  YuvCoding coding;

  // Chroma is taken to lie in the middle of its block. Where it lies half a pixel to the left, it
  // gets the move and the gain of that place, which are all but the same.
  Affine FromChroma() const {
    return {1.f * across, 0, (across - 1) / 2.f, 0, 1.f * down, (down - 1) / 2.f};
  }
};

// As Crop gives it for an RGB photo.
Planes CropYuv(const YuvFrame& frame, const CropOptions& options, int threads);

// In place. Samples that no layer changes keep their value, even beyond RGB's gamut.
void RenderYuv(const YuvFrame& frame, std::vector<Layer> layers, const std::optional<Image>& keep,
               int threads);

}  // namespace fagans
