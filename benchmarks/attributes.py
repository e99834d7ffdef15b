"""Whole runs of `fagans attributes`, `score` and `translate`, start of the process included.

python -m benchmarks.attributes
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

from benchmarks.files import QUALITY, Row, fill, seconds
from benchmarks.inputs import SIZES, crowd
from benchmarks.report import print_table, verdict
from fagans_fast import Enhancer
from fagans_fast.attributes import AttributeReader
from fagans_fast.translation import Translator
from tests.support.photos import london, london_people, resized
from tests.support.samples import FAGANS, encoded

MIN_PHOTOS_A_SECOND = 100
MAX_COST_OF_TEN_TIMES = 11
# The size of SCUT-FBP5500's photos.
SMALL, FEW = 350, 100


def _ten_times(name: str, few: float, many: float) -> Row:
    measured = f"{many / few:.1f}x ({1e3 * many:.0f} ms, {1e3 * few:.0f} ms)"
    met = verdict(many / few <= MAX_COST_OF_TEN_TIMES)
    return [name, measured, f"{MAX_COST_OF_TEN_TIMES}x", met]


def _median_seconds(work: partial[object]) -> float:
    return float(np.median(repeat(work, number=1, repeat=11)))


def folders(scratch: Path) -> list[Row]:
    faces = (london(person)[225:1125, 225:1125] for person in london_people())
    files = [encoded(resized(face, SMALL / 900), "JPEG", quality=QUALITY) for face in faces]
    few, many = (fill(scratch / str(count), files, count) for count in (FEW, 10 * FEW))
    output = scratch / "out"
    runs = [("attributes", few), ("attributes", many), ("score", few)]
    commands = [[FAGANS, name, folder, "-o", output / "table.csv"] for name, folder in runs]
    for_few, for_many, scoring = seconds(commands, output)
    rate = 10 * FEW / for_many
    return [
        [
            f"attributes, {10 * FEW} photos of {SMALL} px",
            f"{rate:.0f} a second",
            f"{MIN_PHOTOS_A_SECOND} a second",
            verdict(rate >= MIN_PHOTOS_A_SECOND),
        ],
        _ten_times(f"attributes, {10 * FEW} photos against {FEW}", for_few, for_many),
        [f"score, {FEW} photos of {SMALL} px", f"{FEW / scoring:.0f} a second", "", ""],
    ]


def calls() -> list[Row]:
    reader, translator, enhancer = AttributeReader(), Translator("older"), Enhancer()
    rows, crowds = [], (crowd(1), crowd(10))
    for name, work in {"attributes": reader, "translate": translator}.items():
        one, ten = (_median_seconds(partial(work, image)) for image in crowds)
        rows.append(_ten_times(f"{name}, ten faces in a photo against one", one, ten))
    for size, make in SIZES.items():
        image = make()
        ours, usual = (_median_seconds(partial(work, image)) for work in (translator, enhancer))
        measured = f"{1e3 * ours:.1f} ms ({ours / usual:.1f}x retouching)"
        rows.append([f"translate, {size}", measured, "", ""])
    return rows


def print_targets() -> bool:
    """Returns whether all are met."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = folders(Path(scratch)) + calls()
    print_table(["Work", "Measured", "Target", "Met"], rows)
    return all(row[-1] != verdict(False) for row in rows)


if __name__ == "__main__":
    sys.exit(not print_targets())
