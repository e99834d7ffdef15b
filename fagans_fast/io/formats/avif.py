"""Decodes and encodes AVIF pixels with libavif."""

import struct
from collections.abc import Callable
from dataclasses import replace

import imagecodecs
import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.image.validation import with_channels
from fagans_fast.io.formats.container import as_codec_array
from fagans_fast.io.formats.heif import MAX_UNTILED_PIXELS, TILE, Heif
from fagans_fast.io.formats.isobmff import DERIVED_FROM, HeifFile, Item, Property

# 44 dB PSNR on a portrait. The default speed of 6 takes eight times as long for 6% less size.
QUALITY, SPEED = 95, 9
# Flags in the third byte of the av1C box.
DEPTHS = {0x00: 8, 0x40: 10, 0x60: 12}
CHROMAS = {0x0: 444, 0x8: 422, 0xC: 420}


class Avif(Heif):
    NAME = "AVIF"
    APPLIES_CROP = KEEPS_PREMULTIPLIED = False

    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        stored = with_channels(imagecodecs.avif_decode(data, numthreads=self.threads))
        tile = self._file.items[
            self._file.primary_item.references.get(DERIVED_FROM, [self._file.primary_id])[0]
        ]
        flags = (tile.property(b"av1C") or b"")[2]
        return stored, DEPTHS[flags & 0x60], CHROMAS[flags & 0xC]

    @staticmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes:
        def encode(pixels: Pixels) -> bytes:
            data = imagecodecs.avif_encode(
                as_codec_array(pixels),
                QUALITY,
                speed=SPEED,
                bitspersample=bits,
                pixelformat=str(chroma),
                numthreads=threads,
            )
            return bytes(data)

        height, width, channels = stored.shape
        # No grid with alpha, which would need its own, or with odd sides, which split a chroma
        # sample.
        if height * width <= MAX_UNTILED_PIXELS or channels % 2 == 0 or height % 2 or width % 2:
            return encode(stored)
        return _encode_grid(stored, encode)


def _encode_grid(stored: Pixels, encode: Callable[[Pixels], bytes]) -> bytes:
    height, width, _ = stored.shape
    rows, columns = -(-height // TILE), -(-width // TILE)
    tiles = {}
    for item_id, (row, column) in enumerate(np.ndindex(rows, columns), 2):
        part = stored[row * TILE :, column * TILE :][:TILE, :TILE]
        padding = [(0, TILE - side) for side in part.shape[:2]]
        file = HeifFile(encode(np.pad(part, [*padding, (0, 0)], "edge")))
        tiles[item_id] = replace(file.primary_item, hidden=True)
    shared = [prop for prop in file.primary_item.properties if prop.type in (b"pixi", b"colr")]
    grid = Item(
        b"grid",
        data=struct.pack(">4BII", 0, 1, rows - 1, columns - 1, width, height),
        properties=[Property(b"ispe", struct.pack(">4xII", width, height)), *shared],
        references={DERIVED_FROM: list(tiles)},
    )
    file.primary_id, file.items = 1, {1: grid, **tiles}
    return b"".join(file.write())
