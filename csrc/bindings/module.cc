#include <hwy/highway.h>

#include "bindings/arrays.h"
#include "simd/targets.h"

PYBIND11_MODULE(_core, module) {
  using namespace fagans;
  using namespace fagans::bindings;
  module.doc() = "The compiled core of fagans_fast. Private: it may change in any release.";
  module.attr("__version__") = FAGANS_VERSION;
  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("MAX_LANES") = kMaxLanes;
  module.attr("HIGHWAY_VERSION") = py::str("{}.{}.{}").format(HWY_MAJOR, HWY_MINOR, HWY_PATCH);
  module.def("instruction_sets", InstructionSets);
  module.def("use_instruction_set", UseInstructionSet, "name"_a);
  BindAppearance(module);
  BindColour(module);
  BindFace(module);
  BindGeometry(module);
  BindGpu(module);
  BindImage(module);
  BindJpeg(module);
  BindRender(module);
  BindVideo(module);
}
