#include "bindings/arrays.h"
#include "colour/table.h"

namespace fagans::bindings {
namespace {

// Table indices are computed in floats, which are exact up to here.
constexpr py::ssize_t kMaxTableSize = 1 << 24;

template <void (*kConvert)(const ColourTable&, const Image&, const Image&)>
void Convert(const Dense<float>& table, const py::array& pixels, const py::array& srgb) {
  const Image native = ToImage(pixels), converted = ToImage(srgb);
  Require(converted.depth == Depth::kFloat32 && converted.channels == 3 &&
              converted.height == native.height && converted.width == native.width,
          "sRGB colours must be float RGB, and of the pixels' size");
  Require((kConvert == ToSrgb ? srgb : pixels).writeable(), "the target must be writeable");
  Require(table.ndim() == native.channels + 1 && table.shape(native.channels) == 3 &&
              std::count(table.shape(), table.shape() + native.channels, table.shape(0)) ==
                  native.channels &&
              table.shape(0) > 1 && table.size() < kMaxTableSize,
          "a colour table must have an equal axis for each channel, then three colours");
  const ColourTable colours{table.data(), static_cast<int>(table.shape(0))};
  WithoutGil([&] { kConvert(colours, native, converted); });
}

}  // namespace

void BindColour(py::module_& module) {
  module.def("to_srgb", Convert<ToSrgb>, "table"_a, "pixels"_a, "srgb"_a);
  module.def("match_srgb", Convert<MatchSrgb>, "table"_a, "pixels"_a, "srgb"_a);
}

}  // namespace fagans::bindings
