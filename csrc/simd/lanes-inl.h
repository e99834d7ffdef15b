// `Real`: a vector of floats that reads like one float, for whichever instruction set Highway is
// compiling. `scalar.h` offers the same names for CUDA, so arithmetic is written once for both.
#if defined(FAGANS_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FAGANS_LANES_INL_H_
#undef FAGANS_LANES_INL_H_
#else
#define FAGANS_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <cstdint>
#include <cstring>

#include "base/planes.h"
#include "base/shapes.h"

#undef FAGANS_INLINE
#define FAGANS_INLINE HWY_INLINE

HWY_BEFORE_NAMESPACE();
namespace fagans::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kMaxLanes>;
using Integers = hn::RebindToSigned<Floats>;
using Mask = hn::Mask<Floats>;
inline constexpr int kLanes = hn::MaxLanes(Floats());

struct Real {
  hn::Vec<Floats> v;
  HWY_INLINE Real() {}
  HWY_INLINE Real(hn::Vec<Floats> lanes) : v(lanes) {}
  HWY_INLINE Real(float value) : v(hn::Set(Floats(), value)) {}
};

HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.v, b.v); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.v, b.v); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.v, b.v); }
HWY_INLINE Real operator/(Real a, Real b) { return hn::Div(a.v, b.v); }
HWY_INLINE Real operator-(Real a) { return hn::Neg(a.v); }
HWY_INLINE Mask operator<(Real a, Real b) { return hn::Lt(a.v, b.v); }
HWY_INLINE Mask operator>(Real a, Real b) { return hn::Gt(a.v, b.v); }
HWY_INLINE Real Select(Mask mask, Real yes, Real no) { return hn::IfThenElse(mask, yes.v, no.v); }
HWY_INLINE bool Any(Mask mask) { return !hn::AllFalse(Floats(), mask); }
HWY_INLINE Real Min(Real a, Real b) { return hn::Min(a.v, b.v); }
HWY_INLINE Real Max(Real a, Real b) { return hn::Max(a.v, b.v); }
HWY_INLINE Real Abs(Real a) { return hn::Abs(a.v); }
HWY_INLINE Real Floor(Real a) { return hn::Floor(a.v); }
HWY_INLINE Real Sqrt(Real a) { return hn::Sqrt(a.v); }
HWY_INLINE Real Exp(Real a) { return hn::Exp(Floats(), a.v); }
HWY_INLINE Real Log(Real a) { return hn::Log(Floats(), a.v); }

// The lanes whose elements lie within one vector of the lowest index, and how to shuffle them out.
struct Run {
  int start;
  hn::Mask<Integers> served;
  decltype(hn::IndicesFromVec(Floats(), hn::Zero(Integers()))) shuffle;
};

HWY_INLINE Run LowestRun(hn::Vec<Integers> index, int last_start) {
  const auto lowest = hn::Min(hn::MinOfLanes(Integers(), index), hn::Set(Integers(), last_start));
  const auto lane = hn::Sub(index, lowest);
  const auto served = hn::Lt(lane, hn::Set(Integers(), kLanes));
  return {hn::GetLane(lowest), served,
          hn::IndicesFromVec(Floats(), hn::IfThenElseZero(served, lane))};
}

// N elements at fixed, rising distances from (column, row), which are whole numbers.
// Neighbouring pixels read neighbouring elements, so one load and one shuffle serve many lanes.
// That is several times faster than a gather instruction.
template <int N>
HWY_INLINE void Fetch(const PlanesView& planes, Real column, Real row, const int (&distances)[N],
                      Real (&out)[N]) {
  const Integers integers;
  auto index = hn::Add(hn::Mul(hn::ConvertTo(integers, row.v), hn::Set(integers, planes.width)),
                       hn::ConvertTo(integers, column.v));
  const auto read = [&](const Run& run, int i) HWY_ATTR -> Real {
    return hn::TableLookupLanes(hn::LoadU(Floats(), planes.data + run.start + distances[i]),
                                run.shuffle);
  };
  const int last_start =
      planes.count * planes.height * planes.width + planes.slack - distances[N - 1] - kLanes;
  Run run = LowestRun(index, last_start);
  HWY_UNROLL(32)
  for (int i = 0; i < N; ++i) out[i] = read(run, i);
  for (auto done = run.served; HWY_UNLIKELY(!hn::AllTrue(integers, done));
       done = hn::Or(done, run.served)) {
    run = LowestRun(hn::IfThenElse(done, hn::Set(integers, INT32_MAX), index), last_start);
    HWY_UNROLL(32)
    for (int i = 0; i < N; ++i)
      out[i] = Select(hn::RebindMask(Floats(), run.served), read(run, i), out[i]);
  }
}

HWY_INLINE Real Load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void Store(Real value, float* to) { hn::StoreU(value.v, Floats(), to); }
HWY_INLINE Real Columns(int first) { return hn::Iota(Floats(), static_cast<float>(first)); }

// The rest exists on the CPU only: a GPU thread has one lane.

HWY_INLINE float Sum(Real a) { return hn::GetLane(hn::SumOfLanes(Floats(), a.v)); }
HWY_INLINE float Lowest(Real a) { return hn::GetLane(hn::MinOfLanes(Floats(), a.v)); }
HWY_INLINE float Highest(Real a) { return hn::GetLane(hn::MaxOfLanes(Floats(), a.v)); }

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
