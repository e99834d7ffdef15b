// Combines the skin statistics and the operations into the gain's planes, at one pixel.

struct PixelGain {
  FAGANS_INLINE PixelGain() {}  // The implicit one would lack the target attribute.

  Real planes[kGainPlaneCount];
  Real skin;
  // The skin operations' total gain, and this pixel's weight in the skin's mean colour.
  Real skin_gain[3], weight[3];
};

// Where pixel (x, y) of an image of `size` lies in the smaller `planes`.
FAGANS_INLINE Cell UpsamplingCell(const PlaneStack& planes, int size, int x, int y) {
  const float ratio = static_cast<float>(planes.size) / size;
  return LocateCell(planes.view(),
                    {(LaneIndices(x) + 0.5f) * ratio - 0.5f, (y + 0.5f) * ratio - 0.5f});
}

FAGANS_INLINE void ApplyOperations(const Workspace& work, int x, int y, PixelGain& gain) {
  const int size = work.crop.size, i = y * size + x;
  Real local[kVisible + 1], wide[kWideWeight], amounts[kAmountCount], soft[5];
  const Cell local_cell = UpsamplingCell(work.local, size, x, y),
             wide_cell = UpsamplingCell(work.wide, size, x, y);
  Bilinear(work.local.view(), 0, local_cell, local);
  Bilinear(work.local.view(), kSoftLashes, local_cell, soft);
  Bilinear(work.wide.view(), 0, wide_cell, wide);
  Bilinear(work.amounts.view(), 0, wide_cell, amounts);
  const auto& [lashes, eyes, brows, lips, mouth] = soft;

  const float* strengths = work.strengths.data;
  Real colour[3], skin_colour[3], *lip_gain = gain.planes + kLipGain;
  for (int c = 0; c < 3; ++c) {
    colour[c] = Load(work.full[kLog + c] + i);
    skin_colour[c] = *work.scalars[kSkinColour + c];
  }
  const Contrast contrast = MeasureContrast(colour, local[kLocalLuma], wide, skin_colour);
  const Real hollows = BrightenHollows(contrast, amounts);
  EvenSkin(contrast, amounts, gain.skin_gain);
  EnhanceLips(contrast, strengths, lips * local[kVisible], lip_gain);
  BrightenTeeth(contrast, colour, strengths, mouth * local[kVisible], lip_gain);
  const Real eye_gain =
      EnhanceEyes(contrast, strengths, lashes, eyes, brows, *work.scalars[kEyeLuma]);
  // The gain that this pixel would get without blemishes. The rest goes into the detail planes.
  const Real shading = Shading(local[kCleanLuma] - Mean(wide), amounts) + hollows;

  const float share = *work.scalars[kShare];
  const Real skin = local[kRefinedSkin];
  gain.skin = skin * share;
  gain.planes[kLevel] = local[kCleanLevel];
  gain.planes[kBlemish] = Sqrt(local[kRoughness]) * *work.scalars[kBlemishShare];
  gain.planes[kShadingGain] = shading * gain.skin;
  gain.planes[kEyeGain] = eye_gain * local[kVisible] * share;
  for (int c = 0; c < 3; ++c) {
    gain.skin_gain[c] = gain.skin_gain[c] + hollows;
    if (work.healing.data) gain.skin_gain[c] = gain.skin_gain[c] + Load(work.healing[c] + i);
    gain.planes[kDetailGain + c] = (gain.skin_gain[c] - shading) * gain.skin;
    lip_gain[c] = lip_gain[c] * share;
    gain.weight[c] = skin * skin * local[kSoftOval] * Load(work.crop[c] + i);
  }
}

// Subtracts the operations' mean gain, so that the skin's mean colour is unchanged. `at` points to
// a pixel of the gain's first plane; the planes are `area` apart.
FAGANS_INLINE void PreserveTone(const Workspace& work, Real skin, float* at, int area) {
  const float* shift = work.scalars[kToneShift];
  const float common = (shift[0] + shift[1] + shift[2]) / 3;
  Store(Load(at + kShadingGain * area) - skin * common, at + kShadingGain * area);
  for (int c = 0; c < 3; ++c) {
    float* detail = at + (kDetailGain + c) * area;
    Store(Load(detail) - skin * (shift[c] - common), detail);
  }
}
