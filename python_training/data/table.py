"""The user's own rated photos, from any table that `fagans analyze` reads."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from fagans_fast.analysis.data_set import DataSet, RatingsError, UnrelatedTableError
from fagans_fast.analysis.matching import PhotoIndex
from fagans_fast.analysis.ratings import NOT_GIVEN, read_groups, read_ratings
from fagans_fast.analysis.scores import combine_ratings
from fagans_fast.errors import one_line
from python_training.data.sources import SPLITS, Entry, stable_hash
from python_training.errors import TrainingError


def _labels(groups: pd.DataFrame, *columns: str) -> dict[str, list[str]]:
    labels = groups.reindex(columns=columns, fill_value="").replace(NOT_GIVEN, "")
    return dict(zip(labels.index, labels.to_numpy().tolist(), strict=True))


def groups_in(folder: Path, table: Path) -> dict[str, list[str]]:
    """Gender and ethnicity, by the path of each photo in `folder` that the table has an id for."""
    data_set = DataSet(folder, table, name_column="id")
    try:
        groups = read_groups(data_set, PhotoIndex.within(folder), ["ethnicity"])
    except UnrelatedTableError:
        return {}
    except RatingsError as error:
        raise TrainingError(f"{table}: {error}") from None
    return _labels(groups, "gender", "ethnicity")


def rated_folder(
    folder: Path,
    table: Path,
    log: Callable[[str], object] = print,
    left_out: Callable[[str], object] = print,
    **options: Any,
) -> list[Entry]:
    """`log` gets a note on how the table was read. `options` are those of `DataSet`."""
    try:
        photos = PhotoIndex.within(folder)
        ratings = read_ratings(DataSet(folder, table, **options), photos, ["ethnicity", "split"])
    except RatingsError as error:
        raise TrainingError(f"{table}: {error}") from None
    scores, entries = combine_ratings(ratings.rows, "mean").to_dict(), []
    if len(set(scores.values())) < 2:
        raise TrainingError(f"{table} must list photos with different scores")
    labels = _labels(ratings.groups, "gender", "ethnicity", "split")
    for photo, file in ratings.files.items():
        name, (gender, ethnicity, split) = unicodedata.normalize("NFC", photo), labels[photo]
        split = split or {0: "test", 1: "test", 2: "validation"}.get(stable_hash(name, 20), "train")
        if split not in SPLITS:
            raise TrainingError(
                f"{table}, {photo}: the split must be {', '.join(SPLITS)} or empty, not {split!r}"
            )
        path, fold = (
            folder / Path(file).relative_to(folder.absolute()),
            1 + stable_hash(name[::-1], 5),
        )
        entries.append(Entry(path, "own", split, scores[photo], gender, ethnicity, fold))
    log(one_line(" ".join([f"{table}:", *ratings.notes])))
    for name, reason in ratings.left_out.items():
        left_out(one_line(f"{name}: {reason}"))
    return entries
