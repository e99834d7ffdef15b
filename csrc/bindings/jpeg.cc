#include "jpeg/jpeg.h"

#include "bindings/arrays.h"

namespace fagans::bindings {

void BindJpeg(py::module_& module) {
  module.attr("LIBJPEG_TURBO_VERSION") = PYBIND11_TOSTRING(LIBJPEG_TURBO_VERSION);
  py::class_<Jpeg>(module, "Jpeg")
      .def(py::init([](const py::bytes& data) {
             return std::make_unique<Jpeg>(std::string_view(data));
           }),
           "data"_a, py::keep_alive<1, 2>())
      .def("decode",
           [](Jpeg& jpeg) {
             const py::array_t<std::uint8_t> pixels({jpeg.height(), jpeg.width(), jpeg.channels()});
             const Image image = ToImage(pixels);
             return py::make_tuple(pixels, WithoutGil([&] { return jpeg.Decode(image); }));
           })
      .def(
          "amend",
          [](Jpeg& jpeg, const py::array& before, const py::array& after, int left, int top) {
            const Image from = ToImage(before), to = ToTarget(after, from);
            Require(from.depth == Depth::kUint8 && from.channels == jpeg.channels() && left >= 0 &&
                        top >= 0 && left <= jpeg.width() - from.width &&
                        top <= jpeg.height() - from.height,
                    "a change must be a part of the picture");
            WithoutGil([&] { jpeg.Amend(from, to, left, top); });
          },
          "before"_a, "after"_a, "left"_a, "top"_a)
      .def("encode",
           [](Jpeg& jpeg) { return py::bytes(WithoutGil([&] { return jpeg.Encode(); })); });
}

}  // namespace fagans::bindings
