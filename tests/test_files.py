"""PIL images and encoded bytes."""

import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps, IptcImagePlugin, PngImagePlugin

from fagans_fast import ImageError, enhance
from tests.measures import cheek, difference
from tests.photos import DATA, needs_shared, portrait, resized

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">five stars</x:xmpmeta>'
# How to store a picture so that each EXIF orientation displays it upright.
STORED = dict(enumerate([None, *(Image.Transpose(n) for n in (0, 3, 1, 5, 2, 6, 4))], 1))


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer, format, **options)
    return buffer.getvalue()


def opened(data):
    image = Image.open(io.BytesIO(data))
    image.load()
    return image


def tags(**values):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in values.items()})
    return exif


@pytest.mark.parametrize(
    ("mode", "returned"), [("RGB", "RGB"), ("RGBA", "RGBA"), ("L", "L"), ("LA", "LA"), ("P", "RGB")]
)
def test_a_pil_image_comes_back_as_one(mode, returned):
    image = Image.fromarray(portrait()).convert(mode)
    image.info["icc_profile"] = PROFILE
    before = image.tobytes()
    out = enhance(image)
    assert (out.mode, out.size, out.info["icc_profile"]) == (returned, image.size, PROFILE)
    assert out.tobytes() != image.convert(returned).tobytes()
    assert image.tobytes() == before
    assert enhance(image, 0).tobytes() == before


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("given_as", [bytes, opened])
def test_every_orientation_displays_the_same(retouched, orientation, given_as):
    image = Image.fromarray(portrait())
    stored = image.transpose(STORED[orientation]) if orientation > 1 else image
    out = enhance(given_as(encoded(stored, "PNG", exif=tags(Orientation=orientation))))
    out = opened(out) if given_as is bytes else out
    assert out.size == stored.size
    assert np.array_equal(ImageOps.exif_transpose(out), retouched)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_bytes_keep_their_format_profile_and_tags(retouched, format):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", XMP)
    exif = tags(Copyright="NASA", DateTime="1999:07:23 04:31:00")
    options = {
        "icc_profile": PROFILE,
        "exif": exif,
        "xmp": XMP,
        "pnginfo": text,
        "dpi": (300, 300),
        "quality": 95,
    }
    data = encoded(portrait(), format, **options)
    before, out = opened(data), opened(enhance(data))
    assert out.format == format
    assert dict(out.getexif()) == dict(exif)
    assert (out.info["icc_profile"], out.info["xmp"]) == (PROFILE, XMP)
    assert out.info.get("dpi") == before.info.get("dpi")
    assert difference(np.array(out), retouched).mean() < 1.5
    assert difference(np.array(out), np.array(before)).max() > 10


@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_a_jpeg_keeps_its_compression_and_captions(subsampling):
    caption = b"\x1c\x02\x78\x00\x04Crew"
    resource = (
        b"Photoshop 3.0\x008BIM" + struct.pack(">HHI", 0x0404, 0, len(caption)) + caption + b"\0"
    )
    segment = b"\xff\xed" + struct.pack(">H", len(resource) + 2) + resource
    data = encoded(
        portrait(), "JPEG", quality=83, subsampling=subsampling, extra=segment, comment="hello"
    )
    before, out = opened(data), opened(enhance(data))
    assert (out.quantization, out.layer, out.info["comment"]) == (
        before.quantization,
        before.layer,
        b"hello",
    )
    assert IptcImagePlugin.getiptcinfo(out) == {(2, 120): b"Crew"}


def test_the_unretouched_thumbnail_is_dropped():
    thumbnail = encoded(resized(portrait(), 0.1), "JPEG")
    first = struct.pack("<HHHI4sI", 1, ExifTags.Base.Make, 2, 4, b"Cam\0", 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail
    data = encoded(
        portrait(), "JPEG", exif=exif, xmp=b"<a><xmp:Thumbnails>old face</xmp:Thumbnails></a>"
    )
    out = enhance(data)
    assert thumbnail in data
    assert thumbnail[-200:] not in out
    assert opened(out).info["xmp"] == b"<a></a>"
    assert dict(opened(out).getexif()) == {ExifTags.Base.Make: "Cam"}


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_16_bit_png_keeps_its_depth(face, channels):
    image = (
        np.dstack([portrait()[..., ::-1], np.full((512, 480), 250)])[..., :channels].astype(
            np.uint16
        )
        * 257
    )
    image[-1] = np.arange(480)[:, None] + 1000
    data = enhance(cv2.imencode(".png", image)[1].tobytes())
    out = np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
    assert difference(out, enhance(image, bgr=True)).max() <= 1
    assert np.array_equal(out[-1], image[-1])
    assert len(np.unique(out[cheek(face, 20)])) > 500


def test_lossless_webp_stays_lossless(retouched):
    assert np.array_equal(opened(enhance(encoded(portrait(), "WEBP", lossless=True))), retouched)


def test_a_file_that_needs_nothing_comes_back_byte_for_byte():
    assert enhance(data := encoded(portrait()[400:], "JPEG")) == data
    assert enhance(data := encoded(portrait(), "JPEG"), 0) == data


def test_a_jpegs_extra_pictures_are_not_lost_silently():
    data = encoded(portrait(), "MPO", save_all=True, append_images=[Image.new("L", (9, 9))])
    with pytest.warns(UserWarning, match="extra pictures"):
        assert opened(enhance(data)).format == "JPEG"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"just words", "not an image"),
        (encoded(portrait(), "JPEG")[:9000], "damaged"),
        (encoded(portrait(), "PNG")[:9000], "damaged"),
        (encoded(Image.new("CMYK", (9, 9)), "JPEG"), "CMYK"),
        (encoded(portrait(), "TIFF"), "TIFF"),
        (
            encoded(portrait(), "PNG", save_all=True, append_images=[Image.new("RGB", (480, 512))]),
            "animated",
        ),
        (encoded(Image.new("1", (14000, 14000)), "PNG"), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(data, message):
    with pytest.raises(ImageError, match=message):
        enhance(data)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["JPEG", "PNG", "WEBP"]),
    st.dictionaries(st.integers(0, 150), st.integers(0, 255), max_size=3),
)
def test_a_corrupt_header_gives_a_picture_or_our_error(format, changes):
    data = bytearray(
        encoded(resized(portrait(), 0.25), format, exif=tags(Orientation=1, Make="Camera"))
    )
    for position, value in changes.items():
        data[position] = value
    try:
        out = enhance(data)
    except ImageError:
        assert changes
    else:
        assert opened(out).format == format


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "display_p3.jpg",
        "exif_orientation_6.jpg",
        "grey.jpg",
        "progressive.jpg",
        "lossless_alpha.webp",
        "lossy.webp",
        "reference.png",
    ],
)
def test_real_files_are_retouched_and_keep_their_nature(name):
    data = (DATA / "formats/face" / name).read_bytes()
    before, out = opened(data), opened(enhance(data))
    assert (out.format, out.mode, out.size) == (before.format, before.mode, before.size)
    for key in ("icc_profile", "exif", "progressive"):
        assert out.info.get(key) == before.info.get(key)
    assert difference(np.array(out), np.array(before)).max() > 10


@needs_shared
def test_real_faceless_files_are_untouched():
    paths = [*DATA.glob("formats/pngsuite/*.png"), *DATA.glob("formats/exif/*.jpg")]
    assert len(paths) == 28
    for path in paths:
        assert enhance(path.read_bytes()) == path.read_bytes(), path.name
