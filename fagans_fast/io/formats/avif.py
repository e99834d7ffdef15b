"""AVIF's pixels, through libavif."""

import struct
from collections.abc import Callable
from dataclasses import replace

import imagecodecs
import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.image.validation import with_channels
from fagans_fast.io.formats.container import packed
from fagans_fast.io.formats.heif import LARGEST_PICTURE, TILE, Heif
from fagans_fast.io.formats.isobmff import MADE_FROM, Item, Items, Property

# 44 dB on a portrait. The usual speed of 6 takes eight times as long for 6% less size.
QUALITY, SPEED = 95, 9
# In the third byte of the codec's configuration.
DEPTHS = {0x00: 8, 0x40: 10, 0x60: 12}
CHROMAS = {0x0: 444, 0x8: 422, 0xC: 420}


class Avif(Heif):
    NAME = "AVIF"
    CROPS = KEEPS_PREMULTIPLIED = False

    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        stored = with_channels(imagecodecs.avif_decode(data, numthreads=self.threads))
        tile = self._file.items[self._file.main.links.get(MADE_FROM, [self._file.primary])[0]]
        flags = (tile.property(b"av1C") or b"")[2]
        return stored, DEPTHS[flags & 0x60], CHROMAS[flags & 0xC]

    @staticmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes:
        def coded(pixels: Pixels) -> bytes:
            data = imagecodecs.avif_encode(
                packed(pixels),
                QUALITY,
                speed=SPEED,
                bitspersample=bits,
                pixelformat=str(chroma),
                numthreads=threads,
            )
            return bytes(data)

        height, width, channels = stored.shape
        # Alpha would need a grid of its own, and a grid may not end within a sample of colour.
        if height * width <= LARGEST_PICTURE or channels % 2 == 0 or height % 2 or width % 2:
            return coded(stored)
        return _grid(stored, coded)


def _grid(stored: Pixels, coded: Callable[[Pixels], bytes]) -> bytes:
    height, width, _ = stored.shape
    rows, columns = -(-height // TILE), -(-width // TILE)
    tiles = {}
    for number, (row, column) in enumerate(np.ndindex(rows, columns), 2):
        part = stored[row * TILE :, column * TILE :][:TILE, :TILE]
        padding = [(0, TILE - side) for side in part.shape[:2]]
        file = Items(coded(np.pad(part, [*padding, (0, 0)], "edge")))
        tiles[number] = replace(file.main, hidden=True)
    shared = [one for one in file.main.properties if one.kind in (b"pixi", b"colr")]
    grid = Item(
        b"grid",
        data=struct.pack(">4BII", 0, 1, rows - 1, columns - 1, width, height),
        properties=[Property(b"ispe", struct.pack(">4xII", width, height)), *shared],
        links={MADE_FROM: list(tiles)},
    )
    file.primary, file.items = 1, {1: grid, **tiles}
    return b"".join(file.write())
