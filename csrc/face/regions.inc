// The region masks at one pixel.

FAGANS_INLINE Real DepthInside(const Feature& feature, int x, int y) {
  if ((feature.reach & Box{x, y, x + kLanes, y + 1}).empty()) return -2 * kSkinClearance;
  return DepthInside(feature.points, feature.count, {Columns(x), static_cast<float>(y)});
}

FAGANS_INLINE Real Cover(Real depth, float growth) { return Clamp(depth + growth, 0.f, 1.f); }

FAGANS_INLINE void DrawRegions(const Outlines& face, int x, int y, float* masks) {
  constexpr float kLast = kRegionSize - 1;
  constexpr int kArea = kRegionSize * kRegionSize;
  // A face that reaches the crop's edge fades out before it, or the edge would show.
  const Real inset = Min(Min(Columns(x), kLast - Columns(x)), std::min<float>(y, kLast - y));
  const Real oval =
      SmoothStep(Min(DepthInside(face.oval, x, y) + kOvalGrowth, inset - 2.f) / kOvalFade);
  const Real lip = DepthInside(face.lips, x, y);
  const Real eye = Max(DepthInside(face.eyes[0], x, y), DepthInside(face.eyes[1], x, y));
  const Real brow = Max(DepthInside(face.brows[0], x, y), DepthInside(face.brows[1], x, y));
  const Real teeth = Cover(DepthInside(face.mouth, x, y), kFeatureGrowth);
  float* at = masks + y * kRegionSize + x;
  Store(oval, at + kOval * kArea);
  Store(oval * (1.f - Cover(Max(lip, Max(eye, brow)), kSkinClearance)), at + kSkin * kArea);
  Store(Cover(lip, kFeatureGrowth) * (1.f - teeth), at + kLips * kArea);
  Store(Cover(eye, kFeatureGrowth), at + kEyes * kArea);
  Store(Cover(brow, kFeatureGrowth), at + kBrows * kArea);
  Store(teeth, at + kMouth * kArea);
}
