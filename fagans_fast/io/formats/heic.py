"""Decodes and encodes HEIC pixels with libheif."""

import io
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.image.validation import with_channels
from fagans_fast.io.formats.container import as_codec_array
from fagans_fast.io.formats.heif import MAX_UNTILED_PIXELS, TILE, Heif
from fagans_fast.io.orientation import as_stored

# 44 dB PSNR on a portrait. Slower presets take up to seven times as long for a tenth less size.
QUALITY, PRESET = 70, "ultrafast"
# A commercial build has pi-heif, which is pillow-heif without its encoder, x265.
READS_ONLY = not find_spec("pillow_heif") and bool(find_spec("pi_heif"))
library = import_module("pi_heif" if READS_ONLY else "pillow_heif")


class Heic(Heif):
    NAME = "HEIC"
    APPLIES_CROP = KEEPS_PREMULTIPLIED = True

    def _decode(self, data: bytes, orientation: int) -> tuple[Pixels, int, int]:
        image = library.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
        stored = as_stored(with_channels(np.array(image)), orientation)
        return stored, image.info["bit_depth"], image.info.get("chroma", 420)

    @staticmethod
    def _encode(stored: Pixels, bits: int, chroma: int, threads: int) -> bytes:
        if READS_ONLY:
            raise ImageError(
                "writing HEIC needs pillow-heif, whose encoder is under the GPL: install it, "
                "or choose another format for the output, such as JPEG or AVIF"
            )
        height, width, channels = stored.shape
        file = io.BytesIO()
        library.encode(
            ("L", "LA", "RGB", "RGBA")[channels - 1] + f";{bits}" * (bits > 8),
            (width, height),
            as_codec_array(stored).data.cast("B"),
            file,
            quality=QUALITY,
            chroma=chroma,
            tile_size=TILE * (width * height > MAX_UNTILED_PIXELS),
            save_nclx_profile=True,
            enc_params={"preset": PRESET},
        )
        return file.getvalue()
