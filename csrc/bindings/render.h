// Conversions of edits, for the CPU's renderer and the GPU's.
#pragma once

#include "bindings/arrays.h"

namespace fagans::bindings {

// to_mesh, mesh, to_gain, gain, and the strengths of shape, skin, eyes and lips.
template <typename Gain = Dense<float>>
using EditTuple = std::tuple<Dense<float>, Dense<float>, Dense<float>, Gain, std::array<float, 4>>;

PlanesView ToGain(const Dense<float>& gain);
std::optional<Image> ToKeep(const std::optional<py::array>& keep, const Image& source);

}  // namespace fagans::bindings
