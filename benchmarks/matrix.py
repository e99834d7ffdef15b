"""One photo through each interface, at each size and count of faces. It sets no target: it shows
where one is furthest from the others."""

import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.report import print_table
from benchmarks.web import over_http
from fagans_fast import Enhancer
from fagans_fast.base.arrays import Pixels
from tests.support.photos import london, london_people, photo, resized
from tests.support.samples import encoded
from tests.support.serving import command

SIZES = {
    "224 px": (224, 224),
    "1080p": (1080, 1920),
    "12 MP": (3000, 4000),
    "100 MP": (8660, 11547),
}
FACES = (0, 1, 10, 50)
SMALLEST_CELL = 100


def picture(height: int, width: int, faces: int) -> Pixels | None:
    """Portraits in a grid on a textured wall, or None if they would be too small to retouch."""
    import cv2

    canvas = cv2.resize(photo("portraits/large_kathryn_hire.jpg")[-1500:], (width, height))
    if not faces:
        return canvas
    side, columns = max(
        (min(width // n, height // math.ceil(faces / n)), n) for n in range(1, faces + 1)
    )
    people = london_people()
    for index in range(faces if side >= SMALLEST_CELL else 0):
        cell = resized(london(people[index % len(people)])[150:1200, 150:1200], side / 1050)
        top, left = index // columns * side, index % columns * side
        canvas[top : top + side, left : left + side] = cell
    return canvas if side >= SMALLEST_CELL else None


def milliseconds(work: Callable[[], object]) -> str:
    """The median of up to 30 calls, after one that is not counted."""
    work()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 0.5):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return f"{1e3 * median(times):.0f}"


def run_command(source: Path, target: Path) -> None:
    subprocess.check_output([sys.executable, "-m", "fagans_fast", "enhance", source, "-o", target])
    target.unlink()


def print_matrix() -> None:
    enhancer, rows = Enhancer(), []
    with tempfile.TemporaryDirectory() as folder, command("serve", FAGANS_TOKEN="") as (_, link):
        source, target = Path(folder, "in.jpg"), Path(folder, "out.jpg")
        for name, size in SIZES.items():
            for faces in FACES:
                if (image := picture(*size, faces)) is None:
                    continue
                source.write_bytes(file := encoded(image, "JPEG", quality=95))
                row = [name, str(faces), str(len(enhancer.plan(image)))]
                row += [milliseconds(partial(enhancer, given)) for given in (image, file)]
                with over_http(link) as served:
                    row.append(milliseconds(partial(served, file)))
                rows.append([*row, milliseconds(partial(run_command, source, target))])
    header = ["Photo", "Faces", "Found", "Array, ms", "JPEG, ms", "HTTP, ms", "Command, ms"]
    print_table(header, rows)


if __name__ == "__main__":
    print_matrix()
