"""AVIF's pixels, through libavif."""

import imagecodecs

from fagans_fast.arrays import Pixels
from fagans_fast.files.formats.container import packed
from fagans_fast.files.formats.heif import Heif
from fagans_fast.files.formats.items import MADE_FROM
from fagans_fast.pixels import with_channels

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
        coded = imagecodecs.avif_encode(
            packed(stored),
            QUALITY,
            speed=SPEED,
            bitspersample=bits,
            pixelformat=str(chroma),
            numthreads=threads,
        )
        return bytes(coded)
