// From the survey to the planes of the gain, at one pixel.

struct PixelGain {
  FAGANS_INLINE PixelGain() {}  // An implicit one would lack the instruction set.

  Real planes[kGainPlaneCount];
  Real skin;
  // The skin's gain, and how much this pixel counts towards its mean colour.
  Real even[3], weight[3];
};

FAGANS_INLINE Cell Enlarge(const Stack& planes, int size, int x, int y) {
  const float ratio = static_cast<float>(planes.size) / size;
  return Locate(planes.view(), {(Columns(x) + 0.5f) * ratio - 0.5f, (y + 0.5f) * ratio - 0.5f});
}

FAGANS_INLINE void ApplyMoves(const Work& work, int x, int y, PixelGain& gain) {
  const int size = work.crop.size, i = y * size + x;
  Real near[kShown + 1], far[kFarWeight], amounts[kAmountCount], soft[5];
  const Cell near_cell = Enlarge(work.near, size, x, y), far_cell = Enlarge(work.far, size, x, y);
  Bilinear(work.near.view(), 0, near_cell, near);
  Bilinear(work.near.view(), kSoftLashes, near_cell, soft);
  Bilinear(work.far.view(), 0, far_cell, far);
  Bilinear(work.amounts.view(), 0, far_cell, amounts);
  const auto& [lashes, eyes, brows, lips, mouth] = soft;

  const float* dials = work.dials.data;
  Real colour[3], skin_colour[3], *lip_gain = gain.planes + kLipGain;
  for (int c = 0; c < 3; ++c) {
    colour[c] = Load(work.fine[kLog + c] + i);
    skin_colour[c] = *work.numbers[kSkinColour + c];
  }
  const Contrast contrast = Compare(colour, near[kNearLuma], far, skin_colour);
  const Real hollows = LiftHollows(contrast, amounts);
  EvenSkin(contrast, amounts, gain.even);
  DefineLips(contrast, dials, lips * near[kShown], lip_gain);
  BrightenTeeth(contrast, colour, dials, mouth * near[kShown], lip_gain);
  const Real eye_gain = DefineEyes(contrast, dials, lashes, eyes, brows, *work.numbers[kEyeLuma]);
  // What this pixel would get if it were clean. The rest of its gain is detail.
  const Real shading = Shading(near[kCleanLuma] - Mean(far), amounts) + hollows;

  const float share = *work.numbers[kShare];
  const Real skin = near[kTrueSkin];
  gain.skin = skin * share;
  gain.planes[kLevel] = near[kCleanLevel];
  gain.planes[kBlemish] = Sqrt(near[kRoughness]) * *work.numbers[kBlemishShare];
  gain.planes[kShadingGain] = shading * gain.skin;
  gain.planes[kEyeGain] = eye_gain * near[kShown] * share;
  for (int c = 0; c < 3; ++c) {
    gain.even[c] = gain.even[c] + hollows;
    if (work.healing.data) gain.even[c] = gain.even[c] + Load(work.healing[c] + i);
    gain.planes[kDetailGain + c] = (gain.even[c] - shading) * gain.skin;
    lip_gain[c] = lip_gain[c] * share;
    gain.weight[c] = skin * skin * near[kSoftOval] * Load(work.crop[c] + i);
  }
}

// Takes out whatever the moves add up to, so that the skin's mean colour stays as it was. `at` is
// a pixel of the first of the gain's planes, which are `area` apart.
FAGANS_INLINE void LockTone(const Work& work, Real skin, float* at, int area) {
  const float* drift = work.numbers[kDrift];
  const float common = (drift[0] + drift[1] + drift[2]) / 3;
  Store(Load(at + kShadingGain * area) - skin * common, at + kShadingGain * area);
  for (int c = 0; c < 3; ++c) {
    float* detail = at + (kDetailGain + c) * area;
    Store(Load(detail) - skin * (drift[c] - common), detail);
  }
}
