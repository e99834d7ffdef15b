#include "bindings/arrays.h"
#include "face/regions.h"

namespace fagans::bindings {

void BindFace(py::module_& module) {
  using Points = Dense<float>;
  module.attr("REGION_SIZE") = kRegionSize;
  module.def(
      "region_masks",
      [](const Points& oval, const Points& lips, const Points& mouth,
         const std::array<Points, 2>& eyes, const std::array<Points, 2>& brows) {
        const Outlines outlines{ToPolygon(oval),
                                ToPolygon(lips),
                                ToPolygon(mouth),
                                {ToPolygon(eyes[0]), ToPolygon(eyes[1])},
                                {ToPolygon(brows[0]), ToPolygon(brows[1])}};
        return ToArray(WithoutGil([&] { return RegionMasks(outlines); }));
      },
      py::kw_only(), "oval"_a, "lips"_a, "mouth"_a, "eyes"_a, "brows"_a);
}

}  // namespace fagans::bindings
