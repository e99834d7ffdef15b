"""Reads a table of ratings, whatever its layout, into one row for each rating."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fagans_fast.analysis.data_set import DataSet, RatingsError
from fagans_fast.analysis.headings import ColumnKind, column_kind, format_headings
from fagans_fast.analysis.layout import Layout, find_column, find_layout, rating_columns
from fagans_fast.analysis.matching import PhotoIndex
from fagans_fast.analysis.numbers import resolve_separators
from fagans_fast.analysis.sheet import read_sheet

GENDERS = {
    **dict.fromkeys(["f", "w", "woman", "women", "females"], "female"),
    **dict.fromkeys(["m", "man", "men", "males"], "male"),
}
NOT_GIVEN = "not given"
# A rating that lies this many times the others' range beyond them is a code, such as 99, or a typo.
OUTLIER_FACTOR = 3


@dataclass(frozen=True)
class Ratings:
    rows: pd.DataFrame
    """photo, rater and rating. Without a column of raters, rater is missing."""
    groups: pd.DataFrame
    """By photo: its gender, if the table has it, and the subgroups that were asked for."""
    files: dict[str, str]
    """The file of each rated photo."""
    left_out: dict[str, str]
    notes: list[str]
    """How the table was read."""


def _photo_names(layout: Layout, ratings: list[int]) -> pd.Series:
    """The photo names, indexed by row of the sheet."""
    sheet = layout.sheet
    body, lines = np.arange(layout.first_row, len(sheet.text)), sheet.lines[:, layout.names]
    named = sheet.text[body, layout.names] != ""
    nameless = body[~named & sheet.is_number[body][:, ratings].any(axis=1)]
    if len(nameless) > max(3, len(body) // 10):
        raise RatingsError(
            f"line {lines[nameless[0]]} and {len(nameless) - 1} more have a rating but no "
            "photo's name: if cells are merged, repeat the name on each row"
        )
    names = sheet.text[:, layout.names].copy()
    names[nameless] = [f"line {line}, which has no name" for line in lines[nameless]]
    return pd.Series(names, dtype=object)[body[names[body] != ""]]


def _answers(layout: Layout, ratings: list[int], photos: pd.Series) -> pd.DataFrame:
    """A row for each answered cell. `photos` is indexed by row of the sheet."""
    sheet, body = layout.sheet, photos.index.to_numpy()
    down, across = np.nonzero(sheet.answered[body][:, ratings])
    cells = rows, columns = body[down], np.array(ratings)[across]
    if len(ratings) > 1:
        raters = columns
    elif layout.raters is None or layout.raters in ratings:
        raters = np.full(len(rows), None)
    else:
        given = sheet.answered[rows, layout.raters]
        codes, spellings = pd.factorize(sheet.text[rows, layout.raters])
        canonical = pd.factorize(
            np.array([_normalise_label(text, "rater") for text in spellings], object)
        )[0]
        raters = np.where(given, canonical[codes], np.nan)
    return pd.DataFrame({"text": sheet.text[cells]}, dtype=object).assign(
        line=sheet.lines[cells],
        stored_as_text=sheet.stored_as_text[cells],
        photo=photos.array[down],
        rater=raters,
        rating=sheet.numbers[cells],
    )


def _describe_layout(layout: Layout, ratings: list[int], unused: list[int]) -> str:
    headings, line = layout.headings, "row" if layout.is_survey else "column"
    chosen = [headings[column] for column in ratings]
    description = f"ratings in {chosen[0]!r}" if chosen[0] else "a rating on each line"
    if len(chosen) > 1:
        description = f"a {line} for each of {len(chosen):,} raters: {format_headings(chosen, 4)}"
    elif layout.raters not in (None, *ratings):
        description += f" and raters in {headings[layout.raters or 0]!r}"
    where = format_headings([headings[layout.names]]) or "a column without a heading"
    others = format_headings([headings[column] for column in unused])
    unused_note = f" {line.title()}s of numbers that are not used: {others}." * bool(others)
    where = "the headings" if layout.is_survey else where
    return f"Photos are named in {where}, with {description}.{unused_note}"


def _check_numbers(answers: pd.DataFrame) -> None:
    if len(bad := answers[answers.rating.isna()]):
        raise RatingsError(
            f"line {bad.line.iloc[0]}: the rating {bad.text.iloc[0][:40]!r} is not a number: "
            "correct it, or empty the cell if there was no answer"
        )


def _check_no_outliers(answers: pd.DataFrame) -> None:
    values = np.unique(answers.rating)
    low = high = int(np.searchsorted(values, answers.rating.quantile(0.5, interpolation="lower")))
    # Grow a range from the median, nearer neighbour first, until the next value is an outlier.
    gaps = np.diff(values, prepend=-np.inf, append=np.inf).tolist()
    ends = values.tolist()
    while high - low + 1 < len(ends):
        is_yes_or_no = len(ends) == 3 and ends[low : high + 1] == [0, 1]
        is_established = is_yes_or_no or high - low >= max(2, len(ends) // 2 - 1)
        if is_established and min(gaps[low], gaps[high + 1]) > OUTLIER_FACTOR * (
            ends[high] - ends[low]
        ):
            outlier = answers[~answers.rating.between(ends[low], ends[high])].iloc[0]
            raise RatingsError(
                f"line {outlier.line}: the rating {outlier.text} is far from the others, which run "
                f"from {ends[low]:g} to {ends[high]:g}: correct it, or give the ends of the scale "
                "with --scale, and ratings beyond them count as no answer"
            )
        low, high = (low - 1, high) if gaps[low] < gaps[high + 1] else (low, high + 1)


def _normalise_label(text: str, column: str) -> str:
    label = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return GENDERS.get(label, label) if column == "gender" else label


def _is_constant_per_rater(layout: Layout, values: pd.Series) -> bool:
    if layout.raters is None:
        return False
    raters = layout.sheet.text[values.index, layout.raters]
    return bool((values.groupby(raters).nunique() == 1).all())


def _read_groups(
    layout: Layout, matched: dict[str, str], by: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    sheet = layout.sheet
    photos = pd.Series(sheet.text[:, layout.names]).map(matched)
    wanted = {name: find_column(layout.headings, name) for name in by}
    genders = [
        i for i, heading in enumerate(layout.headings) if column_kind(heading) == ColumnKind.GENDER
    ]
    groups = {}
    for name, column in [*(("gender", column) for column in genders), *wanted.items()]:
        if column is None:
            continue
        given = sheet.answered[:, column]
        values = pd.Series(sheet.text[:, column], dtype=object)[given & photos.notna()]
        values = values.map({text: _normalise_label(text, name) for text in values.unique()})
        by_photo = values.groupby(photos[values.index])
        heading, varies = layout.headings[column], by_photo.nunique() > 1
        if name != "gender" and varies.any():
            raise RatingsError(
                f"{heading!r} has several values for {varies.idxmax()}, but a subgroup must "
                "describe the face"
            )
        if name == "gender" and (varies.any() or _is_constant_per_rater(layout, values)):
            notes.append(f"{heading!r} seems to describe the raters, and is not used.")
        elif len(varies) and name not in groups:
            groups[name] = by_photo.first()
    return pd.DataFrame(groups, index=list(dict.fromkeys(matched.values()))).fillna(NOT_GIVEN)


def read_groups(data_set: DataSet, photos: PhotoIndex, by: Sequence[str] = ()) -> pd.DataFrame:
    """As `Ratings.groups`, from a table that need not hold ratings."""
    layout = find_layout(read_sheet(data_set, photos), data_set)
    matched, _ = photos.match(dict.fromkeys(layout.sheet.text[layout.first_row :, layout.names]))
    return _read_groups(layout, matched, by, [])


def read_ratings(data_set: DataSet, photos: PhotoIndex, by: Sequence[str] = ()) -> Ratings:
    sheet = read_sheet(data_set, photos)
    layout = find_layout(sheet, data_set)
    ratings, unused = rating_columns(layout, data_set, by)
    names = _photo_names(layout, ratings)
    notes = [_describe_layout(layout, ratings, unused)]
    matched, left_out = photos.match(names.unique())
    if not matched:
        name = next(name for name in left_out if photos.candidates(name))
        raise RatingsError(f"no name stands for just one photo ({name}: {left_out[name]})")
    answers = _answers(layout, ratings, names.map(matched).dropna())
    _check_numbers(answers)
    answers["rating"] = resolve_separators(
        answers, data_set.decimal, sheet.mark, sheet.default_mark
    )
    if data_set.scale:
        inside = answers.rating.between(*data_set.scale)
        if not inside.all():
            notes.append(f"Ratings beyond the scale, taken for no answer: {(~inside).sum():,}.")
        answers = answers[inside]
    if answers.empty:
        raise RatingsError("no photo has a rating" + " within the scale" * bool(data_set.scale))
    if not data_set.scale:
        _check_no_outliers(answers)

    rows = answers[["photo", "rater", "rating"]]
    known = rows.rater.notna()
    if repeats := (known & rows.duplicated(["photo", "rater"])).sum():
        notes.append(f"Repeated ratings of a photo by one rater, averaged into one: {repeats:,}.")
        once = rows[known].groupby(["photo", "rater"], as_index=False, sort=False).mean()
        rows = pd.concat([once, rows[~known]])
    rated = {photo: photos.file(photo) for photo in rows.photo.unique().tolist()}
    left_out |= {photo: "no rating" for photo in photos.paths if photo not in rated}
    groups = _read_groups(layout, matched, by, notes)
    return Ratings(rows.reset_index(drop=True), groups, rated, left_out, notes)
