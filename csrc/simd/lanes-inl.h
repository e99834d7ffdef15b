// `Real`: a SIMD vector with the operators of a float, for the instruction set that Highway is
// compiling. `scalar.h` defines the same names for CUDA, so arithmetic is written once for both.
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

// One vector load from the lowest index: the lanes that it serves, and the shuffle for them.
struct LaneLoad {
  int start;
  hn::Mask<Integers> served;
  decltype(hn::IndicesFromVec(Floats(), hn::Zero(Integers()))) shuffle;
};

HWY_INLINE LaneLoad PlanLoad(hn::Vec<Integers> index, int last_start) {
  const auto lowest = hn::Min(hn::MinOfLanes(Integers(), index), hn::Set(Integers(), last_start));
  const auto lane = hn::Sub(index, lowest);
  const auto served = hn::Lt(lane, hn::Set(Integers(), kLanes));
  return {hn::GetLane(lowest), served,
          hn::IndicesFromVec(Floats(), hn::IfThenElseZero(served, lane))};
}

// Reads N elements at fixed, ascending offsets from (column, row), which are integers. Neighbouring
// pixels read neighbouring elements, so one load and one shuffle serve many lanes. That is several
// times faster than a gather instruction.
template <int N>
HWY_INLINE void Gather(const PlanesView& planes, Real column, Real row, const int (&offsets)[N],
                       Real (&out)[N]) {
  const Integers integers;
  auto index = hn::Add(hn::Mul(hn::ConvertTo(integers, row.v), hn::Set(integers, planes.width)),
                       hn::ConvertTo(integers, column.v));
  const auto read = [&](const LaneLoad& load, int i) HWY_ATTR -> Real {
    return hn::TableLookupLanes(hn::LoadU(Floats(), planes.data + load.start + offsets[i]),
                                load.shuffle);
  };
  const int last_start =
      planes.count * planes.height * planes.width + planes.padding - offsets[N - 1] - kLanes;
  LaneLoad load = PlanLoad(index, last_start);
  HWY_UNROLL(32)
  for (int i = 0; i < N; ++i) out[i] = read(load, i);
  for (auto done = load.served; HWY_UNLIKELY(!hn::AllTrue(integers, done));
       done = hn::Or(done, load.served)) {
    load = PlanLoad(hn::IfThenElse(done, hn::Set(integers, INT32_MAX), index), last_start);
    HWY_UNROLL(32)
    for (int i = 0; i < N; ++i)
      out[i] = Select(hn::RebindMask(Floats(), load.served), read(load, i), out[i]);
  }
}

HWY_INLINE Real Load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void Store(Real value, float* to) { hn::StoreU(value.v, Floats(), to); }
HWY_INLINE Real LaneIndices(int first) { return hn::Iota(Floats(), static_cast<float>(first)); }

// Reductions across lanes. They exist on the CPU only: a GPU thread has one lane.

HWY_INLINE float SumLanes(Real a) { return hn::GetLane(hn::SumOfLanes(Floats(), a.v)); }
HWY_INLINE float MinLane(Real a) { return hn::GetLane(hn::MinOfLanes(Floats(), a.v)); }
HWY_INLINE float MaxLane(Real a) { return hn::GetLane(hn::MaxOfLanes(Floats(), a.v)); }

}  // namespace fagans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
