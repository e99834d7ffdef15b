// The renderer's arguments, as Python gives them.
#pragma once

#include "bindings/arrays.h"
#include "render/layer.h"

namespace fagans::bindings {

// to_mesh, mesh, to_gain, gain, and the strengths of shape, skin, eyes and lips.
using EditTuple =
    std::tuple<Dense<float>, Dense<float>, Dense<float>, Dense<float>, std::array<float, 4>>;

inline std::vector<Layer> ToLayers(const std::vector<EditTuple>& edits, bool bgr) {
  std::vector<Layer> layers;
  for (const auto& [to_mesh, mesh, to_gain, gain, s] : edits) {
    const bool patched = gain.ndim() == 3 && gain.shape(0) == kPatchedPlaneCount;
    const Edit edit{ToAffine(to_mesh), ToPlanes(mesh, 2), ToAffine(to_gain),
                    ToPlanes(gain, patched ? kPatchedPlaneCount : kGainPlaneCount)};
    layers.emplace_back(edit, Strengths{s[0], s[1], s[2], s[3]}, bgr);
  }
  return layers;
}

inline std::optional<Image> ToKeep(const std::optional<py::array>& mask, const Image& source) {
  if (!mask) return {};
  const Image keep = ToImage(*mask);
  Require(keep.height == source.height && keep.width == source.width &&
              keep.depth == Depth::kUint8 && keep.channels == 1,
          "the keep mask must be 8-bit grey, and of the source's size");
  return keep;
}

}  // namespace fagans::bindings
