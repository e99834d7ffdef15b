// The renderer's arithmetic at one pixel, for the CPU's vectors and for CUDA alike: find where the
// pixel comes from, sample there, multiply by the gain there.

// Away from blemishes, a lift this small passes whatever the level. Holding it back would flatten
// pores, and stop colour from being corrected where the brightness is right already.
constexpr float kLevelSlack = 0.012f;
// The share of the way to white that a lift may go, and how much faster than that darkening may set
// in below white. Any gain on a blown highlight shows as a grey or coloured patch. A slower fade
// leaves a glint standing out from the dimmed shine round it.
constexpr float kLiftShare = 0.75f, kDarkeningShare = 5;

FAGANS_INLINE Real Inside(const PlanesView& grid, const Position& p) {
  const Real inset = Min(Min(p.x, grid.width - 1.f - p.x), Min(p.y, grid.height - 1.f - p.y));
  return Select(inset > 0.f, 1.f, 0.f);
}

// Whatever a broken model puts into an edit, NaN or infinity, does nothing.
FAGANS_INLINE Real Sane(Real value) { return Select(Abs(value) < 1e6f, value, 0.f); }

// How far from `pixel` its colour comes. Neighbouring faces add up. `freedom` is 1, less the mask
// of what must be kept.
FAGANS_INLINE Position SourceOffset(const Layer* layers, int count, const Position& pixel,
                                    Real freedom, int width, int height) {
  Position sum{0.f, 0.f};
  for (int i = 0; i < count; ++i) {
    const Edit& edit = layers[i].edit;
    const Position p = Apply(edit.to_mesh, pixel);
    const Real weight = Inside(edit.mesh, p) * freedom;
    if (!Any(weight > 0.f)) continue;
    const Position offset = Apply(layers[i].to_move, PiecewiseAffine(edit.mesh, p));
    sum = {sum.x + weight * Sane(offset.x), sum.y + weight * Sane(offset.y)};
  }
  return {Clamp(sum.x, -pixel.x, width - 1.f - pixel.x),
          Clamp(sum.y, -pixel.y, height - 1.f - pixel.y)};
}

FAGANS_INLINE Position Nearest(const Position& p) { return {Floor(p.x + 0.5f), Floor(p.y + 0.5f)}; }

// The value at `t` (-0.5 to 0.5) from the middle of three samples. Symmetric kernels average
// neighbours half way between pixels, so grain fades in bands (bicubic: to 72%). This one adds
// slope and a third of the curvature to the nearest sample, and keeps about 97% at every
// position.
FAGANS_INLINE Real KeepGrain(Real before, Real middle, Real after, Real t) {
  return middle + 0.5f * t * (after - before) +
         t * t * (1.f / 6) * ((before - middle) + (after - middle));
}

FAGANS_INLINE Real KeepGrain(const Real (&taps)[9], const Position& t) {
  return KeepGrain(KeepGrain(taps[0], taps[1], taps[2], t.x),
                   KeepGrain(taps[3], taps[4], taps[5], t.x),
                   KeepGrain(taps[6], taps[7], taps[8], t.x), t.y);
}

// A float photo may stray a little past 0 or white, and where nothing moves it must stay exact.
FAGANS_INLINE Real InRange(Real value, Real original, float white) {
  return Clamp(value, Min(original, 0.f), Max(original, white));
}

// `neighbours(channel, taps)` gives the three by three samples round the nearest source pixel.
template <int kChannels, typename Neighbours>
FAGANS_INLINE void Resample(const Neighbours& neighbours, const Position& offset, float white,
                            Real (&colour)[kChannels]) {
  const Position step = Nearest(offset), t{offset.x - step.x, offset.y - step.y};
  Real taps[9];
  if constexpr (kChannels < 4) {
    for (int c = 0; c < kChannels; ++c) {
      neighbours(c, taps);
      colour[c] = InRange(KeepGrain(taps, t), taps[4], white);
    }
  } else {
    // Weighted by alpha, or the colour of invisible pixels would bleed in as a fringe.
    Real alpha[9];
    neighbours(3, alpha);
    const Real cover = KeepGrain(alpha, t);
    colour[3] = InRange(cover, alpha[4], white);
    for (int c = 0; c < 3; ++c) {
      neighbours(c, taps);
      const Real middle = taps[4];
      for (int i = 0; i < 9; ++i) taps[i] = (taps[i] - middle) * alpha[i];
      const Real change = Select(cover > 1e-3f * white, KeepGrain(taps, t) / cover, 0.f);
      colour[c] = InRange(middle + change, middle, white);
    }
  }
}

// The share of the detail gain that this very pixel gets. The map is coarser than the photo, so the
// lift for a spot or a hair spills onto the clean skin beside it, as a halo. A pixel therefore
// takes the gain only as far as it is itself as deep as the blemish, and never passes the level.
FAGANS_INLINE Real DetailShare(Real lift, Real level, Real blemish, Real brightness) {
  const Real distance = 2.f * (level - brightness) / (Abs(level) + Abs(brightness) + 1e-4f);
  const Real per_reach = 1.f / Max(Max(Abs(lift), blemish), kLevelSlack);
  const Real depth = Max(Select(lift > 0.f, distance, -distance), 0.f);
  const Real slack = kLevelSlack * per_reach;
  const Real share = Min(depth * per_reach + slack * slack, 1.f);
  return share * share;
}

FAGANS_INLINE bool Touches(const Rows& rows, Real y) {
  return Any(Min(y - rows.after, rows.before - y) > 0.f);
}

// One layer's log gain of red, green and blue, at a place on its planes.
FAGANS_INLINE void LayerGain(const Layer& layer, const Position& p, Real brightness,
                             Real (&gain)[3]) {
  const PlanesView& planes = layer.edit.gain;
  const Strengths& strengths = layer.strengths;
  const Cell cell = Locate(planes, p);
  Real skin[kEyeGain];
  Bilinear(planes, 0, cell, skin);
  const Real lift =
      (skin[kDetailGain] + skin[kDetailGain + 1] + skin[kDetailGain + 2]) * (strengths.skin / 3);
  const Real share = strengths.skin * DetailShare(lift, skin[kLevel], skin[kBlemish], brightness);
  Real common = strengths.skin * skin[kShadingGain];
  if (Touches(layer.eyes, p.y)) {
    Real eyes[1];
    Bilinear(planes, kEyeGain, cell, eyes);
    common = common + strengths.eyes * eyes[0];
  }
  for (int c = 0; c < 3; ++c) gain[c] = share * skin[kDetailGain + c] + common;
  if (Touches(layer.lips, p.y)) {
    Real lips[3];
    Bilinear(planes, kLipGain, cell, lips);
    for (int c = 0; c < 3; ++c) gain[c] = gain[c] + strengths.lips * lips[c];
  }
}

// exp(gain) as the fourth power of a short series. It is exactly 1 at 0, and right to a millionth
// for the gains of a retouch, which lie within 0.5; the fade near white bounds all others.
FAGANS_INLINE Real Factor(Real gain) {
  const Real x = 0.25f * gain;
  const Real root = 1.f + x * (1.f + x * (0.5f + x * (1.f / 6 + x * (1.f / 24))));
  return (root * root) * (root * root);
}

// The log gain that all layers together give a colour.
template <int kColours>
FAGANS_INLINE void SumGain(const Layer* layers, int count, const Position& source, Real freedom,
                           float white, const Real* colour, Real* gain) {
  Real total = 0.f;
  for (int c = 0; c < kColours; ++c) {
    gain[c] = 0.f;
    total = total + colour[c];
  }
  for (int i = 0; i < count; ++i) {
    const Layer& layer = layers[i];
    const Position p = Apply(layer.edit.to_gain, source);
    const Real weight = Inside(layer.edit.gain, p) * freedom;
    if (!Any(weight > 0.f)) continue;
    Real rgb[3];
    LayerGain(layer, p, total * (1 / (kColours * white)), rgb);
    if constexpr (kColours == 1) {
      gain[0] = gain[0] + weight * Sane((rgb[0] + rgb[1] + rgb[2]) * (1.f / 3));
    } else {
      for (int c = 0; c < 3; ++c)
        gain[c] = gain[c] + weight * Sane(layer.bgr ? rgb[2 - c] : rgb[c]);
    }
  }
}

template <int kColours>
FAGANS_INLINE void ApplyGain(const Real* gain, float white, Real* colour) {
  Real need = 0.f, brightest = 0.f;
  for (int c = 0; c < kColours; ++c) {
    brightest = Max(brightest, colour[c]);
    need = Max(need, Max(gain[c] * (1 / kLiftShare), gain[c] * (-1 / kDarkeningShare)));
  }
  if (!Any(need > 0.f)) return;
  // One factor for all channels, so that fading does not turn the hue.
  const Real headroom = Max(1.f - brightest * (1 / white), 0.f);
  const Real fade = Min(headroom / (need + 1e-12f), 1.f);
  for (int c = 0; c < kColours; ++c) colour[c] = colour[c] * Factor(gain[c] * fade);
}

// Blends in the new pixels of the layers that have any. Neighbouring faces add up.
template <int kColours>
FAGANS_INLINE void ApplyPatches(const Layer* layers, int count, const Position& source,
                                Real freedom, float white, Real* colour) {
  Real original[kColours];
  for (int c = 0; c < kColours; ++c) original[c] = colour[c];
  for (int i = 0; i < count; ++i) {
    const Layer& layer = layers[i];
    if (layer.edit.gain.count < kPatchedPlaneCount) continue;
    const Position p = Apply(layer.edit.to_gain, source);
    Real patch[4];
    Bilinear(layer.edit.gain, kPatch, Locate(layer.edit.gain, p), patch);
    const Real alpha =
        Inside(layer.edit.gain, p) * freedom * Clamp(layer.strengths.skin * patch[3], 0.f, 1.f);
    for (int c = 0; c < kColours; ++c) {
      const Real painted = kColours == 1 ? (patch[0] + patch[1] + patch[2]) * (1.f / 3)
                                         : patch[layer.bgr ? 2 - c : c];
      const Real change = alpha * Sane(white * painted - original[c]);
      colour[c] = InRange(colour[c] + change, original[c], white);
    }
  }
}

// Whole, if `Sample` is an integer.
template <typename Sample>
FAGANS_INLINE Real Finished(Real value) {
  return std::is_same_v<Sample, float> ? value : Floor(Clamp(value, 0.f, kWhite<Sample>) + 0.5f);
}

// Turns a resampled colour into finished samples. The CPU takes these steps a row at a time.
template <typename Sample, int kChannels>
FAGANS_INLINE void Shade(const Layer* layers, int count, const Position& source, Real freedom,
                         Real (&colour)[kChannels]) {
  constexpr int kColours = kChannels == 1 ? 1 : 3;
  ApplyPatches<kColours>(layers, count, source, freedom, kWhite<Sample>, colour);
  Real gain[kColours];
  SumGain<kColours>(layers, count, source, freedom, kWhite<Sample>, colour, gain);
  ApplyGain<kColours>(gain, kWhite<Sample>, colour);
  for (int c = 0; c < kChannels; ++c) colour[c] = Finished<Sample>(colour[c]);
}
