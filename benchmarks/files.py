"""Whole runs of `fagans enhance`, from the start of the process to its end. Linux only.

python -m benchmarks.files
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
import tifffile

from benchmarks.inputs import SIZES
from benchmarks.report import print_table, verdict
from fagans_fast.base.arrays import Pixels
from tests.support.photos import DATA, photo, resized
from tests.support.samples import FAGANS, encoded, opened, run_with_peak_memory, tags

MAX_COST_OF_A_FOLDER = 1.3
MAX_GROWTH = 1.1
MAX_TIMES_THE_PIXELS = 3
MAX_SECONDS = 1
MAX_MEGABYTES_TO_REFUSE = 300

FILES, TURNS, QUALITY = 100, 3, 95
PEERS = ("imagecodecs", "Pillow")
Command = Sequence[object]
Row = list[str]


def portraits() -> list[Pixels]:
    return [SIZES["12 MP"](), resized(photo("portraits/large_leland_melvin.jpg"), 1.3)]


def seconds(commands: Sequence[Command], output: Path, status: int = 0) -> list[float]:
    """Each one's median. They take turns, so that a busy moment on the machine favours none."""
    times = np.zeros((TURNS, len(commands)))
    for turn, index in np.ndindex(times.shape):
        os.sync()  # What the last one has left for the disk to do is not this one's cost.
        start = time.perf_counter()
        run = subprocess.run([*map(str, commands[index])], capture_output=True)
        times[turn, index] = time.perf_counter() - start
        assert run.returncode == status, run.stderr
        shutil.rmtree(output, ignore_errors=True)
    return [median(column) for column in times.T]


def fill(folder: Path, files: Sequence[bytes], count: int) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(files[number % len(files)])
    return folder


def folders(scratch: Path) -> list[Row]:
    display_p3 = opened((DATA / "formats/face/display_p3.jpg").read_bytes()).info["icc_profile"]
    kinds = {
        "4:2:0": ("4:2:0", 0, {}),
        "4:4:4": ("4:4:4", 0, {}),
        "4:2:2, stored sideways": ("4:2:2", 1, {"exif": tags(Orientation=6)}),
        "4:2:0, Display P3": ("4:2:0", 0, {"icc_profile": display_p3}),
    }
    rows, output = [], scratch / "out"
    for name, (subsampling, turns, options) in kinds.items():
        files = [
            encoded(
                np.rot90(pixels, turns), "JPEG", quality=QUALITY, subsampling=subsampling, **options
            )
            for pixels in portraits()
        ]
        folder, script = fill(scratch / "in", files, FILES), Path(__file__).with_name("recode.py")
        peers = [
            [sys.executable, script, peer, folder, output, QUALITY, subsampling] for peer in PEERS
        ]
        ours, *theirs = seconds([[FAGANS, "enhance", folder, "-o", output], *peers], output)
        ratio = ours / min(theirs)
        each = [f"{1e3 * total / FILES:.1f}" for total in (*theirs, ours)]
        met = verdict(ratio <= MAX_COST_OF_A_FOLDER)
        rows.append([name, *each, f"{ratio:.2f}x", f"{MAX_COST_OF_A_FOLDER}x", met])
    return rows


def cold_starts(scratch: Path) -> list[Row]:
    rows, output = [], scratch / "out"
    path = scratch / "one.jpg"
    for size in ("1080p", "12 MP"):
        path.write_bytes(encoded(SIZES[size](), "JPEG", quality=QUALITY))
        (taken,) = seconds([[FAGANS, "enhance", path, "-o", f"{output}/"]], output)
        rows.append(
            [
                f"cold start, {size} JPEG",
                f"{taken:.2f} s",
                f"{MAX_SECONDS} s",
                verdict(taken < MAX_SECONDS),
            ]
        )
    tifffile.imwrite(path, shape=(20000, 20000, 3), dtype=np.uint8)
    (taken,) = seconds([[FAGANS, "enhance", path, "-o", f"{output}/"]], output, status=1)
    peak, _ = run_with_peak_memory(path, "-o", f"{output}/")
    limit = f"{MAX_SECONDS} s, {MAX_MEGABYTES_TO_REFUSE} MB"
    met = verdict(taken < MAX_SECONDS and peak < MAX_MEGABYTES_TO_REFUSE)
    return [*rows, ["refusing a 400 MP TIFF", f"{taken:.2f} s, {peak:.0f} MB", limit, met]]


def peak_megabytes(source: Path, output: Path) -> float:
    peak, errors = run_with_peak_memory(source, "-o", f"{output}/")
    assert not errors, errors
    shutil.rmtree(output)
    return float(peak)


def memory(scratch: Path) -> list[Row]:
    output = scratch / "out"
    files = [
        encoded(resized(pixels, factor), "JPEG", quality=QUALITY)
        for factor in (0.2, 0.35, 0.5, 0.7, 1)
        for pixels in portraits()
    ]
    few, many = (peak_megabytes(fill(scratch / "in", files, n), output) for n in (100, 1000))
    growth = f"{many / few:.2f}x ({many:.0f} MB, {few:.0f} MB)"
    rows = [
        [
            "memory, 1,000 files against 100",
            growth,
            f"{MAX_GROWTH}x",
            verdict(many / few <= MAX_GROWTH),
        ]
    ]

    huge, path = resized(portraits()[0], 2.89), scratch / "huge"
    for name, options in {
        "JPEG": {"quality": QUALITY},
        "JPEG, 4:4:4 progressive": {"quality": QUALITY, "subsampling": 0, "progressive": True},
        "PNG": {"compress_level": 1},
        "TIFF": {},
        "WEBP": {"quality": 80, "method": 0},
        "HEIF": {"quality": 50, "tile_size": 512},
        "AVIF": {"quality": 70},
    }.items():
        path.write_bytes(encoded(huge, name.partition(",")[0], **options))
        peak = peak_megabytes(path, output)
        times = peak * 1e6 / huge.nbytes
        met = verdict(times <= MAX_TIMES_THE_PIXELS)
        rows.append(
            [
                f"memory, 100 MP {name}",
                f"{times:.1f}x ({peak:.0f} MB)",
                f"{MAX_TIMES_THE_PIXELS}x",
                met,
            ]
        )
    return rows


def print_targets() -> bool:
    """Returns whether all are met."""
    with tempfile.TemporaryDirectory() as scratch:
        speed = folders(Path(scratch))
        header = [f"{name}, ms" for name in (*PEERS, "Ours")]
        print_table(["12 MP JPEG files", *header, "Cost", "Target", "Met"], speed)
        limits = cold_starts(Path(scratch)) + memory(Path(scratch))
        print_table(["The command", "Measured", "Limit", "Met"], limits)
    return all(row[-1] == verdict(True) for row in speed + limits)


if __name__ == "__main__":
    sys.exit(not print_targets())
