"""Metadata that is stored in an unusual place, is too large, or contains offsets."""

import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from fagans_fast import enhance
from fagans_fast.io import profiles
from fagans_fast.io.formats.isobmff import HeifFile, Property
from fagans_fast.io.image_file import ImageFile
from tests.support.photos import DATA, needs_shared, portrait
from tests.support.samples import (
    encoded,
    needs_exiftool,
    opened,
    read_tags,
    rewrite_file,
    small_portrait,
    tagged,
    tags,
    thumbnail,
    xmp,
)

DISPLAY_P3 = profiles.from_codes(12, 13)
P3_CODES = b"nclx" + struct.pack(">HHHB", 12, 13, 6, 0x80)
FORMAT_NAMES = ["jpeg", "png", "webp", "tiff", "heic", "avif"]


def with_tile_properties(format, *properties):
    """A tiled file as an iPhone writes it, with colour properties only on the tiles."""
    with pytest.MonkeyPatch.context() as patch:
        force_tiling(patch)
        file = HeifFile(rewrite_file(encoded(portrait()[:256, :256], "PNG"), format, changed=False))
    for item in file.items.values():
        item.properties = [prop for prop in item.properties if prop.type != b"colr"]
        item.properties += properties * (item is not file.primary_item)
    assert len(file.items) == 5
    return b"".join(file.write())


def force_tiling(patch):
    for module in ("heic", "avif"):
        patch.setattr(f"fagans_fast.io.formats.{module}.MAX_UNTILED_PIXELS", 1000)
        patch.setattr(f"fagans_fast.io.formats.{module}.TILE", 128)


@pytest.mark.parametrize("tiled_again", [False, True])
@pytest.mark.parametrize("colour", [b"prof" + DISPLAY_P3, P3_CODES], ids=["profile", "codes"])
@pytest.mark.parametrize("format", ["heic", "avif"])
def test_the_tiles_colour_properties_apply_to_the_image(format, colour, tiled_again, monkeypatch):
    properties = {Property(b"colr", colour), Property(b"clli", struct.pack(">HH", 1000, 400))}
    data = with_tile_properties(format, *properties)
    if tiled_again:
        force_tiling(monkeypatch)
    assert ImageFile(data, 1).photo.space is not None
    for out in (rewrite_file(data), rewrite_file(data, strip=True)):
        images = [item for item in HeifFile(out).items.values() if item.property(b"ispe")]
        assert len(images) == (5 if tiled_again else 1)
        for item in images:
            assert properties <= {replace(prop, essential=False) for prop in item.properties}
        assert abs(np.array(opened(out), float) - np.array(opened(data))).mean() < 2
    for name in set(FORMAT_NAMES) - {format}:
        assert opened(rewrite_file(data, name)).info["icc_profile"] == DISPLAY_P3


@needs_shared
def test_an_iphone_photo_keeps_display_p3():
    data = (DATA / "cases/profile_on_tiles.heic").read_bytes()
    profile = HeifFile(data).items[2].property(b"colr", b"prof")
    assert opened(enhance(data)).info["icc_profile"] == profile
    assert enhance(opened(data)).info["icc_profile"] == profile
    assert opened(rewrite_file(data, "jpeg")).info["icc_profile"] == profile


@pytest.mark.parametrize(
    "large",
    [{0x927C: bytes(100_000)}, {0xC000 + n: bytes(99) for n in range(999)}],
    ids=["note", "many"],
)
def test_exif_that_is_too_large_for_a_jpeg_loses_only_its_largest_tags(large):
    exif = tags(Model="Cam")
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "1999:07:23 04:31:00"} | large
    data = encoded(small_portrait(), "WEBP", exif=exif.tobytes())
    out = opened(rewrite_file(data, "jpeg", notes=(notes := []))).getexif()
    assert out[ExifTags.Base.Model] == "Cam"
    assert out.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] == "1999:07:23 04:31:00"
    assert ["JPEG has no room" in note for note in notes] == [True]


@needs_shared
def test_a_heic_with_a_large_maker_note_converts_to_jpeg():
    out = rewrite_file((DATA / "cases/large_exif.heic").read_bytes(), "jpeg", notes=(notes := []))
    assert opened(out).getexif()[ExifTags.Base.Make] == "Test"
    assert notes == ["the output lacks the EXIF tag MakerNote, for which JPEG has no room"]


def ifd(start, fields):
    """An IFD followed by its values. A value may be a function of its own offset."""
    table, values = struct.pack("<H", len(fields)), b""
    for tag, (type, value) in fields.items():
        at = start + 6 + 12 * len(fields) + len(values)
        value = value(at) if callable(value) else value
        held = value if len(value) <= 4 else struct.pack("<I", at)
        table += struct.pack("<HHI4s", tag, type, len(value) // (4 if type == 4 else 1), held)
        values += value * (len(value) > 4)
    return table + bytes(4) + values


def camera_exif(make, note, gap=0):
    camera = 200 + gap
    first = ifd(8, {271: (2, make), 0x8769: (4, struct.pack("<I", camera))})
    return (b"II*\0\x08\0\0\0" + first).ljust(camera, b"\0") + ifd(camera, {0x927C: (7, note)})


CANON = {6: (2, b"IMG:PowerShot JPEG\0\0"), 9: (2, b"Eileen Collins\0\0")}
PANASONIC = {0x51: (2, b"LUMIX G 20/F1.7\0"), 0x52: (2, b"0123456789\0\0")}
FUJIFILM = {0x10: (2, b"FF02B1234567\0\0"), 0x1000: (2, b"NORMAL \0")}
MAKER_NOTES = {
    "Canon": lambda at: ifd(at, CANON),
    "Panasonic": lambda at: b"Panasonic\0\0\0" + ifd(at + 12, PANASONIC),
    "FUJIFILM": lambda at: b"FUJIFILM\x0c\0\0\0" + ifd(12, FUJIFILM),
}


@needs_exiftool
@pytest.mark.parametrize("gap", [0, 70_000])
@pytest.mark.parametrize("make", MAKER_NOTES)
def test_a_maker_note_reads_the_same_in_every_format(make, gap):
    exif = camera_exif(make.encode() + b"\0", MAKER_NOTES[make], gap)
    data = encoded(small_portrait(), "WEBP", exif=exif)
    expected = read_tags(data, "-MakerNotes:all")
    assert len(expected) == 3
    as_tiff = rewrite_file(data, "tiff")
    for out in (
        as_tiff,
        rewrite_file(as_tiff),
        rewrite_file(as_tiff, "jpeg"),
        rewrite_file(data, "jpeg"),
    ):
        assert read_tags(out, "-MakerNotes:all", "-Warning") == expected


@needs_exiftool
@pytest.mark.parametrize("name", ["jpeg", "tiff"])
def test_a_maker_note_does_not_point_to_a_removed_preview(name):
    def note(at):
        span = {0x88: at + 50, 0x89: len(thumbnail())}
        fields = {tag: (4, struct.pack("<I", number)) for tag, number in span.items()}
        return (b"OLYMP\0\1\0" + ifd(0, fields)).ljust(50, b"\0") + thumbnail()

    data = encoded(small_portrait(), "JPEG", exif=b"Exif\0\0" + camera_exif(b"OLYMPUS\0", note))
    assert "Olympus:PreviewImage" in read_tags(data)
    out = read_tags(rewrite_file(data, name))
    assert "Olympus:PreviewImage" not in out
    assert out["Olympus:PreviewImageLength"] == 0


@pytest.mark.parametrize("name", FORMAT_NAMES)
@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_xmp_does_not_refer_to_dropped_parts(format, name):
    spaces = {
        "c": "http://ns.google.com/photos/1.0/camera/",
        "d": "http://ns.google.com/photos/1.0/container/",
        "i": "http://ns.google.com/photos/1.0/container/item/",
        "h": "http://ns.adobe.com/hdr-gain-map/1.0/",
    }
    declared = " ".join(f'xmlns:{prefix}="{space}"' for prefix, space in spaces.items())
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><d:Item i:Semantic="{purpose}"/></rdf:li>'
        for purpose in ("Primary", "GainMap", "MotionPhoto")
    )
    packet = xmp(
        f'{declared} c:MotionPhoto="1" h:Version="1.0" xmp:Rating="5"',
        f"<d:Directory><rdf:Seq>{items}</rdf:Seq></d:Directory>",
    )
    out = rewrite_file(tagged(small_portrait(), format, xmp=packet), name)
    assert b'xmp:Rating="5"' in out
    assert not any(word in out for word in (b"MotionPhoto", b"h:Version", b"Directory"))


@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_exif_in_heic_has_the_prefix_that_android_needs(format):
    out = rewrite_file(tagged(small_portrait(), format), "heic")
    (item,) = (item for item in HeifFile(out).items.values() if item.type == b"Exif")
    assert item.data.startswith(b"\0\0\0\6Exif\0\0")
    assert Image.open(io.BytesIO(out)).getexif()[ExifTags.Base.Copyright] == "NASA"


def test_offsets_that_only_resemble_a_previews_are_kept():
    size, at = len(thumbnail()), 400
    table = struct.pack("<4I", at, size + 100, 7, size + 900)
    exif = camera_exif(b"Canon\0", table).ljust(at, b"\0") + thumbnail()
    out = rewrite_file(encoded(small_portrait(), "WEBP", exif=exif))
    assert table in out
    assert thumbnail()[-99:] not in out
