"""Reads a table of ratings, whatever its layout, into one row for each rating."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fagans_fast.analysis.data_set import DataSet, RatingsError
from fagans_fast.analysis.headings import Holds, holds
from fagans_fast.analysis.layout import Across, Down, find_column, find_layout, listed
from fagans_fast.analysis.matching import Photos
from fagans_fast.analysis.sheet import Sheet, read_sheet

GENDERS = {
    **dict.fromkeys(["f", "w", "woman", "women", "females"], "female"),
    **dict.fromkeys(["m", "man", "men", "males"], "male"),
}
NOT_GIVEN = "not given"
SUMMARIES = frozenset(["mean", "average", "median", "sd", "sum", "total", "count", "n"])
# A rating this many times the others' whole range beyond them is a code, such as 99, or a slip.
FAR_OUT = 3


@dataclass(frozen=True)
class Ratings:
    rows: pd.DataFrame
    """photo, rater and rating. Without a column of raters, rater is missing."""
    groups: pd.DataFrame
    """By photo: its gender, if the table has it, and the subgroups that were asked for."""
    files: dict[str, str]
    """Of the rated photos."""
    left_out: dict[str, str]
    notes: list[str]
    """How the table was read."""


def _answered(sheet: Sheet, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    down, across = np.nonzero(sheet.answered[rows][:, columns])
    return rows[down], columns[across]


def _melted(sheet: Sheet, rows: np.ndarray, columns: np.ndarray, **more: object) -> pd.DataFrame:
    cells = {"text": sheet.text[rows, columns], "rating": sheet.numbers[rows, columns]}
    return pd.DataFrame({"line": sheet.lines[rows], **cells, **more})


def _read_down(sheet: Sheet, layout: Down) -> tuple[list[str], pd.DataFrame, str]:
    """All names, all answers, and the layout in words."""
    body = np.arange(layout.first_row, len(sheet.text))
    named = sheet.text[body, layout.names] != ""
    nameless = body[~named & sheet.is_number[body][:, layout.ratings].any(axis=1)]
    if len(nameless) > max(3, len(body) // 10):
        raise RatingsError(
            f"line {sheet.lines[nameless[0]]} and {len(nameless) - 1} more have a rating but no "
            "photo's name: if cells are merged, repeat the name on each row"
        )
    names = sheet.text[:, layout.names].copy()
    names[nameless] = [f"line {line}, which has no name" for line in sheet.lines[nameless]]
    body = body[names[body] != ""]
    rows, columns = _answered(sheet, body, np.array(layout.ratings))

    headings = layout.headings
    chosen = [headings[column] for column in layout.ratings]
    if len(chosen) > 1:
        raters, said = columns, f"a column for each of {len(chosen)} raters: {listed(chosen, 4)}"
    elif layout.raters is not None:
        raters = sheet.text[rows, layout.raters]
        raters[~sheet.answered[rows, layout.raters]] = None
        said = f"ratings in {chosen[0]!r} and raters in {headings[layout.raters]!r}"
    else:
        raters = np.full(len(rows), None)
        said = f"ratings in {chosen[0]!r}" if chosen[0] else "a rating on each line"
    where = "Photos are named in " + (
        listed([headings[layout.names]]) or "a column without a heading"
    )
    answers = _melted(sheet, rows, columns, name=names[rows], rater=raters)
    unused = listed([headings[column] for column in layout.unused])
    aside = f" Columns of numbers that are not used: {unused}." * bool(unused)
    return list(names[body]), answers, f"{where}, with {said}.{aside}"


def _read_across(sheet: Sheet, layout: Across) -> tuple[list[str], pd.DataFrame, str]:
    headings, is_photo = sheet.text[layout.row], sheet.names_photo[layout.row]
    # Survey tools put more rows of headings below the first, and people add a row of means.
    body = np.array(
        [
            row
            for row in range(layout.row + 1, len(sheet.text))
            if sheet.is_number[row, is_photo].any()
            and not (sheet.text[row, 0].lower() in SUMMARIES and not is_photo[0])
        ],
        int,
    )
    unknown = np.array([holds(heading) == Holds.UNKNOWN for heading in headings])
    faces = np.flatnonzero(is_photo | unknown & sheet.is_number[body].any(axis=0))
    rows, columns = _answered(sheet, body, faces)
    answers = _melted(sheet, rows, columns, name=headings[columns], rater=rows)
    return list(headings[faces]), answers, "Each column is a photo, and each row a rater."


def _check_numbers(answers: pd.DataFrame) -> None:
    if len(bad := answers[answers.rating.isna()]):
        raise RatingsError(
            f"line {bad.line.iloc[0]}: the rating {bad.text.iloc[0][:40]!r} is not a number: "
            "correct it, or empty the cell if there was no answer"
        )


def _check_no_codes(answers: pd.DataFrame) -> None:
    values = np.unique(answers.rating)
    low = high = int(np.searchsorted(values, answers.rating.quantile(0.5, interpolation="lower")))
    # Grows a range from the median, by the nearer neighbour, until the next one is far out.
    gaps = np.diff(values, prepend=-np.inf, append=np.inf).tolist()
    ends = values.tolist()
    while high - low + 1 < len(ends):
        is_yes_or_no = len(ends) == 3 and ends[low : high + 1] == [0, 1]
        settled = is_yes_or_no or high - low >= max(2, len(ends) // 2 - 1)
        if settled and min(gaps[low], gaps[high + 1]) > FAR_OUT * (ends[high] - ends[low]):
            odd = answers[~answers.rating.between(ends[low], ends[high])].iloc[0]
            raise RatingsError(
                f"line {odd.line}: the rating {odd.text} is far from the others, which run from "
                f"{ends[low]:g} to {ends[high]:g}: correct it, or give the ends of the scale with "
                "--scale, and ratings beyond them count as no answer"
            )
        low, high = (low - 1, high) if gaps[low] < gaps[high + 1] else (low, high + 1)


def _label(text: str, column: str) -> str:
    label = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return GENDERS.get(label, label) if column == "gender" else label


def _follows_raters(sheet: Sheet, layout: Down, values: pd.Series) -> bool:
    if layout.raters is None:
        return False
    return bool((values.groupby(sheet.text[values.index, layout.raters]).nunique() == 1).all())


def _read_groups(
    sheet: Sheet, layout: Down, matched: dict[str, str], by: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    photos = pd.Series(sheet.text[:, layout.names]).map(matched)
    wanted = {name: find_column(layout.headings, name) for name in by}
    genders = [i for i, heading in enumerate(layout.headings) if holds(heading) == Holds.GENDER]
    groups = {}
    for name, column in [*(("gender", column) for column in genders), *wanted.items()]:
        if column is None:
            continue
        given = sheet.answered[:, column]
        values = pd.Series(sheet.text[:, column], dtype=object)[given & photos.notna()]
        values = values.map({text: _label(text, name) for text in values.unique()})
        by_photo = values.groupby(photos[values.index])
        heading, varies = layout.headings[column], by_photo.nunique() > 1
        if name != "gender" and varies.any():
            raise RatingsError(
                f"{heading!r} has several values for {varies.idxmax()}, but a subgroup must "
                "describe the face"
            )
        if name == "gender" and (varies.any() or _follows_raters(sheet, layout, values)):
            notes.append(f"{heading!r} seems to describe the raters, and is not used.")
        elif len(varies) and name not in groups:
            groups[name] = by_photo.first()
    return pd.DataFrame(groups, index=list(dict.fromkeys(matched.values()))).fillna(NOT_GIVEN)


def read_ratings(data_set: DataSet, photos: Photos, by: Sequence[str] = ()) -> Ratings:
    table = (
        data_set.ratings if isinstance(data_set.ratings, pd.DataFrame) else Path(data_set.ratings)
    )
    sheet = read_sheet(table, data_set.sheet, photos)
    layout = find_layout(sheet, data_set, by)
    names, answers, said = (
        _read_down(sheet, layout) if isinstance(layout, Down) else _read_across(sheet, layout)
    )
    notes = [said]
    matched, left_out = photos.match(dict.fromkeys(names))
    if not matched:
        name = next(name for name in left_out if photos.candidates(name))
        raise RatingsError(f"no name stands for just one photo ({name}: {left_out[name]})")
    answers = answers.assign(photo=answers.name.map(matched)).dropna(subset="photo")
    _check_numbers(answers)
    if data_set.scale:
        inside = answers.rating.between(*data_set.scale)
        if not inside.all():
            notes.append(f"Ratings beyond the scale, taken for no answer: {(~inside).sum():,}.")
        answers = answers[inside]
    if answers.empty:
        raise RatingsError("no photo has a rating" + " within the scale" * bool(data_set.scale))
    if not data_set.scale:
        _check_no_codes(answers)

    rows = answers[["photo", "rater", "rating"]]
    known = rows.rater.notna()
    if repeats := (known & rows.duplicated(["photo", "rater"])).sum():
        notes.append(f"Repeated ratings of a photo by one rater, averaged into one: {repeats:,}.")
        once = rows[known].groupby(["photo", "rater"], as_index=False, sort=False).mean()
        rows = pd.concat([once, rows[~known]])
    rated = {photo: photos.file(photo) for photo in rows.photo.unique().tolist()}
    left_out |= {photo: "no rating" for photo in photos.paths if photo not in rated}
    if isinstance(layout, Down):
        groups = _read_groups(sheet, layout, matched, by, notes)
    else:
        groups = pd.DataFrame(index=list(rated))
    return Ratings(rows.reset_index(drop=True), groups, rated, left_out, notes)
