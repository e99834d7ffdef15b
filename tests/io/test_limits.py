"""Decompression bombs are refused before any large allocation."""

import io
import struct
import zlib

import pytest
import tifffile

from fagans_fast import ImageError
from fagans_fast.io.formats.isobmff import HeifFile, Item, Property
from fagans_fast.io.image_file import ImageFile
from tests.support.photos import DATA, needs_shared
from tests.support.samples import encoded, png_chunk, run_with_peak_memory, small_portrait


def tiff_with(tag, value, **options):
    tifffile.imwrite(file := io.BytesIO(), small_portrait(), **options)
    file.seek(0)
    with tifffile.TiffFile(file, mode="r+") as tiff:
        tiff.pages[0].tags[tag].overwrite(value)
    return file.getvalue()


def tags_on_one_block(data, count=4000):
    """Adds many tags that share one large value to the first IFD of a TIFF or of EXIF."""
    (first,) = struct.unpack_from("<I", data, 4)
    (own,) = struct.unpack_from("<H", data, first)
    fields = (struct.pack("<HHII", 40000 + n, 7, 2**19, len(data)) for n in range(count))
    table = struct.pack("<H", own + count) + data[first + 2 :][: 12 * own] + b"".join(fields)
    return (
        data[:4] + struct.pack("<I", len(data) + 2**19) + data[8:] + bytes(2**19) + table + bytes(4)
    )


def jpeg_in_tiff():
    tifffile.imwrite(file := io.BytesIO(), small_portrait(), compression="jpeg")
    at = file.getvalue().index(b"\xff\xc0\0\x11") + 5
    return file.getvalue()[:at] + struct.pack(">HH", 30000, 30000) + file.getvalue()[at + 4 :]


def png_of_bombs():
    data = encoded(small_portrait(), "PNG")
    return (
        data[:33] + png_chunk(b"zTXt", b"Note\0\0" + zlib.compress(bytes(2**20))) * 999 + data[33:]
    )


def grid(side, tile_side):
    file = HeifFile(encoded(small_portrait(), "HEIF"))
    tile = file.items[2] = file.primary_item
    file.items[1] = Item(b"grid", data=struct.pack(">4xHH", side, side), references={b"dimg": [2]})
    for item, size in ((file.primary_item, 60), (tile, tile_side)):
        item.properties = [Property(b"ispe", struct.pack(">4xII", size, size))] + [
            prop for prop in item.properties if prop.type != b"ispe"
        ]
    return b"".join(file.write())


def items_on_one_block():
    file = HeifFile(encoded(small_portrait(), "AVIF"))
    file.items |= {n: Item(b"uri ") for n in range(2, 4000)}  # A size of 0 means all the rest.
    file.items[4000] = Item(b"uri ", data=bytes(2**19))
    return b"".join(file.write())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tiff_with("TileWidth", 2**24, tile=(64, 64)), "tiles are far larger"),
        (lambda: tiff_with("TileLength", 2**24, tile=(64, 64)), "tiles are far larger"),
        (jpeg_in_tiff, "tiles are far larger"),
        (lambda: grid(30000, 64), "tiles are far larger"),
        (lambda: grid(60, 30000), "tiles are far larger"),
        (lambda: tags_on_one_block(encoded(small_portrait(), "TIFF")), "tags ask for far more"),
        (
            lambda: encoded(
                small_portrait(), "PNG", exif=tags_on_one_block(b"II*\0\x08\0\0\0\0\0")
            ),
            "tags ask for far more",
        ),
        (png_of_bombs, "text chunks and profile ask for far more"),
        (items_on_one_block, "items ask for far more"),
    ],
)
def test_a_bomb_is_refused_on_reading(make, cause):
    with pytest.raises(ImageError, match=cause):
        ImageFile(make(), 250)


@needs_shared
def test_a_huge_tile_takes_no_memory(tmp_path):
    megabytes, errors = run_with_peak_memory(
        DATA / "cases/huge_tile.tif", "-o", tmp_path / "out.tif"
    )
    assert "its tiles are far larger than its picture" in errors
    assert megabytes < 300
