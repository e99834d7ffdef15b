#include "bindings/arrays.h"
#include "image/crop.h"

namespace fagans::bindings {

void BindImage(py::module_& module) {
  module.def(
      "copy",
      [](const py::array& source, const py::array& target, int threads) {
        const Image from = ToImage(source), to = ToTarget(target, from);
        WithoutGil([&] { CopyImage(from, to, threads); });
      },
      "source"_a, "target"_a, py::kw_only(), "threads"_a = 1);
  module.def(
      "crop",
      [](const py::array& photo, const Dense<float>& to_photo, int size, bool bgr,
         bool black_outside, bool rough, int threads) {
        const Image image = ToImage(photo);
        const CropOptions options = ToCropOptions(to_photo, size, bgr, black_outside, rough);
        return ToArray(WithoutGil([&] { return Crop(image, options, threads); }));
      },
      "photo"_a, "to_photo"_a, "size"_a, py::kw_only(), "bgr"_a = false, "black_outside"_a = false,
      "rough"_a = false, "threads"_a = 1);
}

}  // namespace fagans::bindings
