// Interpolation on `Real`. Like every .inc file, it is included inside the namespace that defines
// `Real`: once for each instruction set, and once for CUDA.

struct Position {
  Real x, y;
};

// NaN becomes `low` on every instruction set, so no value can cause an out-of-bounds read.
FAGANS_INLINE Real Clamp(Real value, Real low, Real high) {
  return Min(Select(value > low, value, low), high);
}

FAGANS_INLINE Real Lerp(Real from, Real to, Real t) { return from + (to - from) * t; }

FAGANS_INLINE Real SmoothStep(Real value) {
  const Real t = Clamp(value, 0.f, 1.f);
  return t * t * (3.f - 2.f * t);
}

FAGANS_INLINE Position Transform(const Affine& m, const Position& p) {
  return {m.xx * p.x + (m.xy * p.y + m.x0), m.yx * p.x + (m.yy * p.y + m.y0)};
}

// A grid cell's top left element, and the fractional position within the cell. Positions outside
// the grid are clamped to its edge.
struct Cell {
  Real column, row, fx, fy;
};

FAGANS_INLINE Cell LocateCell(const PlanesView& grid, const Position& p) {
  const Real x = Clamp(p.x, 0.f, grid.width - 1.f), y = Clamp(p.y, 0.f, grid.height - 1.f);
  const Real column = Min(Floor(x), grid.width - 2.f), row = Min(Floor(y), grid.height - 2.f);
  return {column, row, x - column, y - row};
}

// The top left, top right, bottom left and bottom right of a cell, in N planes from `first` on.
template <int N>
FAGANS_INLINE void GatherCorners(const PlanesView& grid, int first, const Cell& cell,
                                 Real (&corners)[4 * N]) {
  int offsets[4 * N];
  for (int i = 0; i < 4 * N; ++i) {
    offsets[i] = ((first + i / 4) * grid.height + i % 4 / 2) * grid.width + i % 2;
  }
  Gather(grid, cell.column, cell.row, offsets, corners);
}

template <int N>
FAGANS_INLINE void Bilinear(const PlanesView& grid, int first, const Cell& cell, Real (&out)[N]) {
  Real c[4 * N];
  GatherCorners<N>(grid, first, cell, c);
  for (int i = 0; i < N; ++i) {
    out[i] = Lerp(Lerp(c[4 * i], c[4 * i + 1], cell.fx), Lerp(c[4 * i + 2], c[4 * i + 3], cell.fx),
                  cell.fy);
  }
}

// Two planes, interpolated affinely within the two triangles on either side of a cell's diagonal.
FAGANS_INLINE Position PiecewiseAffine(const PlanesView& grid, const Position& p) {
  const Cell cell = LocateCell(grid, p);
  Real c[8];
  GatherCorners<2>(grid, 0, cell, c);
  const auto upper = cell.fx > cell.fy;
  const Real larger = Max(cell.fx, cell.fy), smaller = Min(cell.fx, cell.fy);
  const Real x = Select(upper, c[1], c[2]), y = Select(upper, c[5], c[6]);
  return {c[0] + (x - c[0]) * larger + (c[3] - x) * smaller,
          c[4] + (y - c[4]) * larger + (c[7] - y) * smaller};
}
