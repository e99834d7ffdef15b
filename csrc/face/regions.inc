// The region masks at one pixel.

FAGANS_INLINE Real SignedDistance(const Outline& outline, int x, int y) {
  if ((outline.bounds & Box{x, y, x + kLanes, y + 1}).empty()) return -2 * kSkinClearance;
  return SignedDistance(outline.points, outline.count, {LaneIndices(x), static_cast<float>(y)});
}

FAGANS_INLINE Real Coverage(Real distance, float dilation) {
  return Clamp(distance + dilation, 0.f, 1.f);
}

FAGANS_INLINE void DrawRegions(const Outlines& face, int x, int y, float* masks) {
  constexpr float kLast = kRegionSize - 1;
  constexpr int kArea = kRegionSize * kRegionSize;
  // A face that reaches the crop's edge fades out before it, or the edge would show.
  const Real inset =
      Min(Min(LaneIndices(x), kLast - LaneIndices(x)), std::min<float>(y, kLast - y));
  const Real oval =
      SmoothStep(Min(SignedDistance(face.oval, x, y) + kOvalDilation, inset - 2.f) / kOvalFade);
  const Real lip = SignedDistance(face.lips, x, y);
  const Real eye = Max(SignedDistance(face.eyes[0], x, y), SignedDistance(face.eyes[1], x, y));
  const Real brow = Max(SignedDistance(face.brows[0], x, y), SignedDistance(face.brows[1], x, y));
  const Real teeth = Coverage(SignedDistance(face.mouth, x, y), kFeatureDilation);
  float* at = masks + y * kRegionSize + x;
  Store(oval, at + kOval * kArea);
  Store(oval * (1.f - Coverage(Max(lip, Max(eye, brow)), kSkinClearance)), at + kSkin * kArea);
  Store(Coverage(lip, kFeatureDilation) * (1.f - teeth), at + kLips * kArea);
  Store(Coverage(eye, kFeatureDilation), at + kEyes * kArea);
  Store(Coverage(brow, kFeatureDilation), at + kBrows * kArea);
  Store(teeth, at + kMouth * kArea);
}
