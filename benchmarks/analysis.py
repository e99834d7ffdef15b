"""`fagans analyze` on simulated ratings.

python -m benchmarks.analysis
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import statsmodels.api as sm
from PIL import Image
from scipy import stats

from benchmarks.files import TURNS, seconds
from benchmarks.report import print_table, verdict
from fagans_fast.analysis import DataSet, analyze
from fagans_fast.analysis.cache import open_cache
from fagans_fast.analysis.correlations import GENDER, correlations
from fagans_fast.analysis.rated_faces import cache_key
from fagans_fast.attributes import NAMES, AttributeReader
from tests.support.photos import portrait
from tests.support.samples import FAGANS

RATINGS, MAX_SECONDS = 100_000, 10
MAX_COST_OF_TEN_TIMES_THE_FACES = 11
Row = list[str]


def cached_faces(folder: Path, count: int, reader: AttributeReader) -> list[str]:
    """Stand-ins for photos, with random attributes in the cache beside their folder."""
    folder.mkdir()
    names = [f"face_{number}.jpg" for number in range(count)]
    faces = np.random.default_rng(0).random((count, 1, 1 + len(NAMES)), np.float32)
    for name in names:
        (folder / name).write_text(name)
    with open_cache(folder.with_suffix(".cache"), cache_key(reader)) as cache:
        contents, _ = cache.contents(str(folder / name) for name in names)
        for content, face in zip(contents.values(), faces, strict=True):
            cache.put(content, face)
    return names


def ratings(names: list[str], raters: int) -> pd.DataFrame:
    answers = np.random.default_rng(0).integers(1, 8, (len(names), raters))
    return pd.DataFrame(answers, pd.Index(names, name="file")).rename_axis(columns="rater")


def timed(*works: Callable[[], object]) -> list[float]:
    """Each one's median, in this process: the start of one would flatter a ratio."""
    times = np.zeros((TURNS, len(works)))
    for turn, index in np.ndindex(times.shape):
        start = time.perf_counter()
        works[index]()
        times[turn, index] = time.perf_counter() - start
    return [median(column) for column in times.T]


def whole_commands(scratch: Path) -> list[Row]:
    tables = {
        "2,000 faces, long CSV": ("2000", "long.csv"),
        "2,000 faces, wide CSV": ("2000", "wide.csv"),
        "2,000 faces, long xlsx": ("2000", "long.xlsx"),
        "100,000 faces, CSV": ("100000", "100000.csv"),
    }
    commands = [
        [
            *(FAGANS, "analyze", scratch / folder, "--ratings", scratch / table),
            *("--cache", scratch / f"{folder}.cache", "-o", scratch / "out"),
        ]
        for folder, table in tables.values()
    ]
    return [
        [f"100,000 ratings of {name}", f"{s:.1f} s", f"{MAX_SECONDS} s", verdict(s < MAX_SECONDS)]
        for name, s in zip(tables, seconds(commands, scratch / "out"), strict=True)
    ]


def growth(scratch: Path, counts: tuple[int, int], reader: AttributeReader, cached: bool) -> Row:
    def work(count: int) -> None:
        data_set = DataSet(scratch / str(count), scratch / f"{count}.csv")
        cache = scratch / f"{count}.cache" if cached else None
        analyze(data_set, cache=cache, reader=reader).write(scratch / "out")

    few, many = timed(*(partial(work, count) for count in counts))
    return [
        f"{counts[1]:,} faces against {counts[0]:,}, {'cached' if cached else 'from photos'}",
        f"{many / few:.1f}x ({many:.2f} s, {few:.2f} s)",
        f"{MAX_COST_OF_TEN_TIMES_THE_FACES}x",
        verdict(many / few <= MAX_COST_OF_TEN_TIMES_THE_FACES),
    ]


def one_by_one(faces: pd.DataFrame) -> None:
    """The same tests in the usual way, with a library call for each."""
    for group in (faces, faces[faces.Male], faces[~faces.Male]):
        scores = group.score.to_numpy()
        base = [np.ones(len(group)), *[group.Male] * (group.Male.nunique() > 1)]
        for name in set(NAMES) - {"Male"}:
            has = group[name].to_numpy()
            stats.pearsonr(has * 1.0, scores).confidence_interval()
            stats.ttest_ind(scores[has], scores[~has], equal_var=False).confidence_interval()
            sm.OLS(scores, np.column_stack([has, *base])).fit(cov_type="HC3").conf_int()


def statistics(scratch: Path, reader: AttributeReader) -> Row:
    data_set = DataSet(scratch / "10000", scratch / "10000.csv")
    faces = analyze(data_set, cache=scratch / "10000.cache", reader=reader).faces
    ours, usual = timed(
        lambda: list(correlations("", faces, [GENDER], reader.balanced_accuracy)),
        lambda: one_by_one(faces),
    )
    measured = f"{usual / ours:.1f}x faster ({ours:.2f} s, {usual:.2f} s)"
    return ["statistics of 10,000 faces, against SciPy and statsmodels", measured, "", ""]


def prepare(scratch: Path, reader: AttributeReader) -> None:
    wide = ratings(cached_faces(scratch / "2000", 2000, reader), RATINGS // 2000)
    wide.to_csv(scratch / "wide.csv")
    long = wide.stack().reset_index(name="rating")
    long.to_csv(scratch / "long.csv", index=False)
    long.to_excel(scratch / "long.xlsx", index=False)
    for count in (10_000, RATINGS):
        names = cached_faces(scratch / str(count), count, reader)
        ratings(names, 1).to_csv(scratch / f"{count}.csv", header=["score"])
    for count in (50, 500):
        (scratch / str(count)).mkdir()
        for number in range(count):
            shifted = portrait()[number // 25 :, number % 25 :]
            Image.fromarray(shifted).resize((240, 256)).save(scratch / f"{count}/{number}.jpg")
        names = [f"{number}.jpg" for number in range(count)]
        ratings(names, 1).to_csv(scratch / f"{count}.csv", header=["score"])


def print_targets() -> bool:
    """Returns whether all are met."""
    reader = AttributeReader()
    with tempfile.TemporaryDirectory() as folder:
        prepare(scratch := Path(folder), reader)
        rows = [
            *whole_commands(scratch),
            growth(scratch, (10_000, RATINGS), reader, cached=True),
            growth(scratch, (50, 500), reader, cached=False),
            statistics(scratch, reader),
        ]
    print_table(["Analysis", "Measured", "Limit", "Met"], rows)
    return all(row[-1] != verdict(False) for row in rows)


if __name__ == "__main__":
    sys.exit(not print_targets())
