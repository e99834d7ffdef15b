// Computes the skin statistics: the masks and the local, wide and overall means that the operations
// compare each pixel with. A stage is a functor that handles element `i` of its planes. An executor
// (CpuExecutor or AppearanceProgram::Executor) runs the stages and the filters.

FAGANS_INLINE Real Expose(Real value, float exposure) { return Clamp(value * exposure, 0.f, 1.f); }

FAGANS_INLINE Real LogIntensity(Real value, float exposure) {
  return Log(Expose(value, exposure) + kBlackOffset);
}

FAGANS_INLINE Real LogIntensity(const Workspace& work, int channel, int i) {
  return LogIntensity(Load(work.crop[channel] + i), *work.scalars[kExposure]);
}

// The appearance network was trained on well-lit faces, and barely changes much darker ones.
FAGANS_INLINE float ComputeExposure(const Workspace& work) {
  constexpr float kNormalSkin = 0.5f, kMaxBoost = 16;
  const float* rgb = work.scalars[kSkinRgb];
  const float skin = (rgb[0] + rgb[1] + rgb[2]) / 3;
  return fmaxf(kNormalSkin / fmaxf(skin, kNormalSkin / kMaxBoost), 1.f);
}

template <typename Executor>
void MeasureSkinRgb(Executor& executor, const Workspace& work) {
  executor.Downsample({work.crop, 0, 3}, {work.local, kColour});
  executor.WeightedMeans({work.local, kColour, 3}, {work.regions, kSkin}, {work.scalars, kSkinRgb});
}

struct TakeLog {
  int channel;

  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const Real healing = work.healing.data ? Load(work.healing[channel] + i) : 0.f;
    Store(LogIntensity(work, channel, i) + healing, work.full[kLog + channel] + i);
  }
};

struct CopyFeatures {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const Real oval = Load(work.regions[kOval] + i), eyes = Load(work.regions[kEyes] + i);
    Store(oval, work.local[kSoftOval] + i);
    Store(work.masks.data ? oval * Load(work.masks[kClear] + i) : oval, work.local[kVisible] + i);
    Store(eyes, work.local[kSoftLashes] + i);
    Store(eyes, work.local[kSoftEyes] + i);
    Store(Load(work.regions[kBrows] + i), work.local[kSoftBrows] + i);
    Store(Load(work.regions[kLips] + i), work.local[kSoftLips] + i);
    Store(Load(work.regions[kMouth] + i), work.local[kSoftMouth] + i);
  }
};

// Reads the crop without the healing, since the healer mistakes some moles for spots.
struct MixMoleChannel {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    Store(MoleChannel(LogIntensity(work, 0, i), LogIntensity(work, 1, i)),
          work.full[kMoleChannel] + i);
  }
};

// Near the edges it reads from other rows, or writes 0. MaxPool ignores that border.
struct ScoreMoles {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const int width = work.full.size, factor = width / kRegionSize;
    const int straight = 3 * factor / 2, border = kMoleBorder * factor * width;
    if (i < border || i >= work.full.area() - border) return Store(0.f, work.full[kMoleScore] + i);
    const int steps[] = {straight, straight * width, factor * (width + 1), factor * (width - 1)};
    const float* at = work.full[kMoleChannel] + i;
    Real sides[4];
    for (int s = 0; s < 4; ++s) sides[s] = 0.5f * (Load(at - steps[s]) + Load(at + steps[s]));
    Store(MoleScore(Load(at), sides), work.full[kMoleScore] + i);
  }
};

// Removes from the skin mask whatever is not skin-coloured, and optionally moles.
struct RefineSkinMask {
  bool exclude_moles;

  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    Real offset[3];
    for (int c = 0; c < 3; ++c)
      offset[c] = Load(work.local[kColour + c] + i) - *work.scalars[kSkinColour + c];
    Real skin = Load(work.skin()(0, 0) + i) * SkinLikeness(offset);
    if (exclude_moles) skin = skin * (1.f - Load(work.local[kMoleMask] + i));
    Store(skin, work.local[kRefinedSkin] + i);
  }
};

// The stages below are normalised convolutions: a plane is multiplied by weights, both are blurred,
// and the one is divided by the other. That gives a local mean of only what the weights select.
// This stage selects the skin, for the mean over a few pixels.
struct WeightLocal {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const PlaneStack& local = work.local;
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Load(local[kColour + c] + i);
    const Real weight = Load(local[kRefinedSkin] + i) + 0.01f;
    Store(Mean(rgb), local[kLuma] + i);
    Store(Mean(rgb) * weight, local[kLocalLuma] + i);
    Store(weight, local[kLocalWeight] + i);
    Store(Min(2.f * Load(local[kSoftLashes] + i), 1.f), local[kSoftLashes] + i);
  }
};

// Selects the skin without its blemishes.
struct WeightClean {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const PlaneStack& local = work.local;
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Exp(Load(local[kColour + c] + i));
    const Real luma = Load(local[kLuma] + i), skin = Load(local[kRefinedSkin] + i);
    const Real local_luma = Load(local[kLocalLuma] + i) / Load(local[kLocalWeight] + i);
    const Real detail = luma - local_luma, weight = (skin + 0.01f) * CleanWeight(detail);
    Store(local_luma, local[kLocalLuma] + i);
    Store(detail * detail * skin, local[kRoughness] + i);
    Store(weight * luma, local[kCleanLuma] + i);
    Store(weight * (Mean(rgb) - kBlackOffset) / *work.scalars[kExposure], local[kCleanLevel] + i);
    Store(weight, local[kLocalWeight] + i);
  }
};

struct NormaliseClean {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const Real weight = Load(work.local[kLocalWeight] + i);
    for (int plane = kCleanLuma; plane <= kCleanLevel; ++plane)
      Store(Load(work.local[plane] + i) / weight, work.local[plane] + i);
  }
};

// Selects the skin, for the mean over a wider area.
struct WeightWide {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const Real weight = Load(work.wide[kWideWeight] + i) + 1e-3f;
    Store(weight, work.wide[kWideWeight] + i);
    for (int c = kWideColour; c < kWideWeight; ++c)
      Store(weight * Load(work.wide[c] + i), work.wide[c] + i);
  }
};

struct NormaliseWide {
  FAGANS_INLINE void operator()(const Workspace& work, int i) const {
    const Real weight = Load(work.wide[kWideWeight] + i);
    for (int c = kWideColour; c < kWideWeight; ++c)
      Store(Load(work.wide[c] + i) / weight, work.wide[c] + i);
  }
};

template <typename Executor>
void ComputeSkinStatistics(Executor& executor, const Workspace& work) {
  const PlaneStack &full = work.full, &local = work.local, &wide = work.wide;
  // Each sigma is in its own planes' pixels. The first hides pores from every operation.
  const float pore_sigma = full.size == kCropSize ? 0.7f : 1.3f;
  constexpr float kLocalSigma = 1.6f, kWideSigma = 2.5f;
  const bool has_masks = work.masks.data;

  executor.RunTasks(4, [&](int task) {
    if (task > 0) {
      executor.ForEachPixel(TakeLog{task - 1}, full);
      return executor.Blur({full, kLog + task - 1}, pore_sigma);
    }
    executor.ForEachPixel(CopyFeatures{}, local);
    executor.Blur({local, kSoftLashes}, 1.2f);
    executor.Blur({local, kSoftEyes}, 0.6f);
    executor.Blur({local, kSoftBrows}, 1.0f);
    executor.Blur({local, kSoftLips}, 0.7f);
    if (!has_masks) return;
    executor.ForEachPixel(MixMoleChannel{}, full);
    executor.Blur({full, kMoleChannel}, pore_sigma);
    executor.ForEachPixel(ScoreMoles{}, full);
    executor.MaxPool({full, kMoleScore}, {local, kMoleMask});
  });

  const PlaneSlice colour{local, kColour, 3}, refined_skin{local, kRefinedSkin};
  executor.Downsample({full, kLog, 3}, colour);
  executor.WeightedMeans(colour, work.skin(), {work.scalars, kSkinColour});
  executor.ForEachPixel(RefineSkinMask{false}, local);
  executor.WeightedMeans(colour, refined_skin, {work.scalars, kSkinColour});
  executor.ForEachPixel(RefineSkinMask{has_masks}, local);
  executor.WeightedMeans(colour, refined_skin, {work.scalars, kSkinColour});

  executor.ForEachPixel(WeightLocal{}, local);
  executor.Blur({local, kLocalLuma}, kLocalSigma);
  executor.Blur({local, kLocalWeight}, kLocalSigma);
  executor.WeightedMeans({local, kLuma}, {local, kSoftEyes}, {work.scalars, kEyeLuma});
  executor.ForEachPixel(WeightClean{}, local);
  executor.Blur({local, kCleanLuma, 3}, kLocalSigma);
  executor.Blur({local, kLocalWeight}, kLocalSigma);
  executor.ForEachPixel(NormaliseClean{}, local);

  executor.Downsample(colour, {wide, kWideColour});
  executor.Downsample(refined_skin, {wide, kWideWeight});
  executor.ForEachPixel(WeightWide{}, wide);
  executor.Blur({wide, 0, kWideCount}, kWideSigma);
  executor.ForEachPixel(NormaliseWide{}, wide);
  executor.Blur(refined_skin, 0.7f);
}
