"""A damaged still image gives a result or an `ImageError`, on reading and on writing."""

import io
import random
import tracemalloc
import zlib
from functools import cache

import pytest
from PIL import Image

from fagans_fast import ImageError
from fagans_fast.io import format_detection
from fagans_fast.io.image_file import ImageFile
from tests.io.test_previews import LOCATIONS, preview_image
from tests.io.test_tags import MAKER_NOTES, camera_exif, with_tile_properties
from tests.support.samples import encoded, png_chunk, rgb_profile, small_portrait, tagged, xmp

PROFILE = rgb_profile((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 2.2)
NUMBERS = [0, 1, 2, 8, 0x7F, 0xFF, 0x7FFF, 0xFFFF, 2**24, 2**31 - 1, 2**32 - 1]
WRITE_OPTIONS = [(None, False, True), (None, True, True), (None, True, False)]
"""The format to convert to, whether to strip, and whether the pixels have changed."""
CONVERSIONS = [(name, False, True) for name in ("jpeg", "png", "tiff", "webp")]


def with_gain_map():
    second = Image.fromarray(small_portrait()[:8, :8, 0])
    second.encoderinfo = {"xmp": xmp('hdrgm:GainMapMax="2"')}
    return encoded(small_portrait(), "MPO", save_all=True, append_images=[second], progressive=True)


SOURCES = {
    **{
        format: lambda format=format: tagged(small_portrait(), format, icc_profile=PROFILE)
        for format in ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF")
    },
    **{
        location: lambda location=location: LOCATIONS[location](preview_image()[:200])
        for location in (
            *("extended XMP", "Photoshop's EXIF", "captions", "raw exif", "PSAI"),
            *("TIFF resource", "EXIF item"),
        )
    },
    "gain map": with_gain_map,
    "camera": lambda: encoded(
        small_portrait(), "PNG", exif=camera_exif(b"Canon\0", MAKER_NOTES["Canon"])
    ),
    "HEIC tiles": lambda: with_tile_properties("heic"),
    "AVIF tiles": lambda: with_tile_properties("avif"),
}


@cache
def source(name):
    return SOURCES[name]()


def fix_checksums(data):
    """Recomputes a PNG's CRCs, or the codec would reject it before our parser is tested."""
    file, chunks = io.BytesIO(data[8:]), [data[:8]]
    while len(head := file.read(8)) == 8:
        chunks.append(png_chunk(head[4:], file.read(int.from_bytes(head[:4]))))
        file.read(4)
    return b"".join(chunks)


def mutate(data, rng):
    result = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        # Structure lies at the start, and in some formats at the end.
        at = min(int(rng.expovariate(1 / rng.choice([60, 400, 3000]))), len(result) - 1)
        at = at if rng.random() < 0.8 else len(result) - 1 - at
        size, other = rng.choice([1, 2, 4]), rng.randrange(len(result))
        number = (rng.choice(NUMBERS) % 256**size).to_bytes(size, rng.choice(["big", "little"]))
        replacements = [number, number, rng.randbytes(size), bytes([result[at] ^ 1 << other % 8])]
        new = rng.choice([*replacements, result[other : other + 12]])
        result[at : at + (len(new) if rng.random() < 0.9 else rng.randrange(20))] = new
    return fix_checksums(result) if data.startswith(b"\x89PNG") else bytes(result)


def can_rewrite(data, name, strip, changed):
    """Whether the file could be read and written. Any error but `ImageError` fails the test."""
    try:
        file = ImageFile(data, 1)
        file.photo.crop(13, 0j, 16, rough=True)
        file.will_change([(0, 0, 1, 1)] * changed)
        out = b"".join(file.encode(name and format_detection.container(name), strip=strip))
    except ImageError:
        return False
    assert len(out) < 2**24
    return True


@pytest.mark.parametrize("name", SOURCES)
def test_a_mutated_file_gives_a_result_or_an_image_error(name):
    rng = random.Random(zlib.crc32(name.encode()))
    assert all(can_rewrite(source(name), *options) for options in WRITE_OPTIONS + CONVERSIONS)
    tracemalloc.start()
    try:
        results = [
            can_rewrite(mutate(source(name), rng), *rng.choice(WRITE_OPTIONS * 2 + CONVERSIONS))
            for _ in range(50)
        ]
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    assert any(results)
