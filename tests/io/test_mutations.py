"""A damaged still image gives a result or our error, on reading and on writing back."""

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
from tests.io.test_previews import PLACES, picture
from tests.io.test_tags import NOTES, camera_exif, with_tiles_that_say
from tests.support.samples import encoded, png_chunk, rgb_profile, small_portrait, tagged, xmp

PROFILE = rgb_profile((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 2.2)
NUMBERS = [0, 1, 2, 8, 0x7F, 0xFF, 0x7FFF, 0xFFFF, 2**24, 2**31 - 1, 2**32 - 1]
WAYS = [(None, False, True), (None, True, True), (None, True, False)]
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
        place: lambda place=place: PLACES[place](picture()[:200])
        for place in (
            *("extended XMP", "Photoshop's EXIF", "captions", "raw exif", "PSAI"),
            *("TIFF resource", "EXIF item"),
        )
    },
    "gain map": with_gain_map,
    "camera": lambda: encoded(
        small_portrait(), "PNG", exif=camera_exif(b"Canon\0", NOTES["Canon"])
    ),
    "HEIC tiles": lambda: with_tiles_that_say("heic"),
    "AVIF tiles": lambda: with_tiles_that_say("avif"),
}


@cache
def source(name):
    return SOURCES[name]()


def with_right_checksums(data):
    """Or the codec would refuse a PNG before we had read anything."""
    file, chunks = io.BytesIO(data[8:]), [data[:8]]
    while len(head := file.read(8)) == 8:
        chunks.append(png_chunk(head[4:], file.read(int.from_bytes(head[:4]))))
        file.read(4)
    return b"".join(chunks)


def mutated(data, chance):
    result = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        # Structure lies at the start, and in some formats at the end.
        at = min(int(chance.expovariate(1 / chance.choice([60, 400, 3000]))), len(result) - 1)
        at = at if chance.random() < 0.8 else len(result) - 1 - at
        size, other = chance.choice([1, 2, 4]), chance.randrange(len(result))
        number = (chance.choice(NUMBERS) % 256**size).to_bytes(
            size, chance.choice(["big", "little"])
        )
        ways = [number, number, chance.randbytes(size), bytes([result[at] ^ 1 << other % 8])]
        new = chance.choice([*ways, result[other : other + 12]])
        result[at : at + (len(new) if chance.random() < 0.9 else chance.randrange(20))] = new
    return with_right_checksums(result) if data.startswith(b"\x89PNG") else bytes(result)


def written(data, name, strip, changed):
    """Whether it was. Any other error than ours fails the test."""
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
def test_a_mutated_file_gives_a_result_or_our_error(name):
    chance = random.Random(zlib.crc32(name.encode()))
    assert all(written(source(name), *way) for way in WAYS + CONVERSIONS)
    tracemalloc.start()
    try:
        results = [
            written(mutated(source(name), chance), *chance.choice(WAYS * 2 + CONVERSIONS))
            for _ in range(50)
        ]
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    assert any(results)
