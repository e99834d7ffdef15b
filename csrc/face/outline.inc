// The distance from a position to a closed outline: positive inside, negative outside.
FAGANS_INLINE Real SignedDistance(const Point* outline, int count, const Position& p) {
  Real nearest = 1e12f, side = -1.f;
  Point a = outline[count - 1];
  for (int i = 0; i < count; ++i) {
    const Point b = outline[i];
    const float ex = b.x - a.x, ey = b.y - a.y;
    const Real dx = p.x - a.x, dy = p.y - a.y;
    const Real along = Clamp((dx * ex + dy * ey) * (1 / (ex * ex + ey * ey + 1e-12f)), 0.f, 1.f);
    const Real gap_x = dx - along * ex, gap_y = dy - along * ey;
    nearest = Min(nearest, gap_x * gap_x + gap_y * gap_y);
    // A ray to the right crosses the outline an odd number of times from inside.
    const Real crossing = Select((dy * ex - dx * ey) * ey > 0.f, -side, side);
    side = Select(p.y < std::min(a.y, b.y), side, Select(p.y < std::max(a.y, b.y), crossing, side));
    a = b;
  }
  return side * Sqrt(nearest);
}
