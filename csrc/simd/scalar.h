// The names of `lanes-inl.h` for one pixel at a time, on a CUDA thread or on the host.
#pragma once

#include <cmath>

#include "base/host_device.h"
#include "base/planes.h"
#include "base/shapes.h"

#undef FAGANS_INLINE
#define FAGANS_INLINE FAGANS_HOST_DEVICE

namespace fagans::scalar {

using Real = float;
inline constexpr int kLanes = 1;

FAGANS_INLINE Real Select(bool mask, Real yes, Real no) { return mask ? yes : no; }
FAGANS_INLINE bool Any(bool mask) { return mask; }
FAGANS_INLINE Real Min(Real a, Real b) { return fminf(a, b); }
FAGANS_INLINE Real Max(Real a, Real b) { return fmaxf(a, b); }
FAGANS_INLINE Real Abs(Real a) { return fabsf(a); }
FAGANS_INLINE Real Floor(Real a) { return floorf(a); }
FAGANS_INLINE Real Sqrt(Real a) { return sqrtf(a); }
FAGANS_INLINE Real Exp(Real a) { return expf(a); }
FAGANS_INLINE Real Log(Real a) { return logf(a); }
FAGANS_INLINE Real Load(const float* from) { return *from; }
FAGANS_INLINE void Store(Real value, float* to) { *to = value; }
FAGANS_INLINE Real LaneIndices(int first) { return static_cast<float>(first); }

template <int N>
FAGANS_INLINE void Gather(const PlanesView& planes, Real column, Real row, const int (&offsets)[N],
                          Real (&out)[N]) {
  const float* base = planes.data + static_cast<int>(row) * planes.width + static_cast<int>(column);
  for (int i = 0; i < N; ++i) out[i] = base[offsets[i]];
}

}  // namespace fagans::scalar
