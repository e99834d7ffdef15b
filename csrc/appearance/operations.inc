// The skin and feature operations at one pixel. The appearance network was trained with exactly
// these constants, so changing one changes what its outputs mean.

// Added before the logarithm, so that deep shadows and their noise stay bounded.
constexpr float kBlackOffset = 0.03f;

FAGANS_INLINE Real Mean(const Real* rgb) { return (rgb[0] + rgb[1] + rgb[2]) * (1.f / 3); }

// Fades out large differences: they are nostrils, glasses or hair, not blemishes.
FAGANS_INLINE Real SuppressEdges(Real difference, float limit) {
  return difference * Exp(difference * difference * (-1 / (limit * limit)));
}

// 1 for the skin's mean log colour, falling to 0 for a fringe, glasses or a beard.
FAGANS_INLINE Real SkinLikeness(const Real* offset) {
  const Real luma = Mean(offset);
  Real chroma = 0.f;
  for (int c = 0; c < 3; ++c) chroma = chroma + (offset[c] - luma) * (offset[c] - luma);
  const Real brightness = luma * luma * (1 / 0.49f), colour = chroma * (1 / 0.09f);
  // The cap keeps weights out of the denormal range, where arithmetic is slow.
  return Exp(-Min(brightness * brightness + colour * colour, 30.f));
}

// A mix of log red and green in which a mole is dark. A pimple, which mostly lacks green, is not.
FAGANS_INLINE Real MoleChannel(Real red, Real green) { return 1.6f * red - 0.43f * green; }

// 1 in a mole or a stud: a dot that differs from its surroundings in every direction, unlike a
// wrinkle. `sides` are the means of four opposite pairs. Moles in studio portraits differ by 0.07
// to 0.2.
FAGANS_INLINE Real MoleScore(Real centre, const Real (&sides)[4]) {
  const Real darker = Min(Min(sides[0], sides[1]), Min(sides[2], sides[3])) - centre;
  const Real brighter = centre - Max(Max(sides[0], sides[1]), Max(sides[2], sides[3]));
  return SmoothStep((Max(darker, 0.5f * brighter) - 0.06f) * (1 / 0.03f));
}

// Band-pass differences between a pixel and the skin around it, in log intensities.
struct Contrast {
  Real luma;
  Real fine;      // Pixel minus local mean: spots and bumps.
  Real medium;    // Local mean minus wide mean: shadows and shine.
  Real coarse;    // Wide mean minus the whole skin's mean: dark circles.
  Real tint[3];   // The pixel's chroma minus the wide mean's: blotches.
  Real flush[3];  // The wide mean's chroma minus the whole skin's: a red nose or cheek.
};

FAGANS_INLINE Contrast MeasureContrast(const Real* colour, Real local_luma, const Real* wide_colour,
                                       const Real* skin_colour) {
  const Real luma = Mean(colour), wide_luma = Mean(wide_colour), skin_luma = Mean(skin_colour);
  Contrast contrast{luma,
                    luma - local_luma,
                    local_luma - wide_luma,
                    wide_luma - skin_luma,
                    {0.f, 0.f, 0.f},
                    {0.f, 0.f, 0.f}};
  for (int c = 0; c < 3; ++c) {
    contrast.tint[c] = (colour[c] - luma) - (wide_colour[c] - wide_luma);
    contrast.flush[c] = (wide_colour[c] - wide_luma) - (skin_colour[c] - skin_luma);
  }
  return contrast;
}

// Near 0 for a pixel that differs from the skin around it, as in a spot or a hair.
FAGANS_INLINE Real CleanWeight(Real fine) {
  const Real squared = fine * fine * (1 / (0.03f * 0.03f));
  return 1.f / (1.f + squared * squared) + 1e-3f;
}

FAGANS_INLINE Real Shading(Real medium, const Real* amounts) {
  return SuppressEdges(-medium, 0.5f) *
         Select(medium < 0.f, 0.6f * amounts[kShadows], 0.5f * amounts[kShine]);
}

FAGANS_INLINE Real BrightenHollows(const Contrast& contrast, const Real* amounts) {
  return amounts[kHollows] * SuppressEdges(Max(-contrast.coarse, 0.f), 0.5f);
}

FAGANS_INLINE void EvenSkin(const Contrast& contrast, const Real* amounts, Real* gain) {
  const Real fine = SuppressEdges(contrast.fine, 0.35f);
  const Real luma_gain = Shading(contrast.medium, amounts) -
                         fine * Select(fine < 0.f, 0.9f * amounts[kSpots], 0.8f * amounts[kBumps]);
  for (int c = 0; c < 3; ++c) {
    gain[c] = luma_gain - 0.7f * amounts[kBlotches] * SuppressEdges(contrast.tint[c], 0.25f) -
              amounts[kFlushes] * SuppressEdges(contrast.flush[c], 0.15f);
  }
}

FAGANS_INLINE Real Darkness(const Contrast& contrast) {
  return Clamp(contrast.fine + contrast.medium, -0.8f, 0.f);
}

FAGANS_INLINE Real EnhanceEyes(const Contrast& contrast, const float* strengths, Real lashes,
                               Real eyes, Real brows, float eye_luma) {
  const Real min_gain = -0.3f * (1.f - eyes);  // Or the iris would lose its colour.
  return Darkness(contrast) *
             (0.35f * strengths[kLashes] * lashes + 0.3f * strengths[kBrowDepth] * brows) +
         0.4f * strengths[kWhites] * Clamp(contrast.luma - eye_luma, 0.f, 0.6f) * eyes +
         0.5f * strengths[kSparkle] * Clamp(contrast.fine, min_gain, 0.3f) * (lashes + brows);
}

FAGANS_INLINE Real Redness(const Contrast& contrast) {
  return Clamp(contrast.tint[0] - contrast.tint[1], 0.f, 0.3f);
}

// Deepens the red that the lips already have, at constant mean log intensity.
FAGANS_INLINE void EnhanceLips(const Contrast& contrast, const float* strengths, Real lips,
                               Real* gain) {
  const Real depth = 0.25f * strengths[kLipDepth] * Darkness(contrast);
  const Real red = 0.9f * strengths[kLipColour] * Redness(contrast);
  constexpr float kTint[] = {0.5f, -0.35f, -0.15f};
  for (int c = 0; c < 3; ++c) gain[c] = lips * (depth + red * kTint[c]);
}

// Teeth are as bright as the skin or nearly, and less red than it. Gums and tongue are not.
FAGANS_INLINE void BrightenTeeth(const Contrast& contrast, const Real* colour,
                                 const float* strengths, Real mouth, Real* gain) {
  const Real enamel = SmoothStep((contrast.fine + contrast.medium + 0.6f) * (1 / 0.4f)) *
                      SmoothStep(1.f - Redness(contrast) * (1 / 0.08f));
  const Real stain = Clamp(colour[1] - colour[2], 0.f, 0.3f);
  constexpr float kStainRemoval[] = {-0.1f, 0.f, 0.4f};
  for (int c = 0; c < 3; ++c)
    gain[c] = gain[c] + strengths[kTeeth] * mouth * enamel * (0.08f + stain * kStainRemoval[c]);
}
