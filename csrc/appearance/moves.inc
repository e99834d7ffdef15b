// The bounded moves at one pixel. The constants belong to the trained planner: it learned its
// amounts and dials with exactly these.

// Keeps the logarithm of deep shadows, and their noise, in bounds.
constexpr float kBlackOffset = 0.03f;

FAGANS_INLINE Real Mean(const Real* rgb) { return (rgb[0] + rgb[1] + rgb[2]) * (1.f / 3); }

// Fades out large differences: they are nostrils, frames or hair, not blemishes.
FAGANS_INLINE Real UnlessEdge(Real difference, float limit) {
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

// A mix of log red and green that a mole dims and a pimple, which takes mostly green, does not.
FAGANS_INLINE Real Brownless(Real red, Real green) { return 1.6f * red - 0.43f * green; }

// 1 in a mole or a stud: a dot that stands out in every direction, as a wrinkle does not. `sides`
// are the means of four opposite pairs. Moles in studio portraits measure 0.07 to 0.2.
FAGANS_INLINE Real Keepsake(Real centre, const Real (&sides)[4]) {
  const Real darker = Min(Min(sides[0], sides[1]), Min(sides[2], sides[3])) - centre;
  const Real brighter = centre - Max(Max(sides[0], sides[1]), Max(sides[2], sides[3]));
  return SmoothStep((Max(darker, 0.5f * brighter) - 0.06f) * (1 / 0.03f));
}

// A pixel against the skin round it, in log intensities.
struct Contrast {
  Real luma;
  Real fine;      // Against the skin within a few pixels: spots and bumps.
  Real wide;      // That skin against the wider area: shadows and shine.
  Real broad;     // The wider area against all the skin: dark circles.
  Real tint[3];   // Colour against the wider area: blotches.
  Real flush[3];  // The wider area's colour against all the skin: a red nose or cheek.
};

FAGANS_INLINE Contrast Compare(const Real* colour, Real near_luma, const Real* far_colour,
                               const Real* skin_colour) {
  const Real luma = Mean(colour), far_luma = Mean(far_colour), skin_luma = Mean(skin_colour);
  Contrast contrast{
      luma,           luma - near_luma, near_luma - far_luma, far_luma - skin_luma, {0.f, 0.f, 0.f},
      {0.f, 0.f, 0.f}};
  for (int c = 0; c < 3; ++c) {
    contrast.tint[c] = (colour[c] - luma) - (far_colour[c] - far_luma);
    contrast.flush[c] = (far_colour[c] - far_luma) - (skin_colour[c] - skin_luma);
  }
  return contrast;
}

// Near 0 for a pixel that stands out from the skin round it: part of a spot or a hair.
FAGANS_INLINE Real Cleanness(Real fine) {
  const Real squared = fine * fine * (1 / (0.03f * 0.03f));
  return 1.f / (1.f + squared * squared) + 1e-3f;
}

FAGANS_INLINE Real Shading(Real wide, const Real* amounts) {
  return UnlessEdge(-wide, 0.5f) *
         Select(wide < 0.f, 0.6f * amounts[kShadows], 0.5f * amounts[kShine]);
}

FAGANS_INLINE Real LiftHollows(const Contrast& contrast, const Real* amounts) {
  return amounts[kHollows] * UnlessEdge(Max(-contrast.broad, 0.f), 0.5f);
}

FAGANS_INLINE void EvenSkin(const Contrast& contrast, const Real* amounts, Real* gain) {
  const Real fine = UnlessEdge(contrast.fine, 0.35f);
  const Real lift = Shading(contrast.wide, amounts) -
                    fine * Select(fine < 0.f, 0.9f * amounts[kSpots], 0.8f * amounts[kBumps]);
  for (int c = 0; c < 3; ++c) {
    gain[c] = lift - 0.7f * amounts[kBlotches] * UnlessEdge(contrast.tint[c], 0.25f) -
              amounts[kFlushes] * UnlessEdge(contrast.flush[c], 0.15f);
  }
}

FAGANS_INLINE Real Darkness(const Contrast& contrast) {
  return Clamp(contrast.fine + contrast.wide, -0.8f, 0.f);
}

FAGANS_INLINE Real DefineEyes(const Contrast& contrast, const float* dials, Real lashes, Real eyes,
                              Real brows, float eye_luma) {
  const Real deepest = -0.3f * (1.f - eyes);  // Or the iris would lose its colour.
  return Darkness(contrast) * (0.35f * dials[kLashes] * lashes + 0.3f * dials[kBrowDepth] * brows) +
         0.4f * dials[kWhites] * Clamp(contrast.luma - eye_luma, 0.f, 0.6f) * eyes +
         0.5f * dials[kSparkle] * Clamp(contrast.fine, deepest, 0.3f) * (lashes + brows);
}

FAGANS_INLINE Real Redness(const Contrast& contrast) {
  return Clamp(contrast.tint[0] - contrast.tint[1], 0.f, 0.3f);
}

// Deepens the red that the lips already have, at constant mean log intensity.
FAGANS_INLINE void DefineLips(const Contrast& contrast, const float* dials, Real lips, Real* gain) {
  const Real depth = 0.25f * dials[kLipDepth] * Darkness(contrast);
  const Real red = 0.9f * dials[kLipColour] * Redness(contrast);
  constexpr float kTint[] = {0.5f, -0.35f, -0.15f};
  for (int c = 0; c < 3; ++c) gain[c] = lips * (depth + red * kTint[c]);
}

// Teeth are as bright as the skin or nearly, and less red than it. Gums and tongue are not.
FAGANS_INLINE void BrightenTeeth(const Contrast& contrast, const Real* colour, const float* dials,
                                 Real mouth, Real* gain) {
  const Real enamel = SmoothStep((contrast.fine + contrast.wide + 0.6f) * (1 / 0.4f)) *
                      SmoothStep(1.f - Redness(contrast) * (1 / 0.08f));
  const Real stain = Clamp(colour[1] - colour[2], 0.f, 0.3f);
  constexpr float kUnstain[] = {-0.1f, 0.f, 0.4f};
  for (int c = 0; c < 3; ++c)
    gain[c] = gain[c] + dials[kTeeth] * mouth * enamel * (0.08f + stain * kUnstain[c]);
}
