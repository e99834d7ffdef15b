// Conversions of layers, for the CPU's renderer and the GPU's.
#pragma once

#include "bindings/arrays.h"
#include "render/layer.h"

namespace fagans::bindings {

// `Layer` of fagans_fast/render/layers.py.
template <typename GainType = Dense<float>>
using LayerTuple =
    std::tuple<Dense<float>, Dense<float>, Dense<float>, GainType, std::array<float, 4>>;

// The result points into the tuple's arrays.
template <typename GainType, typename ConvertGain>
std::pair<Edit, Factors> UnpackLayer(const LayerTuple<GainType>& layer, ConvertGain convert_gain) {
  const auto& [to_mesh, mesh, to_gain, gain, factors] = layer;
  const auto& [shape, skin, eyes, lips] = factors;
  return {{ToAffine(to_mesh), ToPlanes(mesh, 2), ToAffine(to_gain), convert_gain(gain)},
          {shape, skin, eyes, lips}};
}

PlanesView ToGain(const Dense<float>& gain);
std::vector<Layer> ToLayers(const std::vector<LayerTuple<>>& tuples, bool bgr);
std::optional<Image> ToKeep(const std::optional<py::array>& keep, const Image& source);

}  // namespace fagans::bindings
