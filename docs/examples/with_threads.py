"""python with_threads.py FOLDER NEW_FOLDER"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fagans_fast

source, target = map(Path, sys.argv[1:])
target.mkdir()
enhancer = fagans_fast.Enhancer(threads=1)  # One for all threads, and a core for each call.


def retouch(photo: Path) -> str:
    try:
        (target / photo.name).write_bytes(enhancer(photo))
    except fagans_fast.ImageError as error:
        return f"failed: {error}"
    return f"wrote {photo.name}"


with ThreadPoolExecutor(os.cpu_count()) as pool:
    for line in pool.map(retouch, sorted(source.glob("*.jpg"))):
        print(line)
