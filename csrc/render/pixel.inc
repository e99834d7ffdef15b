// The renderer at one pixel, shared by the CPU and CUDA: find the pixel's source position, sample
// the photo there, and multiply by the gain there.

// Away from blemishes, a detail gain this small is applied regardless of the level. Limiting it
// would flatten pores, and block colour corrections where the brightness is already right.
constexpr float kLevelTolerance = 0.012f;
// The largest log gain, up and down, as a multiple of the pixel's distance from white. Any gain on
// a blown highlight shows as a grey or coloured patch. With a lower limit on darkening, a glint
// stands out from the darkened shine around it.
constexpr float kMaxBrightening = 0.75f, kMaxDarkening = 5;

FAGANS_INLINE Real Inside(const PlanesView& grid, const Position& p) {
  const Real inset = Min(Min(p.x, grid.width - 1.f - p.x), Min(p.y, grid.height - 1.f - p.y));
  return Select(inset > 0.f, 1.f, 0.f);
}

// So that NaN or infinity from a broken model has no effect.
FAGANS_INLINE Real ZeroIfInvalid(Real value) { return Select(Abs(value) < 1e6f, value, 0.f); }

// The offset from `pixel` to its source, summed over the layers. `editable` is 1 - the keep mask.
FAGANS_INLINE Position SourceOffset(const Layer* layers, int count, const Position& pixel,
                                    Real editable, int width, int height) {
  Position sum{0.f, 0.f};
  for (int i = 0; i < count; ++i) {
    const Edit& edit = layers[i].edit;
    const Position p = Transform(edit.to_mesh, pixel);
    const Real weight = Inside(edit.mesh, p) * editable;
    if (!Any(weight > 0.f)) continue;
    const Position offset = Transform(layers[i].offsets_to_photo, PiecewiseAffine(edit.mesh, p));
    sum = {sum.x + weight * ZeroIfInvalid(offset.x), sum.y + weight * ZeroIfInvalid(offset.y)};
  }
  return {Clamp(sum.x, -pixel.x, width - 1.f - pixel.x),
          Clamp(sum.y, -pixel.y, height - 1.f - pixel.y)};
}

FAGANS_INLINE Position Nearest(const Position& p) { return {Floor(p.x + 0.5f), Floor(p.y + 0.5f)}; }

// The value at `t` (-0.5 to 0.5) from the middle of three samples. Symmetric kernels average
// neighbours half way between pixels, so grain fades in bands (bicubic: to 72%). This one adds the
// slope and a third of the curvature to the nearest sample, and keeps about 97% of the grain at
// every position.
FAGANS_INLINE Real InterpolateKeepingGrain(Real before, Real middle, Real after, Real t) {
  return middle + 0.5f * t * (after - before) +
         t * t * (1.f / 6) * ((before - middle) + (after - middle));
}

FAGANS_INLINE Real InterpolateKeepingGrain(const Real (&taps)[9], const Position& t) {
  return InterpolateKeepingGrain(InterpolateKeepingGrain(taps[0], taps[1], taps[2], t.x),
                                 InterpolateKeepingGrain(taps[3], taps[4], taps[5], t.x),
                                 InterpolateKeepingGrain(taps[6], taps[7], taps[8], t.x), t.y);
}

// A float photo may lie slightly outside 0 to white, and its unmoved pixels must stay exact.
FAGANS_INLINE Real ClampToRange(Real value, Real original, float white) {
  return Clamp(value, Min(original, 0.f), Max(original, white));
}

// `neighbours(channel, taps)` gives the 3 x 3 samples around the nearest source pixel.
template <int kChannels, typename Neighbours>
FAGANS_INLINE void Resample(const Neighbours& neighbours, const Position& offset, float white,
                            Real (&colour)[kChannels]) {
  const Position step = Nearest(offset), t{offset.x - step.x, offset.y - step.y};
  Real taps[9];
  if constexpr (kChannels < 4) {
    for (int c = 0; c < kChannels; ++c) {
      neighbours(c, taps);
      colour[c] = ClampToRange(InterpolateKeepingGrain(taps, t), taps[4], white);
    }
  } else {
    // Weighted by alpha, or the colour of invisible pixels would bleed in as a fringe.
    Real alpha[9];
    neighbours(3, alpha);
    const Real coverage = InterpolateKeepingGrain(alpha, t);
    colour[3] = ClampToRange(coverage, alpha[4], white);
    for (int c = 0; c < 3; ++c) {
      neighbours(c, taps);
      const Real middle = taps[4];
      for (int i = 0; i < 9; ++i) taps[i] = (taps[i] - middle) * alpha[i];
      const Real change =
          Select(coverage > 1e-3f * white, InterpolateKeepingGrain(taps, t) / coverage, 0.f);
      colour[c] = ClampToRange(middle + change, middle, white);
    }
  }
}

// The fraction of the detail gain that this pixel gets. The gain is coarser than the photo, so the
// correction for a spot or a hair would spill onto the clean skin beside it, as a halo. So the
// fraction grows with the pixel's own distance from the clean level, and never takes it past that
// level.
FAGANS_INLINE Real DetailFraction(Real mean_gain, Real level, Real blemish, Real brightness) {
  const Real distance = 2.f * (level - brightness) / (Abs(level) + Abs(brightness) + 1e-4f);
  const Real scale = 1.f / Max(Max(Abs(mean_gain), blemish), kLevelTolerance);
  const Real depth = Max(Select(mean_gain > 0.f, distance, -distance), 0.f);
  const Real tolerance = kLevelTolerance * scale;
  const Real fraction = Min(depth * scale + tolerance * tolerance, 1.f);
  return fraction * fraction;
}

FAGANS_INLINE bool Intersects(const RowSpan& rows, Real y) {
  return Any(Min(y - rows.after, rows.before - y) > 0.f);
}

// One layer's log gain of red, green and blue, at a position on its planes.
FAGANS_INLINE void LayerGain(const Layer& layer, const Position& p, Real brightness,
                             Real (&gain)[3]) {
  const PlanesView& planes = layer.edit.gain;
  const Factors& factors = layer.factors;
  const Cell cell = LocateCell(planes, p);
  Real skin[kEyeGain];
  Bilinear(planes, 0, cell, skin);
  const Real mean_gain =
      (skin[kDetailGain] + skin[kDetailGain + 1] + skin[kDetailGain + 2]) * (factors.skin / 3);
  const Real fraction =
      factors.skin * DetailFraction(mean_gain, skin[kLevel], skin[kBlemish], brightness);
  Real common = factors.skin * skin[kShadingGain];
  if (Intersects(layer.eyes, p.y)) {
    Real eyes[1];
    Bilinear(planes, kEyeGain, cell, eyes);
    common = common + factors.eyes * eyes[0];
  }
  for (int c = 0; c < 3; ++c) gain[c] = fraction * skin[kDetailGain + c] + common;
  if (Intersects(layer.lips, p.y)) {
    Real lips[3];
    Bilinear(planes, kLipGain, cell, lips);
    for (int c = 0; c < 3; ++c) gain[c] = gain[c] + factors.lips * lips[c];
  }
}

// exp(gain) as the fourth power of a short Taylor series. It is exactly 1 at 0, and accurate to
// 1e-6 for a retouch's gains, which lie within 0.5 of 0. The fade near white bounds all others.
FAGANS_INLINE Real FastExp(Real gain) {
  const Real x = 0.25f * gain;
  const Real root = 1.f + x * (1.f + x * (0.5f + x * (1.f / 6 + x * (1.f / 24))));
  return (root * root) * (root * root);
}

// The log gain for one pixel, summed over the layers.
template <int kColours>
FAGANS_INLINE void SumGain(const Layer* layers, int count, const Position& source, Real editable,
                           float white, const Real* colour, Real* gain) {
  Real total = 0.f;
  for (int c = 0; c < kColours; ++c) {
    gain[c] = 0.f;
    total = total + colour[c];
  }
  for (int i = 0; i < count; ++i) {
    const Layer& layer = layers[i];
    const Position p = Transform(layer.edit.to_gain, source);
    const Real weight = Inside(layer.edit.gain, p) * editable;
    if (!Any(weight > 0.f)) continue;
    Real rgb[3];
    LayerGain(layer, p, total * (1 / (kColours * white)), rgb);
    if constexpr (kColours == 1) {
      gain[0] = gain[0] + weight * ZeroIfInvalid((rgb[0] + rgb[1] + rgb[2]) * (1.f / 3));
    } else {
      for (int c = 0; c < 3; ++c)
        gain[c] = gain[c] + weight * ZeroIfInvalid(layer.bgr ? rgb[2 - c] : rgb[c]);
    }
  }
}

template <int kColours>
FAGANS_INLINE void ApplyGain(const Real* gain, float white, Real* colour) {
  Real headroom_needed = 0.f, brightest = 0.f;
  for (int c = 0; c < kColours; ++c) {
    brightest = Max(brightest, colour[c]);
    headroom_needed =
        Max(headroom_needed, Max(gain[c] * (1 / kMaxBrightening), gain[c] * (-1 / kMaxDarkening)));
  }
  if (!Any(headroom_needed > 0.f)) return;
  // One factor for all channels, so that fading does not shift the hue.
  const Real headroom = Max(1.f - brightest * (1 / white), 0.f);
  const Real fade = Min(headroom / (headroom_needed + 1e-12f), 1.f);
  for (int c = 0; c < kColours; ++c) colour[c] = colour[c] * FastExp(gain[c] * fade);
}

// Blends in the patches of image-to-image models, summed over the layers that have one.
template <int kColours>
FAGANS_INLINE void ApplyPatches(const Layer* layers, int count, const Position& source,
                                Real editable, float white, Real* colour) {
  Real original[kColours];
  for (int c = 0; c < kColours; ++c) original[c] = colour[c];
  for (int i = 0; i < count; ++i) {
    const Layer& layer = layers[i];
    if (layer.edit.gain.count < kPatchedPlaneCount) continue;
    const Position p = Transform(layer.edit.to_gain, source);
    Real patch[4];
    Bilinear(layer.edit.gain, kPatch, LocateCell(layer.edit.gain, p), patch);
    const Real alpha =
        Inside(layer.edit.gain, p) * editable * Clamp(layer.factors.skin * patch[3], 0.f, 1.f);
    for (int c = 0; c < kColours; ++c) {
      const Real patched = kColours == 1 ? (patch[0] + patch[1] + patch[2]) * (1.f / 3)
                                         : patch[layer.bgr ? 2 - c : c];
      const Real change = alpha * ZeroIfInvalid(white * patched - original[c]);
      colour[c] = ClampToRange(colour[c] + change, original[c], white);
    }
  }
}

// Clamps and rounds, if `Sample` is an integer type.
template <typename Sample>
FAGANS_INLINE Real Quantise(Real value) {
  return std::is_same_v<Sample, float> ? value : Floor(Clamp(value, 0.f, kWhite<Sample>) + 0.5f);
}

// Applies patches and gain to a resampled colour, and quantises it. The CPU uses ShadeRow instead.
template <typename Sample, int kChannels>
FAGANS_INLINE void Shade(const Layer* layers, int count, const Position& source, Real editable,
                         Real (&colour)[kChannels]) {
  constexpr int kColours = kChannels == 1 ? 1 : 3;
  ApplyPatches<kColours>(layers, count, source, editable, kWhite<Sample>, colour);
  Real gain[kColours];
  SumGain<kColours>(layers, count, source, editable, kWhite<Sample>, colour, gain);
  ApplyGain<kColours>(gain, kWhite<Sample>, colour);
  for (int c = 0; c < kChannels; ++c) colour[c] = Quantise<Sample>(colour[c]);
}
