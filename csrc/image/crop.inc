// Converts one crop pixel's averaged samples to red, green and blue, 0 to 1.
template <int kColours>
FAGANS_INLINE void CropPixelToRgb(const Image& photo, const CropOptions& options,
                                  const Position& pixel, const Real (&colour)[kColours],
                                  float white, Real (&rgb)[3]) {
  Real scale = 1.f / white;
  if (options.black_outside) {
    const Position p = Transform(options.to_photo, pixel);
    const Real inset = Min(Min(p.x, photo.width - 1.f - p.x), Min(p.y, photo.height - 1.f - p.y));
    scale = Select(inset < -0.5f, 0.f, scale);
  }
  for (int c = 0; c < 3; ++c)
    rgb[c] = (options.bgr ? colour[(2 - c) % kColours] : colour[c % kColours]) * scale;
}
