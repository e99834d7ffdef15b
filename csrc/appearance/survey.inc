// Measures the surroundings that the moves compare each pixel with.

constexpr int kRegionArea = kRegionSize * kRegionSize;
constexpr float kNearSigma = 1.6f, kFarSigma = 2.5f;  // Each in its own planes' pixels.

// What the moves know of a pixel's surroundings, at the regions' size and at half of it.
enum Near {
  kNearLuma,
  kCleanLuma,
  kCleanLevel,
  kRoughness,
  kTrueSkin,
  kSoftOval,
  kShown,  // The oval, less what covers it.
  kSoftLashes,
  kSoftEyes,
  kSoftBrows,
  kSoftLips,
  kSoftMouth,
  kNearWeight,
  kNearCount
};
enum Far { kFarColour = 0, kFarWeight = 3, kFarCount };

struct Surroundings {
  Planes near{kNearCount, kRegionSize, kRegionSize};
  Planes far{kFarCount, kAmountSize, kAmountSize};
  Planes amounts{kAmountCount, kAmountSize, kAmountSize};
  float eye_luma = 0;
  float skin_colour[3] = {};
};

float WeightedMean(const float* values, const float* weights) {
  Real sum = 0.f, total = 0.f;
  for (int i = 0; i < kRegionArea; i += kLanes) {
    sum = sum + Load(values + i) * Load(weights + i);
    total = total + Load(weights + i);
  }
  return Sum(sum) / (Sum(total) + 1e-3f);
}

Planes ToRegionSize(const PlanesView& planes) {
  Planes half = Halve(planes);
  return half.width() == kRegionSize ? std::move(half) : Halve(half.view());
}

HWY_INLINE Real Expose(Real value, float exposure) { return Clamp(value * exposure, 0.f, 1.f); }

HWY_INLINE Real LogIntensity(const GainRequest& request, int channel, int index) {
  return Log(Expose(Load(Row(request.crop, channel, 0) + index), request.exposure) + kBlackOffset);
}

// The blur leaves pores out of every move.
void BlurPores(Planes& planes, int plane) {
  Blur(planes, plane, planes.width() == kCropSize ? 0.7f : 1.3f);
}

void SmoothLog(const GainRequest& request, int channel, Planes& log) {
  for (int i = 0; i < log.height() * log.width(); i += kLanes) {
    const Real healing = request.healing ? Load(Row(*request.healing, channel, 0) + i) : 0.f;
    Store(LogIntensity(request, channel, i) + healing, log.row(channel, 0) + i);
  }
  BlurPores(log, channel);
}

void SoftenFeatures(const GainRequest& request, Planes& near) {
  const auto soften = [&](Region region, Near plane, float sigma) {
    std::copy_n(Row(request.regions, region, 0), kRegionArea, near.row(plane, 0));
    if (sigma > 0) Blur(near, plane, sigma);
  };
  soften(kOval, kSoftOval, 0);
  soften(kOval, kShown, 0);
  soften(kMouth, kSoftMouth, 0);
  soften(kEyes, kSoftLashes, 1.2f);
  soften(kEyes, kSoftEyes, 0.6f);
  soften(kBrows, kSoftBrows, 1.0f);
  soften(kLips, kSoftLips, 0.7f);
  float* lashes = near.row(kSoftLashes, 0);
  for (int i = 0; i < kRegionArea; i += kLanes) Store(Min(2.f * Load(lashes + i), 1.f), lashes + i);
  if (!request.masks) return;
  float* shown = near.row(kShown, 0);
  for (int i = 0; i < kRegionArea; i += kLanes)
    Store(Load(shown + i) * Load(Row(*request.masks, kClear, 0) + i), shown + i);
}

// Drops what lies in the skin region but is not skin-coloured.
void FindTrueSkin(const Planes& colour, const float* region, float* skin) {
  for (int round = 0; round < 2; ++round) {
    float mean[3];
    for (int c = 0; c < 3; ++c) mean[c] = WeightedMean(colour.row(c, 0), round ? skin : region);
    for (int i = 0; i < kRegionArea; i += kLanes) {
      Real offset[3];
      for (int c = 0; c < 3; ++c) offset[c] = Load(colour.row(c, 0) + i) - mean[c];
      Store(Load(region + i) * SkinLikeness(offset), skin + i);
    }
  }
}

// Each mole and stud at the regions' size, with a margin of one element. The healer takes some for
// spots, so this looks at the crop as it came.
std::vector<float> FindKeepsakes(const GainRequest& request) {
  constexpr int kBorder = 3;  // Elements that are not searched.
  const int width = request.crop.width, factor = width / kRegionSize;
  Planes mix(1, width, width);
  for (int i = 0; i < mix.size(); i += kLanes)
    Store(Brownless(LogIntensity(request, 0, i), LogIntensity(request, 1, i)), mix.row(0, 0) + i);
  BlurPores(mix, 0);
  const int straight = 3 * factor / 2, slant = factor;
  const int steps[] = {straight, straight * width, slant * (width + 1), slant * (width - 1)};
  std::vector<float> found(kRegionArea, 0.f);
  for (int y = kBorder * factor; y < width - kBorder * factor; ++y) {
    for (int x = 0; x < width; x += kLanes) {
      const float* at = mix.row(0, y) + x;
      Real sides[4];
      for (int i = 0; i < 4; ++i) sides[i] = 0.5f * (Load(at - steps[i]) + Load(at + steps[i]));
      const Real keepsake = Keepsake(Load(at), sides);
      if (!Any(keepsake > 0.f)) continue;
      float values[kLanes];
      Store(keepsake, values);
      for (int lane = 0; lane < kLanes; ++lane) {
        const int column = (x + lane) / factor;
        if (values[lane] == 0 || column < kBorder || column >= kRegionSize - kBorder) continue;
        for (int i = 0; i < 9; ++i) {
          float& element = found[(y / factor + i / 3 - 1) * kRegionSize + column + i % 3 - 1];
          element = std::max(element, values[lane]);
        }
      }
    }
  }
  return found;
}

// The skin within a few pixels: all of it, and then only what is clean.
void SurveyNear(const Planes& colour, float exposure, Surroundings& around) {
  Planes& near = around.near;
  Planes lumas(1, kRegionSize, kRegionSize);
  const float* skin = near.row(kTrueSkin, 0);
  float *luma = lumas.row(0, 0), *weights = near.row(kNearWeight, 0);
  for (int i = 0; i < kRegionArea; i += kLanes) {
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Load(colour.row(c, 0) + i);
    const Real weight = Load(skin + i) + 0.01f;
    Store(Mean(rgb), luma + i);
    Store(Mean(rgb) * weight, near.row(kNearLuma, 0) + i);
    Store(weight, weights + i);
  }
  WeightedBlur(near, kNearWeight, kNearLuma, 1, kNearSigma);
  around.eye_luma = WeightedMean(luma, near.row(kSoftEyes, 0));

  for (int i = 0; i < kRegionArea; i += kLanes) {
    Real rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = Exp(Load(colour.row(c, 0) + i));
    const Real fine = Load(luma + i) - Load(near.row(kNearLuma, 0) + i);
    const Real weight = (Load(skin + i) + 0.01f) * Cleanness(fine);
    Store(fine * fine * Load(skin + i), near.row(kRoughness, 0) + i);
    Store(weight * Load(luma + i), near.row(kCleanLuma, 0) + i);
    Store(weight * (Mean(rgb) - kBlackOffset) / exposure, near.row(kCleanLevel, 0) + i);
    Store(weight, weights + i);
  }
  WeightedBlur(near, kNearWeight, kCleanLuma, 2, kNearSigma);
  Blur(near, kRoughness, kNearSigma);
}

void SurveyFar(const Planes& colour, Surroundings& around) {
  for (int c = 0; c < 3; ++c)
    around.skin_colour[c] = WeightedMean(colour.row(c, 0), around.near.row(kTrueSkin, 0));
  const Planes small = Halve(colour.view());
  const Planes skin = Halve({around.near.row(kTrueSkin, 0), 1, kRegionSize, kRegionSize});
  for (int i = 0; i < skin.size(); i += kLanes) {
    const Real weight = Load(skin.row(0, 0) + i) + 1e-3f;
    Store(weight, around.far.row(kFarWeight, 0) + i);
    for (int c = 0; c < 3; ++c)
      Store(weight * Load(small.row(c, 0) + i), around.far.row(kFarColour + c, 0) + i);
  }
  WeightedBlur(around.far, kFarWeight, kFarColour, 3, kFarSigma);
}
