// Converts the named tuples of fagans_fast/backends/cuda/requests.py to the runner's structs. Each
// tuple is unpacked in one function, and the result may point into the tuple's arrays.
#pragma once

#include "bindings/faces.h"
#include "bindings/render.h"
#include "gpu/runner.h"

namespace fagans::bindings {

// Non-owning handles to device memory.
struct DeviceImage {
  Image image;
};
struct DeviceGain {
  PlanesView planes;
};

using CropSourceTuple = std::tuple<DeviceImage, bool, bool>;

inline gpu::CropSource ToCropSource(const CropSourceTuple& tuple) {
  const auto& [handle, bgr, is_crop] = tuple;
  return {handle.image, bgr, is_crop};
}

using SearchRequestTuple = std::tuple<CropSourceTuple, RoiTuple, int, bool>;

inline gpu::SearchRequest ToSearchRequest(const SearchRequestTuple& tuple) {
  const auto& [source, roi, detector, with_landmarks] = tuple;
  Require(detector >= 0 || with_landmarks, "a request needs a detector or landmarks");
  return {ToCropSource(source), ToRoi(roi), detector, with_landmarks};
}

using OperationsTuple = std::tuple<Dense<float>, Dense<float>, std::optional<Dense<float>>>;

inline gpu::Operations ToOperations(const OperationsTuple& tuple, const gpu::AppearanceSpec& spec) {
  const auto& [amounts, strengths, masks] = tuple;
  Require(
      strengths.size() == kStrengthCount && masks.has_value() == (spec.outputs.count("masks") > 0),
      "the operations do not match the model's outputs");
  return {ToSquarePlanes(amounts, kAmountCount, kAmountSize).data, strengths.data(),
          masks ? ToSquarePlanes(*masks, kLearnedMaskCount, kRegionSize).data : nullptr};
}

using AppearanceRequestTuple =
    std::tuple<CropSourceTuple, std::complex<double>, std::complex<double>, Dense<double>, float,
               float, std::optional<OperationsTuple>>;

inline gpu::AppearanceRequest ToAppearanceRequest(const AppearanceRequestTuple& tuple,
                                                  const FaceLayout& layout,
                                                  const gpu::AppearanceSpec& spec) {
  const auto& [source, scale, shift, points, blemish_share, share, operations] = tuple;
  const Similarity to_photo{{scale.real(), scale.imag()}, {shift.real(), shift.imag()}};
  gpu::AppearanceRequest request{ToCropSource(source), to_photo, layout.OutlinesOf(points),
                                 blemish_share,        share,    {}};
  Require(operations || !spec.network.empty(), "a model without a network needs operations");
  if (operations) request.operations = ToOperations(*operations, spec);
  return request;
}

using AnyGain = std::variant<DeviceGain, Dense<float>>;

inline gpu::DeviceLayer ToDeviceLayer(const LayerTuple<AnyGain>& tuple) {
  const DeviceGain* on_device = nullptr;
  const auto [edit, factors] = UnpackLayer(tuple, [&](const AnyGain& gain) {
    on_device = std::get_if<DeviceGain>(&gain);
    return on_device ? on_device->planes : ToGain(std::get<Dense<float>>(gain));
  });
  return {edit, factors, on_device != nullptr};
}

using RenderRequestTuple =
    std::tuple<DeviceImage, std::variant<DeviceImage, py::array>, std::vector<LayerTuple<AnyGain>>,
               std::optional<py::array>, bool>;

inline gpu::RenderRequest ToRenderRequest(const RenderRequestTuple& tuple) {
  const auto& [source, target, layers, keep, bgr] = tuple;
  const auto* on_device = std::get_if<DeviceImage>(&target);
  gpu::RenderRequest request{
      source.image,
      on_device ? on_device->image : ToTarget(std::get<py::array>(target), source.image),
      on_device != nullptr,
      ToKeep(keep, source.image),
      bgr,
      {}};
  Require(request.target.same_shape_and_type(request.source),
          "the target must have the source's shape and type");
  for (const auto& layer : layers) request.layers.push_back(ToDeviceLayer(layer));
  return request;
}

}  // namespace fagans::bindings
