// Conversions between YUV and RGB at one pixel.

// Red, green and blue are 0 to 1 within their gamut.
FAGANS_INLINE void ToRgb(const YuvCoding& coding, const Real (&yuv)[3], Real (&rgb)[3]) {
  const float red = coding.red_share, blue = coding.blue_share;
  const Real luma = (yuv[0] - coding.black) * (1 / coding.luma_range);
  const Real bluer = (yuv[1] - coding.neutral) * (2 * (1 - blue) / coding.chroma_range);
  const Real redder = (yuv[2] - coding.neutral) * (2 * (1 - red) / coding.chroma_range);
  rgb[0] = luma + redder;
  rgb[1] = luma - (red * redder + blue * bluer) * (1 / (1 - red - blue));
  rgb[2] = luma + bluer;
}

// Only the change that shading makes is converted back, so without a gain it is exactly zero.
FAGANS_INLINE void ToYuvChange(const YuvCoding& coding, const Real (&rgb)[3], Real (&change)[3]) {
  const float red = coding.red_share, blue = coding.blue_share;
  const Real luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
  change[0] = luma * coding.luma_range;
  change[1] = (rgb[2] - luma) * (coding.chroma_range / (2 * (1 - blue)));
  change[2] = (rgb[0] - luma) * (coding.chroma_range / (2 * (1 - red)));
}

FAGANS_INLINE float MaxSample(const YuvCoding& coding) { return 2 * coding.neutral - coding.step; }

FAGANS_INLINE Real ToSample(const YuvCoding& coding, Real value) {
  return coding.step * Floor(Clamp(value, 0.f, MaxSample(coding)) * (1 / coding.step) + 0.5f);
}
