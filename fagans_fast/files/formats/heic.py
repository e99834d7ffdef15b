"""HEIC's pixels, through libheif."""

import io

import numpy as np
import pillow_heif

from fagans_fast.arrays import Pixels
from fagans_fast.files.formats.container import packed
from fagans_fast.files.formats.heif import LARGEST_PICTURE, TILE, Heif
from fagans_fast.files.orientation import as_stored
from fagans_fast.pixels import with_channels

# 44 dB on a portrait. The slower presets take up to seven times as long for a tenth less size.
QUALITY, PRESET = 70, "ultrafast"


class Heic(Heif):
    NAME = "HEIC"
    CROPS = KEEPS_PREMULTIPLIED = True

    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        image = pillow_heif.open_heif(
            io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False
        )
        stored = as_stored(with_channels(np.array(image)), orientation)
        return stored, image.info["bit_depth"], image.info.get("chroma", 420)

    @staticmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes:
        height, width, channels = stored.shape
        file = io.BytesIO()
        pillow_heif.encode(
            ("L", "LA", "RGB", "RGBA")[channels - 1] + f";{bits}" * (bits > 8),
            (width, height),
            packed(stored).data.cast("B"),
            file,
            quality=QUALITY,
            chroma=chroma,
            tile_size=TILE * (width * height > LARGEST_PICTURE),
            save_nclx_profile=True,
            enc_params={"preset": PRESET},
        )
        return file.getvalue()
