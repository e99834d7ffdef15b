"""`analyze`: reads the ratings and the attributes, and computes an `Analysis`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from fagans_fast.analysis.cache import open_cache
from fagans_fast.analysis.correlations import ALL, GENDER, MALE, correlations, group_column
from fagans_fast.analysis.data_set import DataSet, PathLike, RatingsError, column_names
from fagans_fast.analysis.headings import ColumnKind, column_kind
from fagans_fast.analysis.matching import PhotoIndex, as_text
from fagans_fast.analysis.output import Analysis
from fagans_fast.analysis.rated_faces import RatedFaces, cache_key, rated_faces
from fagans_fast.analysis.ratings import Ratings, read_ratings
from fagans_fast.analysis.result import MERGED, Summary
from fagans_fast.analysis.scores import agreement, combine_ratings
from fagans_fast.attributes import NAMES, AttributeReader
from fagans_fast.base.checks import checked_path

MIN_FACES = 5


@contextmanager
def _naming_table(data_set: DataSet, name: str) -> Iterator[None]:
    """Prefixes a `RatingsError` with the table's name."""
    try:
        yield
    except RatingsError as error:
        table = name if isinstance(data_set.ratings, pd.DataFrame) else os.fspath(data_set.ratings)
        raise RatingsError(f"{table}: {error}") from None


def _unique_names(data_sets: Sequence[DataSet]) -> list[str]:
    names: list[str] = []
    for one in data_sets:
        source = one.photos if isinstance(one.ratings, pd.DataFrame) else one.ratings
        name = stem = as_text(one.name or Path(source).absolute().stem)
        number = 1
        while name in names or name == MERGED:
            name = f"{stem} {(number := number + 1)}"
        names.append(name)
    return names


def _read(data_set: DataSet, name: str, by: Sequence[str]) -> Ratings:
    photos = PhotoIndex.within(Path(data_set.photos))
    with _naming_table(data_set, name):
        return read_ratings(data_set, photos, by)


def _face_table(data_set: DataSet, name: str, ratings: Ratings, rated: RatedFaces) -> pd.DataFrame:
    """A row for each face, with a score in which higher is better."""
    photos = rated.present.index
    if len(photos) < MIN_FACES:
        reasons = Counter((ratings.left_out | rated.left_out).values()).most_common(3)
        raise RatingsError(
            f"at least {MIN_FACES} rated faces are needed, and there are {len(photos)}"
            + "".join(f"; {reason}: {count}" for reason, count in reasons)
        )
    scores = combine_ratings(ratings.rows, data_set.combine)[photos]
    if np.ptp(scores) <= 1e-12 * scores.abs().max():
        raise RatingsError(f"every face has the score {scores.iloc[0]:g}")
    if data_set.best == "low":
        scores = (
            sum(data_set.scale or (ratings.rows.rating.min(), ratings.rows.rating.max())) - scores
        )
    predicted = {GENDER: np.where(rated.present[MALE], "male", "female")}
    groups = pd.DataFrame(predicted, photos).assign(**ratings.groups.loc[photos])
    columns = {
        "data_set": name,
        "photo": photos,
        "ratings": ratings.rows.photo.value_counts()[photos],
        "score": scores,
        "standard_score": (scores - scores.mean()) / scores.std(),
    }
    parts = [pd.DataFrame(columns, photos), groups.rename(columns=group_column), rated.present]
    return pd.concat(parts, axis=1).reset_index(drop=True)


def _summarise(data_set: DataSet, name: str, ratings: Ratings, rated: RatedFaces) -> Summary:
    rows = ratings.rows[rated.present.index.get_indexer(ratings.rows.photo) >= 0]
    notes = [*ratings.notes]
    mirrored = ", so scores are mirrored" * (data_set.best == "low")
    notes.append(
        f"Ratings run from {rows.rating.min():g} to {rows.rating.max():g}, and {data_set.best} is "
        f"taken as best{mirrored}."
    )
    if len(rows) > len(rated.present):
        how = "mean" if data_set.combine == "mean" else "most frequent"
        notes.append(f"A face's score is its {how} rating.")
    if GENDER in ratings.groups:
        notes.append("Gender is taken from the table.")
    else:
        notes.append("Gender is guessed from the photos, since the table does not give it.")
    if rated.with_bystanders:
        notes.append(
            f"Photos in which the largest of several faces is used: {rated.with_bystanders}."
        )
    raters = rows.rater.nunique() or None
    return Summary(name, len(rated.present), len(rows), raters, agreement(rows), notes)


def _merge_data_sets(data_sets: Sequence[DataSet], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A photo that is in several data sets is still one face, and counts once."""
    files = [
        as_text(os.path.realpath(one.photos)) + os.sep + table.photo
        for one, table in zip(data_sets, tables, strict=True)
    ]
    faces, file = pd.concat(tables, ignore_index=True), pd.concat(files, ignore_index=True)
    faces["score"] = faces.standard_score.groupby(file).transform("mean")
    return faces[~file.duplicated()]


def analyze(
    *data_sets: DataSet,
    by: Sequence[str] = (),
    cache: PathLike | None = None,
    reader: AttributeReader | None = None,
    progress: bool = False,
) -> Analysis:
    """Relates the 40 attributes to the ratings, by gender and by each column in `by`."""
    if not data_sets or not all(isinstance(one, DataSet) for one in data_sets):
        raise TypeError("analyze takes one or more data sets, each as DataSet(photos, ratings)")
    cache = None if cache is None else checked_path("cache", cache)
    if not isinstance(reader, AttributeReader | None):
        raise TypeError(f"reader must be an AttributeReader, not {type(reader).__name__}")
    by = [
        name
        for name in dict.fromkeys(column_names("by", by))
        if column_kind(name) != ColumnKind.GENDER
    ]
    if ALL in by:
        raise ValueError(f"by cannot be {ALL!r}, which stands for all faces: rename that column")
    names = _unique_names(data_sets)
    # Every table is read before any photo, so that a fault in one shows at once.
    all_ratings = [_read(one, name, by) for one, name in zip(data_sets, names, strict=True)]
    for column in by:
        if not any(column in ratings.groups for ratings in all_ratings):
            raise RatingsError(f"no table has a column {column!r} to make subgroups by")

    reader = reader or AttributeReader()
    tables, summaries, left_out = [], [], []
    with open_cache(cache, cache_key(reader)) as store:
        for one, name, ratings in zip(data_sets, names, all_ratings, strict=True):
            rated = rated_faces(ratings.files, reader, store, progress)
            with _naming_table(one, name):
                tables.append(_face_table(one, name, ratings, rated))
            summaries.append(_summarise(one, name, ratings, rated))
            problems = sorted((ratings.left_out | rated.left_out).items())
            left_out += [(name, *problem) for problem in problems]

    analysed = dict(zip(names, tables, strict=True))
    if len(tables) > 1:
        analysed = {MERGED: _merge_data_sets(data_sets, tables)} | analysed
    results: list[pd.DataFrame] = []
    for name, faces in analysed.items():
        columns = [column for column in (GENDER, *by) if group_column(column) in faces]
        results += correlations(name, faces, columns, reader.balanced_accuracy)
    faces, files = pd.concat(tables, ignore_index=True), [one.ratings for one in data_sets]
    return Analysis(
        pd.concat(results, ignore_index=True),
        faces[[*faces.columns.drop(list(NAMES)), *NAMES]],
        pd.DataFrame(left_out, columns=["data_set", "name", "reason"]),
        summaries,
        tuple(Path(file).absolute() for file in files if not isinstance(file, pd.DataFrame)),
    )
