"""Where in a sheet the names, the raters and the ratings are."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fagans_fast.analysis.data_set import DataSet, RatingsError, column_names
from fagans_fast.analysis.headings import Holds, holds, same, words
from fagans_fast.analysis.sheet import Sheet

# Titles may push a row of photos' names this far down.
TOP_ROWS = 30
# A column of means that follows the other columns' mean this closely was made from them.
MADE_FROM = 0.9


@dataclass(frozen=True)
class Down:
    """The photos' names run down a column."""

    headings: list[str]
    first_row: int
    names: int
    ratings: list[int]
    """One column, or one for each rater."""
    raters: int | None
    unused: Sequence[int] = ()
    """Other columns of numbers."""


@dataclass(frozen=True)
class Across:
    """The photos' names head the columns, and each row is a rater."""

    row: int


def listed(headings: Sequence[str], most: int = 8) -> str:
    named = [repr(heading) for heading in headings if heading]
    return ", ".join(named[:most]) + f" and {len(named) - most} more" * (len(named) > most)


def find_column(headings: Sequence[str], wanted: str) -> int | None:
    found = [i for i, heading in enumerate(headings) if heading == wanted]
    found = found or [i for i, heading in enumerate(headings) if same(heading, wanted)]
    if len(found) > 1:
        raise RatingsError(f"it has {len(found)} columns named {wanted!r}")
    return found[0] if found else None


def _column(headings: Sequence[str], wanted: str) -> int:
    if (found := find_column(headings, wanted)) is None:
        raise RatingsError(f"it has no column {wanted!r}, only {listed(headings, 20) or 'numbers'}")
    return found


def _label(sheet: Sheet, column: int) -> Holds:
    """What the cells above its first name say."""
    above = sheet.text[: sheet.names_photo[:, column].argmax(), column]
    said = {holds(text) for text in above[:TOP_ROWS]}
    return next((h for h in (Holds.PHOTO, Holds.RATER, Holds.LABEL) if h in said), Holds.UNKNOWN)


def _find_names(sheet: Sheet, wanted: str | None) -> int | Across:
    def distinct(where: NDArray[np.bool_], texts: NDArray[np.object_]) -> list[int]:
        return [len(set(line[chosen])) for line, chosen in zip(texts, where, strict=True)]

    down = distinct(sheet.names_photo.T, sheet.text.T)
    if wanted:
        for row in sheet.text[:TOP_ROWS]:
            if (column := find_column(row, wanted)) is not None:
                if not down[column]:
                    raise RatingsError(f"the column {wanted!r} names none of the photos")
                return column
        raise RatingsError(f"it has no column {wanted!r}")
    spelt = sheet.names_photo & ~sheet.is_number
    spelt_down = distinct(spelt.T, sheet.text.T)
    spelt_across = distinct(spelt[:TOP_ROWS], sheet.text[:TOP_ROWS])
    if max(spelt_across) > max(spelt_down):
        return Across(int(np.argmax(spelt_across)))
    if 2 * max(spelt_down) >= max(down):
        # Of a name and a path, the path tells more photos apart.
        return int(np.argmax(spelt_down))

    # Where photos have numbers for names, any column of numbers may seem to name them.
    labels = {column: _label(sheet, column) for column, count in enumerate(down) if count}
    for row in sheet.text[: sheet.names_photo.any(axis=1).argmax()]:
        barren = [text for column, text in enumerate(row) if column not in labels]
        if Holds.PHOTO not in labels.values() and Holds.PHOTO in map(holds, barren):
            heading = next(text for text in barren if holds(text) == Holds.PHOTO)
            raise RatingsError(
                f"the column {heading!r} names none of the photos: check the folder, or choose "
                "another column with --name-column"
            )
    for label in (Holds.PHOTO, Holds.LABEL):
        if len(found := [column for column in labels if labels[column] == label]) == 1:
            return found[0]
        if found:
            break
    else:
        if any(spelt_down):
            return int(np.argmax(spelt_down))
        for index, row in enumerate(sheet.text[:TOP_ROWS]):
            if sheet.names_photo[index].sum() > 1 and Holds.RATER in map(holds, row):
                return Across(index)
        if len(down) == 2 and down[0] >= down[1]:
            return 0
    raise RatingsError(
        "the photos have numbers for names, and several columns could hold them: "
        "choose with --name-column"
    )


def _find_header(sheet: Sheet, names: int, wanted: str | None) -> int | None:
    """The fullest row above the first photo that is not itself a row of ratings."""
    first = int(sheet.names_photo[:, names].argmax())
    numeric = sheet.is_number[sheet.names_photo[:, names]].any(axis=0)
    numeric[names] = False
    ranks = []
    for row in range(min(first, TOP_ROWS)):
        corner = sheet.text[row, names]
        labelled = holds(corner) in (Holds.PHOTO, Holds.LABEL) or same(corner, wanted or "")
        worded = (sheet.answered[row] & ~sheet.is_number[row] & numeric).any()
        filled = np.count_nonzero(sheet.text[row] != "") + (not corner)
        if filled > 1 and (labelled or worded or not corner):
            ranks.append((filled, labelled, bool(corner), row))
    return max(ranks)[-1] if ranks else None


def _check_unheaded(sheet: Sheet, headings: list[str], rows: NDArray[np.bool_]) -> None:
    """An unquoted decimal comma splits a number in two."""
    last = max(column for column, heading in enumerate(headings) if heading)
    if (beyond := rows & sheet.answered[:, last + 1 :].any(axis=1)).any():
        raise RatingsError(
            f"line {sheet.lines[beyond.argmax()]} has more cells than there are headings: name "
            "every column, and with decimal commas put semicolons between the cells"
        )


def _check_one_scale(numbers: pd.DataFrame, headings: list[str]) -> None:
    """A column of ages under a heading that we do not know must not pass for a rater."""
    low, high = numbers.min().median(), numbers.max().median()
    if len(numbers.columns) == 2:
        low, high = min(zip(numbers.min(), numbers.max(), strict=True), key=lambda ends: ends[1])
    room = max(high - low, 4)
    for column, middle in numbers.median().items():
        if not low - room <= middle <= high + room:
            raise RatingsError(
                f"the column {headings[column]!r} is not on the scale of the other ratings: "
                "leave it out with --ignore, or choose one column with --score-column"
            )


def _find_ratings(numbers: pd.DataFrame, headings: list[str], one_column: bool) -> list[int]:
    """`numbers` has the columns that could hold ratings."""
    scores, means, others = (
        [column for column in numbers if holds(headings[column]) == kind]
        for kind in (Holds.SCORE, Holds.MEAN, Holds.UNKNOWN)
    )
    plain = [column for column in scores if words(headings[column]) in (["score"], ["rating"])]
    chosen = plain or scores or means
    wide = len(others) > 1 and not one_column and not scores
    if wide and len(means) == 1:
        with np.errstate(all="ignore"):
            wide = numbers[others].mean(axis=1).corr(numbers[means[0]], min_periods=2) > MADE_FROM
    if wide:
        _check_one_scale(numbers[others], headings)
        return others
    if len(chosen := chosen or others) == 1:
        return chosen
    if chosen:
        raise RatingsError(
            f"the ratings could be in {listed([headings[column] for column in chosen])}: choose "
            "with --score-column, which takes a pattern such as 'rating_*' if each is a rater"
        )
    raise RatingsError(
        f"none of its columns, {listed(headings)}, seems to hold ratings as numbers: "
        "choose with --score-column"
    )


def find_layout(sheet: Sheet, data_set: DataSet, groups: Sequence[str]) -> Down | Across:
    names = _find_names(sheet, data_set.name_column)
    if isinstance(names, Across):
        return names
    rows = sheet.names_photo[:, names]
    header = _find_header(sheet, names, data_set.name_column)
    if header is None:
        used = np.flatnonzero(sheet.answered[rows].any(axis=0))
        if len(used) != 2:
            raise RatingsError(
                "it has no row of headings, which it needs unless each line is a name and a rating"
            )
        (column,) = used[used != names]
        first = int((sheet.is_number[:, column] | rows).argmax())
        return Down([""] * sheet.text.shape[1], first, names, [int(column)], None)

    headings = list(sheet.text[header])
    _check_unheaded(sheet, headings, rows)
    if data_set.rater_column:
        raters = [_column(headings, data_set.rater_column)]
    else:
        raters = [i for i, text in enumerate(headings) if holds(text) == Holds.RATER and i != names]
    if len(raters) > 1:
        raise RatingsError(
            f"the raters could be in {listed([headings[column] for column in raters])}: "
            "choose with --rater-column"
        )
    taken = {names, *raters, *(find_column(headings, name) for name in groups)}
    taken |= {_column(headings, name) for name in column_names("ignore", data_set.ignore)}
    free = [column for column in range(len(headings)) if column not in taken]
    numeric = 2 * sheet.is_number[rows].sum(axis=0) > sheet.answered[rows].sum(axis=0)
    if wanted := data_set.score_column:
        fitting = [column for column in free if fnmatchcase(headings[column], wanted)]
        ratings = fitting or [_column(headings, wanted)]
    else:
        # A column that is named for ratings stays in, to have its faults reported.
        columns = [i for i in free if numeric[i] or holds(headings[i]) == Holds.SCORE]
        numbers = pd.DataFrame(sheet.numbers[rows][:, columns], columns=columns)
        is_long = bool(raters) or rows.sum() > 1.5 * len(set(sheet.text[rows, names]))
        ratings = _find_ratings(numbers, headings, is_long)
    unused = sorted({column for column in free if numeric[column]} - set(ratings))
    return Down(headings, header + 1, names, ratings, raters[0] if raters else None, unused)
