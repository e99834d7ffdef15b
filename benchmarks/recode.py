"""The baseline for a folder: only decodes and encodes its JPEG files, on every core.

python benchmarks/recode.py LIBRARY FOLDER OUTPUT QUALITY SUBSAMPLING
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

library, folder, output, quality, subsampling = sys.argv[1:]


def with_pillow(path: Path) -> None:
    from PIL import Image

    with Image.open(path) as image:
        image.save(Path(output, path.name), quality=int(quality), subsampling=subsampling)


def with_imagecodecs(path: Path) -> None:
    from imagecodecs import jpeg8_decode, jpeg8_encode

    pixels = jpeg8_decode(path.read_bytes())
    data = jpeg8_encode(pixels, int(quality), subsampling=subsampling.replace(":", ""))
    Path(output, path.name).write_bytes(data)


Path(output).mkdir()
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    recode = {"Pillow": with_pillow, "imagecodecs": with_imagecodecs}[library]
    list(pool.map(recode, Path(folder).iterdir()))
