#include "jpeg/jpeg.h"

#include "bindings/arrays.h"
#include "jpeg/amend.h"
#include "jpeg/decode.h"

namespace fagans::bindings {
namespace {

using Bytes = py::array_t<std::uint8_t, py::array::c_style>;

void RequirePart(const CodedImage& picture, const Box& box, const Image& pixels) {
  Require(pixels.depth == Depth::kUint8 && pixels.channels == picture.count() && !box.empty() &&
              box.left >= 0 && box.top >= 0 && box.right <= picture.width &&
              box.bottom <= picture.height,
          "the pixels must be a part of the picture");
}

void DecodeBox(const Jpeg& jpeg, const std::array<int, 4>& sides, const Bytes& pixels) {
  const CodedImage& picture = jpeg.picture();
  const Box box{sides[0], sides[1], sides[2], sides[3]};
  const Image image = ToImage(pixels);
  Require(pixels.writeable() && image.width == picture.width && image.height == picture.height,
          "the pixels must be writeable, and of the picture's size");
  RequirePart(picture, box, image);
  WithoutGil([&] { DecodePart(picture, box, image); });
}

Bytes Preview(const Jpeg& jpeg) {
  const CodedImage& picture = jpeg.picture();
  const auto blocks = [](int pixels) { return RoundUp(pixels, DCTSIZE) / DCTSIZE; };
  const Bytes preview({blocks(picture.height), blocks(picture.width), picture.count()});
  const Image image = ToImage(preview);
  WithoutGil([&] { DecodePreview(picture, image); });
  return preview;
}

void AmendPart(const Jpeg& jpeg, const py::array& before, const py::array& after,
               std::uint16_t left, std::uint16_t top) {
  const Image from = ToImage(before), to = ToTarget(after, from);
  RequirePart(jpeg.picture(), {left, top, left + from.width, top + from.height}, from);
  WithoutGil([&] { Amend(jpeg.picture(), from, to, left, top); });
}

Bytes Encode(Jpeg& jpeg) {
  auto* data = new std::vector(WithoutGil([&] { return jpeg.Encode(); }));
  const py::capsule owner(data, [](void* own) { delete static_cast<decltype(data)>(own); });
  return Bytes(data->size(), data->data(), owner);
}

}  // namespace

void BindJpeg(py::module_& module) {
  module.attr("LIBJPEG_TURBO_VERSION") = PYBIND11_TOSTRING(LIBJPEG_TURBO_VERSION);
  py::class_<Jpeg>(module, "Jpeg")
      .def(py::init([](std::string_view data) {
             return WithoutGil([&] { return std::make_unique<Jpeg>(data); });
           }),
           "data"_a)
      .def_property_readonly("shape",
                             [](const Jpeg& jpeg) {
                               const CodedImage& picture = jpeg.picture();
                               return std::tuple(picture.height, picture.width, picture.count());
                             })
      .def_property_readonly("end", &Jpeg::end)
      .def_property_readonly("scans", &Jpeg::scans)
      .def("decode", DecodeBox, "box"_a, "pixels"_a.noconvert())
      .def("preview", Preview)
      .def("amend", AmendPart, "before"_a, "after"_a, "left"_a, "top"_a)
      .def("encode", Encode);
}

}  // namespace fagans::bindings
