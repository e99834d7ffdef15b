"""Prints the megabytes that retouching takes beyond its output, networks included. Linux only."""

import re
import sys
from pathlib import Path

from benchmarks.inputs import SIZES, crowd
from tests.support.photos import grid, resized

PHOTOS = {
    "12 MP": SIZES["12 MP"],
    "100 MP": lambda: resized(SIZES["12 MP"](), 2.9),
    "100 MP, ten faces": lambda: resized(crowd(10), 5.9),
    "100 MP, 50 faces": lambda: resized(grid([crowd(10)] * 5, 1), 2.62),
}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


if __name__ == "__main__":
    import fagans_fast

    image = PHOTOS[sys.argv[1]]()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = megabytes("VmRSS")
    output = fagans_fast.enhance(image)
    print(megabytes("VmHWM") - before - output.nbytes / 2**20)
