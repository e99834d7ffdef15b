#include "bindings/arrays.h"
#include "colour/table.h"

namespace fagans::bindings {
namespace {

// Positions in a table are counted in floats.
constexpr py::ssize_t kLargestTable = 1 << 24;

template <void (*kConvert)(const ColourTable&, const Image&, const Image&)>
void Convert(const Dense<float>& table, const py::array& pixels, const py::array& srgb) {
  const Image own = ToImage(pixels), seen = ToImage(srgb);
  Require(seen.depth == Depth::kFloat32 && seen.channels == 3 && seen.height == own.height &&
              seen.width == own.width,
          "sRGB colours must be float RGB, and of the pixels' size");
  Require((kConvert == ToSrgb ? srgb : pixels).writeable(), "the target must be writeable");
  Require(
      table.ndim() == own.channels + 1 && table.shape(own.channels) == 3 &&
          std::count(table.shape(), table.shape() + own.channels, table.shape(0)) == own.channels &&
          table.shape(0) > 1 && table.size() < kLargestTable,
      "a colour table must have an equal axis for each channel, then three colours");
  const ColourTable colours{table.data(), static_cast<int>(table.shape(0))};
  WithoutGil([&] { kConvert(colours, own, seen); });
}

}  // namespace

void BindColour(py::module_& module) {
  module.def("to_srgb", Convert<ToSrgb>, "table"_a, "pixels"_a, "srgb"_a);
  module.def("match_srgb", Convert<MatchSrgb>, "table"_a, "pixels"_a, "srgb"_a);
}

}  // namespace fagans::bindings
