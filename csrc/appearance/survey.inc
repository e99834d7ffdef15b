// Measures the surroundings that the moves compare each pixel with. Each stage handles the element
// `i` of its planes. A team, of the CPU's vectors or the GPU's threads, runs the stages and
// filters.

FAGANS_INLINE Real Expose(Real value, float exposure) { return Clamp(value * exposure, 0.f, 1.f); }

FAGANS_INLINE Real LogIntensity(Real value, float exposure) {
  return Log(Expose(value, exposure) + kBlackOffset);
}

FAGANS_INLINE Real LogIntensity(const Work& work, int channel, int i) {
  return LogIntensity(Load(work.crop[channel] + i), *work.numbers[kExposure]);
}

// The planner learned on well-lit faces, and does almost nothing to much darker ones.
FAGANS_INLINE float ExposureFor(const Work& work) {
  constexpr float kNormalSkin = 0.5f, kMaxLift = 16;
  const float* light = work.numbers[kSkinLight];
  const float skin = (light[0] + light[1] + light[2]) / 3;
  return fmaxf(kNormalSkin / fmaxf(skin, kNormalSkin / kMaxLift), 1.f);
}

template <typename Team>
void MeasureLight(Team& team, const Work& work) {
  team.Shrink({work.crop, 0, 3}, {work.near, kColour});
  team.Mean({work.near, kColour, 3}, {work.regions, kSkin}, {work.numbers, kSkinLight});
}

struct TakeLog {
  int channel;

  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Real healing = work.healing.data ? Load(work.healing[channel] + i) : 0.f;
    Store(LogIntensity(work, channel, i) + healing, work.fine[kLog + channel] + i);
  }
};

struct CopyFeatures {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Real oval = Load(work.regions[kOval] + i), eyes = Load(work.regions[kEyes] + i);
    Store(oval, work.near[kSoftOval] + i);
    Store(work.masks.data ? oval * Load(work.masks[kClear] + i) : oval, work.near[kShown] + i);
    Store(eyes, work.near[kSoftLashes] + i);
    Store(eyes, work.near[kSoftEyes] + i);
    Store(Load(work.regions[kBrows] + i), work.near[kSoftBrows] + i);
    Store(Load(work.regions[kLips] + i), work.near[kSoftLips] + i);
    Store(Load(work.regions[kMouth] + i), work.near[kSoftMouth] + i);
  }
};

// The healer takes some moles for spots, so the search for them looks at the crop as it came.
struct MixBrownless {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    Store(Brownless(LogIntensity(work, 0, i), LogIntensity(work, 1, i)), work.fine[kBrownless] + i);
  }
};

// Near the edges it reads from other rows, or marks nothing. Spreading leaves those marks out.
struct MarkKeepsakes {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const int width = work.fine.size, factor = width / kRegionSize;
    const int straight = 3 * factor / 2, border = kKeepsakeBorder * factor * width;
    if (i < border || i >= work.fine.area() - border) return Store(0.f, work.fine[kMarks] + i);
    const int steps[] = {straight, straight * width, factor * (width + 1), factor * (width - 1)};
    const float* at = work.fine[kBrownless] + i;
    Real sides[4];
    for (int s = 0; s < 4; ++s) sides[s] = 0.5f * (Load(at - steps[s]) + Load(at + steps[s]));
    Store(Keepsake(Load(at), sides), work.fine[kMarks] + i);
  }
};

// Drops what lies in the skin region but is not skin-coloured.
struct FindTrueSkin {
  bool spare_keepsakes;

  FAGANS_INLINE void operator()(const Work& work, int i) const {
    Real offset[3];
    for (int c = 0; c < 3; ++c)
      offset[c] = Load(work.near[kColour + c] + i) - *work.numbers[kSkinColour + c];
    Real skin = Load(work.skin()(0, 0) + i) * SkinLikeness(offset);
    if (spare_keepsakes) skin = skin * (1.f - Load(work.near[kKeepsakes] + i));
    Store(skin, work.near[kTrueSkin] + i);
  }
};

// A plane is multiplied by weights, both are blurred, and the weights are divided out. That gives
// a local mean of only what the weights select: here the skin within a few pixels,
struct WeighNear {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Stack& near = work.near;
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Load(near[kColour + c] + i);
    const Real weight = Load(near[kTrueSkin] + i) + 0.01f;
    Store(Mean(rgb), near[kLuma] + i);
    Store(Mean(rgb) * weight, near[kNearLuma] + i);
    Store(weight, near[kNearWeight] + i);
    Store(Min(2.f * Load(near[kSoftLashes] + i), 1.f), near[kSoftLashes] + i);
  }
};

// then only what is clean of that,
struct WeighClean {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Stack& near = work.near;
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Exp(Load(near[kColour + c] + i));
    const Real luma = Load(near[kLuma] + i), skin = Load(near[kTrueSkin] + i);
    const Real near_luma = Load(near[kNearLuma] + i) / Load(near[kNearWeight] + i);
    const Real fine = luma - near_luma, weight = (skin + 0.01f) * Cleanness(fine);
    Store(near_luma, near[kNearLuma] + i);
    Store(fine * fine * skin, near[kRoughness] + i);
    Store(weight * luma, near[kCleanLuma] + i);
    Store(weight * (Mean(rgb) - kBlackOffset) / *work.numbers[kExposure], near[kCleanLevel] + i);
    Store(weight, near[kNearWeight] + i);
  }
};

struct UnweighClean {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Real weight = Load(work.near[kNearWeight] + i);
    for (int plane = kCleanLuma; plane <= kCleanLevel; ++plane)
      Store(Load(work.near[plane] + i) / weight, work.near[plane] + i);
  }
};

// and the skin of a wider area.
struct WeighFar {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Real weight = Load(work.far[kFarWeight] + i) + 1e-3f;
    Store(weight, work.far[kFarWeight] + i);
    for (int c = kFarColour; c < kFarWeight; ++c)
      Store(weight * Load(work.far[c] + i), work.far[c] + i);
  }
};

struct UnweighFar {
  FAGANS_INLINE void operator()(const Work& work, int i) const {
    const Real weight = Load(work.far[kFarWeight] + i);
    for (int c = kFarColour; c < kFarWeight; ++c)
      Store(Load(work.far[c] + i) / weight, work.far[c] + i);
  }
};

template <typename Team>
void Survey(Team& team, const Work& work) {
  const Stack &fine = work.fine, &near = work.near, &far = work.far;
  // Each sigma is in its own planes' pixels. The first leaves pores out of every move.
  const float pore_sigma = fine.size == kCropSize ? 0.7f : 1.3f;
  constexpr float kNearSigma = 1.6f, kFarSigma = 2.5f;
  const bool has_masks = work.masks.data;

  team.SideBySide(4, [&](int task) {
    if (task > 0) {
      team.Each(TakeLog{task - 1}, fine);
      return team.Blur({fine, kLog + task - 1}, pore_sigma);
    }
    team.Each(CopyFeatures{}, near);
    team.Blur({near, kSoftLashes}, 1.2f);
    team.Blur({near, kSoftEyes}, 0.6f);
    team.Blur({near, kSoftBrows}, 1.0f);
    team.Blur({near, kSoftLips}, 0.7f);
    if (!has_masks) return;
    team.Each(MixBrownless{}, fine);
    team.Blur({fine, kBrownless}, pore_sigma);
    team.Each(MarkKeepsakes{}, fine);
    team.Spread({fine, kMarks}, {near, kKeepsakes});
  });

  const Slice colour{near, kColour, 3}, true_skin{near, kTrueSkin};
  team.Shrink({fine, kLog, 3}, colour);
  team.Mean(colour, work.skin(), {work.numbers, kSkinColour});
  team.Each(FindTrueSkin{false}, near);
  team.Mean(colour, true_skin, {work.numbers, kSkinColour});
  team.Each(FindTrueSkin{has_masks}, near);
  team.Mean(colour, true_skin, {work.numbers, kSkinColour});

  team.Each(WeighNear{}, near);
  team.Blur({near, kNearLuma}, kNearSigma);
  team.Blur({near, kNearWeight}, kNearSigma);
  team.Mean({near, kLuma}, {near, kSoftEyes}, {work.numbers, kEyeLuma});
  team.Each(WeighClean{}, near);
  team.Blur({near, kCleanLuma, 3}, kNearSigma);
  team.Blur({near, kNearWeight}, kNearSigma);
  team.Each(UnweighClean{}, near);

  team.Shrink(colour, {far, kFarColour});
  team.Shrink(true_skin, {far, kFarWeight});
  team.Each(WeighFar{}, far);
  team.Blur({far, 0, kFarCount}, kFarSigma);
  team.Each(UnweighFar{}, far);
  team.Blur(true_skin, 0.7f);
}
