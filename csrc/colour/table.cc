#include "colour/table.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "colour/table.cc"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {
namespace {

#include "image/rows.inc"

// Smaller than one step of 16 bits, and larger than a float's rounding.
constexpr float kSameColour = 4e-6f;

// Below this error, one Gauss-Newton step is accurate to a tenth of an 8-bit level.
constexpr float kSmallChange = 0.02f;

struct Colour {
  Real r, g, b;
  HWY_INLINE Colour() {}
  HWY_INLINE Colour(Real r, Real g, Real b) : r(r), g(g), b(b) {}
};

HWY_INLINE Colour operator+(const Colour& a, const Colour& b) {
  return {a.r + b.r, a.g + b.g, a.b + b.b};
}
HWY_INLINE Colour operator-(const Colour& a, const Colour& b) {
  return {a.r - b.r, a.g - b.g, a.b - b.b};
}
HWY_INLINE Colour operator*(const Colour& a, Real k) { return {a.r * k, a.g * k, a.b * k}; }
HWY_INLINE Real Dot(const Colour& a, const Colour& b) { return a.r * b.r + a.g * b.g + a.b * b.b; }
HWY_INLINE Colour Cross(const Colour& a, const Colour& b) {
  return {a.g * b.b - a.b * b.g, a.b * b.r - a.r * b.b, a.r * b.g - a.g * b.r};
}
HWY_INLINE Real ZeroOrOne(Mask mask) { return Select(mask, 1.f, 0.f); }
HWY_INLINE Real Saturate(Real value) {
  return Select(value > 0.f, Min(value, 1.f), 0.f);
}  // NaN too.

// Neighbouring pixels' entries lie too far apart for `Gather`, which takes twice as long here.
HWY_INLINE Colour GatherEntry(const ColourTable& table, Real position) {
  const auto index = hn::ConvertTo(Integers(), position.v);
  return {hn::GatherIndex(Floats(), table.colours, index),
          hn::GatherIndex(Floats(), table.colours + 1, index),
          hn::GatherIndex(Floats(), table.colours + 2, index)};
}

// Simplex (tetrahedral) interpolation. The point's coordinates are the square roots of the pixel's
// values. From its cell's first corner, it steps along the axes in order of their fractions.
template <int N>
HWY_INLINE Colour LookUp(const ColourTable& table, const Real (&point)[N], Colour (&slopes)[N]) {
  const float cells = table.steps - 1;
  Real fraction[N], rank[N], position = 0.f;
  float strides[N], stride = 3;
  for (int i = N - 1; i >= 0; --i, stride *= table.steps) {
    const Real cell = Min(Floor(point[i] * cells), cells - 1);
    fraction[i] = point[i] * cells - cell;
    position = position + cell * (strides[i] = stride);
    rank[i] = 0.f;
    slopes[i] = {0.f, 0.f, 0.f};
    for (int j = i + 1; j < N; ++j) {
      const Real later = ZeroOrOne(fraction[i] < fraction[j]);
      rank[i] = rank[i] + later;
      rank[j] = rank[j] + (1.f - later);
    }
  }
  Colour corner = GatherEntry(table, position), colour = corner;
  for (int order = 0; order < N; ++order) {
    Real taken[N];
    for (int i = 0; i < N; ++i) {
      taken[i] = ZeroOrOne(Abs(rank[i] - static_cast<float>(order)) < 0.5f);
      position = position + taken[i] * strides[i];
    }
    const Colour next = GatherEntry(table, position);
    for (int i = 0; i < N; ++i) slopes[i] = slopes[i] + (next - corner) * taken[i];
    corner = next;
  }
  for (int i = 0; i < N; ++i) {
    colour = colour + slopes[i] * fraction[i];
    slopes[i] = slopes[i] * cells;
  }
  return colour;
}

// One damped Gauss-Newton step: the smallest change of the point that adds `error` to its colour.
template <int N>
HWY_INLINE void GaussNewtonStep(Colour (&slopes)[N], const Colour& error, Real (&point)[N]) {
  Real trace = 1e-3f;
  for (int i = 0; i < N; ++i) {
    // An ink at zero cannot decrease further, so it is left out of the step.
    if (N == 4) slopes[i] = slopes[i] * ZeroOrOne(Max(point[i], Dot(slopes[i], error)) > 0.f);
    trace = trace + Dot(slopes[i], slopes[i]);
  }
  Colour solution = error * (1.f / trace);
  if constexpr (N > 1) {
    const Real damping = trace * (N == 4 ? 4e-3f : 5e-4f);
    Colour r{damping, 0.f, 0.f}, g{0.f, damping, 0.f}, b{0.f, 0.f, damping};
    for (const Colour& slope : slopes) {
      r = r + slope * slope.r;
      g = g + slope * slope.g;
      b = b + slope * slope.b;
    }
    const Colour gb = Cross(g, b);
    solution = (gb * error.r + Cross(b, r) * error.g + Cross(r, g) * error.b) * (1.f / Dot(r, gb));
  }
  for (int i = 0; i < N; ++i) point[i] = Saturate(point[i] + Dot(slopes[i], solution));
}

template <typename Sample, int N>
HWY_INLINE void LoadPoint(const Planes& row, int x, Real (&point)[N]) {
  for (int i = 0; i < N; ++i) point[i] = Sqrt(Saturate(Load(row.row(i, 0) + x) / kWhite<Sample>));
}

template <typename Sample, int N>
void ToSrgbRows(const ColourTable& table, const Image& pixels, const Image& srgb) {
  const int width = RoundUp(pixels.width, kMaxLanes);
  Planes native(N, 1, width), converted(3, 1, width);
  for (int y = 0; y < pixels.height; ++y) {
    ReadRow<Sample, N>(pixels, y, 0, width, native.row(0, 0), width);
    for (int x = 0; x < width; x += kLanes) {
      Real point[N];
      Colour slopes[N];
      LoadPoint<Sample>(native, x, point);
      const Colour colour = LookUp(table, point, slopes);
      Store(colour.r, converted.row(0, 0) + x);
      Store(colour.g, converted.row(1, 0) + x);
      Store(colour.b, converted.row(2, 0) + x);
    }
    WriteRow<float, 3>(srgb, y, converted.row(0, 0), width);
  }
}

template <typename Sample, int N>
void MatchSrgbRows(const ColourTable& table, const Image& pixels, const Image& srgb) {
  constexpr int kSteps = N == 4 ? 5 : 2;
  const int width = RoundUp(pixels.width, kMaxLanes);
  Planes native(N, 1, width), targets(3, 1, width);
  for (int y = 0; y < pixels.height; ++y) {
    ReadRow<Sample, N>(pixels, y, 0, width, native.row(0, 0), width);
    ReadRow<float, 3>(srgb, y, 0, width, targets.row(0, 0), width);
    for (int x = 0; x < width; x += kLanes) {
      const Colour target{Load(targets.row(0, 0) + x), Load(targets.row(1, 0) + x),
                          Load(targets.row(2, 0) + x)};
      Real point[N];
      Colour slopes[N];
      LoadPoint<Sample>(native, x, point);
      Colour error = target - LookUp(table, point, slopes);
      const Mask differs = Dot(error, error) > kSameColour * kSameColour;
      if (!Any(differs)) continue;
      for (int step = 0; step < kSteps; ++step) {
        if (step) error = target - LookUp(table, point, slopes);
        GaussNewtonStep(slopes, error, point);
        if (N < 4 && !Any(Dot(error, error) > kSmallChange * kSmallChange)) break;
      }
      for (int i = 0; i < N; ++i) {
        Real value = point[i] * point[i] * kWhite<Sample>;
        if (!std::is_same_v<Sample, float>) value = Floor(value + 0.5f);
        Store(Select(differs, value, Load(native.row(i, 0) + x)), native.row(i, 0) + x);
      }
    }
    WriteRow<Sample, N>(pixels, y, native.row(0, 0), width);
  }
}

}  // namespace

void ToSrgbKernel(const ColourTable& table, const Image& pixels, const Image& srgb) {
  DispatchFormat(pixels, [&](auto sample, auto channels) {
    ToSrgbRows<decltype(sample), decltype(channels)::value>(table, pixels, srgb);
  });
}

void MatchSrgbKernel(const ColourTable& table, const Image& pixels, const Image& srgb) {
  DispatchFormat(pixels, [&](auto sample, auto channels) {
    MatchSrgbRows<decltype(sample), decltype(channels)::value>(table, pixels, srgb);
  });
}

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fagans {

HWY_EXPORT(ToSrgbKernel);
HWY_EXPORT(MatchSrgbKernel);

void ToSrgb(const ColourTable& table, const Image& pixels, const Image& srgb) {
  HWY_DYNAMIC_DISPATCH(ToSrgbKernel)(table, pixels, srgb);
}

void MatchSrgb(const ColourTable& table, const Image& pixels, const Image& srgb) {
  HWY_DYNAMIC_DISPATCH(MatchSrgbKernel)(table, pixels, srgb);
}

}  // namespace fagans
#endif
