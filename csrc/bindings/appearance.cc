#include "appearance/gain.h"
#include "bindings/arrays.h"
#include "face/regions.h"

namespace fagans::bindings {
namespace {

PlanesView ToCrop(const Dense<float>& crop) {
  const bool fine = ToPlanes(crop, 3).width == 2 * kCropSize;
  return ToSquarePlanes(crop, 3, fine ? 2 * kCropSize : kCropSize);
}

PlanesView ToRegions(const Dense<float>& regions) {
  return ToSquarePlanes(regions, kRegionCount, kRegionSize);
}

}  // namespace

void BindAppearance(py::module_& module) {
  module.attr("CROP_SIZE") = kCropSize;
  module.attr("AMOUNT_SIZE") = kAmountSize;
  module.attr("AMOUNT_COUNT") = static_cast<int>(kAmountCount);
  module.attr("STRENGTH_COUNT") = static_cast<int>(kStrengthCount);
  module.def(
      "normal_exposure",
      [](const Dense<float>& crop, const Dense<float>& regions) {
        return NormalExposure(ToCrop(crop), ToRegions(regions));
      },
      "crop"_a, "regions"_a);
  module.def(
      "appearance_input",
      [](const Dense<float>& crop, float exposure) {
        return ToArray(AppearanceInput(ToCrop(crop), exposure));
      },
      "crop"_a, "exposure"_a);
  module.def(
      "healer_window",
      [](int size) {
        const Box box = HealerWindow(size);
        return std::tuple{box.left, box.top, box.right, box.bottom};
      },
      "size"_a);
  module.def(
      "healer_input",
      [](const Dense<float>& crop, float exposure) {
        return ToArray(HealerInput(ToCrop(crop), exposure));
      },
      "crop"_a, "exposure"_a);
  module.def(
      "compute_gain",
      [](const Dense<float>& crop, float exposure, const Dense<float>& regions,
         const Dense<float>& amounts, const std::array<float, kStrengthCount>& strengths,
         const std::optional<Dense<float>>& masks, const std::optional<Dense<float>>& healing,
         float blemish_share, float share, int threads) {
        GainRequest request{ToCrop(crop),
                            exposure,
                            ToRegions(regions),
                            ToSquarePlanes(amounts, kAmountCount, kAmountSize),
                            strengths,
                            {},
                            {},
                            blemish_share,
                            share};
        if (masks) request.masks = ToSquarePlanes(*masks, kLearnedMaskCount, kRegionSize);
        if (healing) request.healing = ToSquarePlanes(*healing, 3, request.crop.width);
        Gain gain = WithoutGil([&] { return ComputeGain(request, threads); });
        return py::make_tuple(ToArray(std::move(gain.planes)), gain.box.left, gain.box.top);
      },
      "crop"_a, "exposure"_a, "regions"_a, "amounts"_a, "strengths"_a, py::kw_only(),
      "masks"_a = py::none(), "healing"_a = py::none(), "blemish_share"_a = 1, "share"_a = 1,
      "threads"_a = 1);
}

}  // namespace fagans::bindings
