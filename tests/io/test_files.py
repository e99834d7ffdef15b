"""Behaviour common to all formats, for input as bytes, a path or a PIL image."""

import io
import struct
import warnings
import zlib
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from fagans_fast import ImageError, enhance
from fagans_fast.io import xmp as xmp_module
from tests.support.measures import difference
from tests.support.photos import DATA, needs_shared, portrait, resized
from tests.support.samples import (
    CAPTION,
    FORMATS,
    PROFILE,
    RETOUCHED,
    WALL,
    encoded,
    on_wall,
    opened,
    run_with_peak_memory,
    shown,
    tagged,
    tags,
    xmp,
)

# How to store a picture so that each EXIF orientation displays it upright.
TRANSPOSES = dict(enumerate([None, *(Image.Transpose(n) for n in (0, 3, 1, 5, 2, 6, 4))], 1))
SOURCE_TYPE = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType"
MARK = "{urn:fagans-fast:xmp:1.0/}Retouched"


def in_stored_orientation(orientation, pixels):
    image = Image.fromarray(pixels)
    return image.transpose(TRANSPOSES[orientation]) if orientation > 1 else image


def properties(packet):
    return {k: v for element in ElementTree.fromstring(packet).iter() for k, v in element.items()}


def fraction_of_edit(before, after, expected):
    """The fraction of the expected change that was made. Compression noise averages out."""
    wanted = expected.astype(float) - portrait()
    return ((after.astype(float) - before) * wanted).sum() / (wanted**2).sum()


@pytest.mark.parametrize(
    ("mode", "returned"),
    [("RGB", "RGB"), ("RGBA", "RGBA"), ("L", "L"), ("LA", "LA"), ("CMYK", "CMYK"), ("P", "RGB")],
)
def test_a_pil_image_comes_back_as_one(mode, returned):
    image = Image.fromarray(portrait()).convert(mode)
    image.info["icc_profile"] = PROFILE
    before = image.tobytes()
    out = enhance(image)
    assert (out.mode, out.size, out.info["icc_profile"]) == (returned, image.size, PROFILE)
    assert out.tobytes() != image.convert(returned).tobytes()
    assert RETOUCHED in out.info["xmp"]
    assert image.tobytes() == before
    assert enhance(image, 0).tobytes() == before


def test_a_path_returns_bytes_and_the_file_is_unchanged(tmp_path):
    path = tmp_path / "照片 é.dat"
    path.write_bytes(data := encoded(portrait(), "JPEG"))
    assert enhance(path) == enhance(str(path)) == enhance(data) != data
    assert path.read_bytes() == data
    with pytest.raises(ImageError, match=r"cannot read .*absent.jpg: No such file"):
        enhance(tmp_path / "absent.jpg")


@pytest.mark.parametrize("orientation", TRANSPOSES)
@pytest.mark.parametrize("given_as", [bytes, opened])
def test_every_orientation_displays_the_same(retouched, orientation, given_as):
    image = in_stored_orientation(orientation, portrait())
    out = enhance(given_as(encoded(image, "PNG", exif=tags(Orientation=orientation))))
    out = opened(out) if given_as is bytes else out
    assert out.size == image.size
    assert np.array_equal(ImageOps.exif_transpose(out), retouched)


@pytest.mark.parametrize("orientation", TRANSPOSES)
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_retouched_in_every_orientation(
    enhancer, face, retouched, format, orientation
):
    options = {} if format == "TIFF" else {"quality": 95}
    exif = tags(Orientation=orientation).tobytes()
    data = encoded(in_stored_orientation(orientation, portrait()), format, exif=exif, **options)
    (found,) = enhancer.plan(data)
    assert np.allclose(found.box, face.box, atol=4)
    before, after = (
        shown(data),
        shown(enhancer.render(data, [face], strip_metadata=orientation % 2)),
    )
    assert difference(after, enhancer.render(before, [face])).mean() < 1.5
    assert fraction_of_edit(before, after, retouched) > 0.9


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_keeps_its_format_profile_and_tags_and_is_marked(format):
    data = tagged(portrait(), format)
    before, out = opened(data), opened(result := enhance(data))
    assert out.format == format
    for name in ("Copyright", "DateTime"):
        assert out.getexif()[ExifTags.Base[name]] == before.getexif()[ExifTags.Base[name]]
    for directory in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        ours, theirs = (
            Image.open(io.BytesIO(d)).getexif().get_ifd(directory) for d in (result, data)
        )
        assert ours == theirs != {}
    for key in ("icc_profile", "dpi", "Title"):
        assert out.info.get(key) == before.info.get(key)
    assert (CAPTION in result) == (format in ("JPEG", "TIFF"))
    marks = {SOURCE_TYPE: RETOUCHED.decode(), MARK: "True"}
    assert properties(out.info["xmp"]) == properties(xmp()) | marks
    assert difference(np.array(out), np.array(before)).max() > 10


@pytest.mark.parametrize("has_face", [True, False])
@pytest.mark.parametrize("format", FORMATS)
def test_stripping_keeps_only_the_profile(format, has_face):
    data = tagged(portrait() if has_face else portrait()[400:], format)
    out = enhance(data, strip_metadata=True)
    for private in (b"NASA", b"Planar", b"Houston", b"Rating", b"1999:07"):
        assert private in data
        assert private not in out
    assert not any(text in out for text in (b"Crew 93", b"Commander", b"xmpmeta"))
    assert opened(out).info["icc_profile"] == PROFILE
    assert np.array_equal(shown(out), shown(data)) != has_face


def test_stripping_a_pil_image():
    image = opened(
        encoded(
            portrait()[400:],
            "JPEG",
            exif=tags(Orientation=6, Artist="NASA"),
            xmp=xmp(),
            icc_profile=PROFILE,
        )
    )
    out = enhance(image, strip_metadata=True)
    assert set(out.info) == {"icc_profile", "exif"}
    assert dict(out.getexif()) == {ExifTags.Base.Orientation: 6}


@pytest.mark.parametrize("format", FORMATS)
def test_an_unretouched_file_comes_back_byte_for_byte(format):
    assert enhance(data := tagged(portrait()[400:], format)) == data
    assert enhance(data := tagged(portrait(), format), 0) == data


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF"])
def test_a_lossless_file_gets_the_same_result_as_its_array(format):
    image = np.dstack([on_wall(), on_wall()[..., 1] | 128])
    image[WALL, :100, 3] = 0  # Colour under transparent pixels counts too.
    out = shown(enhance(encoded(image, format, lossless=True, exact=True)))
    assert np.array_equal(out, enhance(image))
    assert np.array_equal(out[WALL], image[WALL])


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize("format", ["PNG", "TIFF", "HEIF", "AVIF"])
def test_alpha_follows_the_warp_and_leaves_no_fringe(enhancer, face, format, mode):
    left, top, right, bottom = face.box
    y, x = np.indices(portrait().shape[:2])
    radius = np.hypot(
        (x - (left + right) / 2) / (right - left), (y - (top + bottom) / 2) / (bottom - top)
    )
    alpha = (np.clip((0.45 - radius) * 30, 0, 1) * 255).astype(np.uint8)
    image = Image.fromarray(np.dstack([np.where(alpha > 0, 200, 0).astype(np.uint8)] * 3 + [alpha]))
    lossy = format in ("HEIF", "AVIF")
    data = encoded(image.convert(mode), format, **({"quality": 100} if lossy else {}))
    out = np.array(opened(enhancer.render(data, [face], appearance=0)).convert("RGBA"))
    expected = enhancer.render(np.array(image), [face], appearance=0)
    assert difference(expected[..., 3], alpha).max() > 20
    assert difference(out[..., 3], expected[..., 3]).max() <= (10 if lossy else 0)
    assert out[out[..., 3] > 64][:, :3].min() >= (190 if lossy else 200)


@pytest.mark.parametrize(
    ("old", "kept"),
    [("digitalCapture", False), ("trainedAlgorithmicMedia", True), ("compositeCapture", True)],
)
@pytest.mark.parametrize("as_element", [True, False])
def test_the_mark_keeps_a_more_specific_source_type(old, kept, as_element):
    value = f"http://cv.iptc.org/newscodes/digitalsourcetype/{old}"
    space = 'xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    element = xmp(space, f"<e:DigitalSourceType>{value}</e:DigitalSourceType>")
    packet = element if as_element else xmp(f'{space} e:DigitalSourceType="{value}"')
    out = xmp_module.marked(packet)
    assert (out.count(value.encode()), out.count(RETOUCHED)) == (kept, not kept)
    assert xmp_module.has_mark(out)


def raw_file(**options):
    """The layout of Nikon, Sony and DNG files: a small preview, with the raw data in a SubIFD."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(resized(portrait(), 0.25), subifds=1, **options)
        writer.write(np.zeros((64, 64), np.uint16), photometric="cfa")
    return file.getvalue()


def animation(format):
    return encoded(portrait(), format, save_all=True, append_images=[Image.new("RGB", (480, 512))])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"just words", "not an image"),
        (encoded(portrait(), "GIF"), "GIF"),
        (raw_file(), "camera RAW"),
        (raw_file(subfiletype=1), "camera RAW"),
        (b"II*\0\x10\0\0\0CR\2\0" + bytes(99), "camera RAW"),
        (b"\0\0\0\x18ftypcrx \0\0\0\1crx isom" + bytes(99), "camera RAW"),
        (b"FUJIFILMCCD-RAW " + bytes(99), "camera RAW"),
        (encoded(Image.new("F", (9, 9)), "TIFF"), "32-bit float"),
        *((animation(format), "animated") for format in ("PNG", "WEBP", "AVIF")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(data, message):
    with pytest.raises(ImageError, match=message):
        enhance(data)


@cache
def small_file(format):
    return tagged(resized(portrait(), 0.25), format)


@pytest.mark.parametrize("format", FORMATS)
@given(st.floats(0, 0.9))
def test_a_truncated_file_is_refused(format, share):
    with pytest.raises(ImageError):
        enhance(small_file(format)[: int(share * len(small_file(format)))])


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(st.dictionaries(st.integers(0, 1500), st.integers(0, 255), max_size=3), st.booleans())
def test_a_corrupt_header_gives_a_result_or_an_image_error(enhancer, format, changes, strip):
    data = bytearray(small_file(format))
    for position, value in changes.items():
        data[position] = value
    try:
        with warnings.catch_warnings(category=UserWarning, action="ignore"):
            out = enhancer(data, strip_metadata=strip, max_megapixels=1)
    except ImageError:
        assert changes
    else:
        assert len(enhancer.plan(out)) == len(enhancer.plan(data))


@pytest.mark.parametrize("format", [*FORMATS, "PIL"])
def test_the_limit_on_size_can_be_set(format):
    image = Image.fromarray(resized(portrait(), 0.25)) if format == "PIL" else small_file(format)
    with pytest.raises(ImageError, match=r"120 x 128 is more than 0\.015 megapixels"):
        enhance(image, max_megapixels=0.015)
    assert enhance(image, max_megapixels=0.016) != image


def test_a_huge_file_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "huge.tif", shape=(20000, 20000, 3), dtype=np.uint8)  # Sparse.
    megabytes, errors = run_with_peak_memory(tmp_path / "huge.tif", "-o", tmp_path / "out.tif")
    assert "20000 x 20000 is more than 250 megapixels" in errors
    assert megabytes < 300


def test_200_megapixels_are_within_the_limit():
    header = b"IHDR" + struct.pack(">II5B", 16384, 12288, 8, 2, 0, 0, 0)
    with pytest.raises(ImageError, match="damaged"):  # It has no pixels, but it gets that far.
        enhance(b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + zlib.crc32(header).to_bytes(4))


@needs_shared
@pytest.mark.parametrize("path", sorted(DATA.glob("formats/face/*")), ids=lambda path: path.name)
def test_real_files_are_retouched_alike_and_keep_their_format_and_metadata(path):
    def change(data, result):
        return np.array(ImageOps.exif_transpose(opened(result)).convert("L"), float) - np.array(
            ImageOps.exif_transpose(opened(data)).convert("L")
        )

    data, reference = path.read_bytes(), (path.parent / "reference.png").read_bytes()
    before, out = opened(data), opened(result := enhance(data))
    assert (out.format, out.mode, out.size) == (before.format, before.mode, before.size)
    for key in ("icc_profile", "exif", "progressive"):
        assert out.info.get(key) == before.info.get(key)
    ours, expected = change(data, result), change(reference, enhance(reference))
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.7


@needs_shared
def test_real_faceless_files_are_untouched():
    paths = [path for path in DATA.glob("formats/*/*.*") if path.parent.name != "face"]
    assert len(paths) == 30
    for path in paths:
        data = path.read_bytes()
        assert enhance(data) == data, path.name
        assert np.array_equal(shown(enhance(data, strip_metadata=True)), shown(data)), path.name
