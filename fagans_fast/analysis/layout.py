"""Where in a sheet the names, the raters and the ratings are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fagans_fast.analysis.columns import check_one_measure, find_ratings, without_others
from fagans_fast.analysis.data_set import DataSet, RatingsError, column_names
from fagans_fast.analysis.headings import RATERS, Holds, holds, listed, same, words
from fagans_fast.analysis.matching import R_HEADING
from fagans_fast.analysis.sheet import Sheet

# Titles may push a row of photos' names this far down.
TOP_ROWS = 30


@dataclass(frozen=True)
class Layout:
    """The photos' names run down a column. A survey's sheet is transposed to make them."""

    sheet: Sheet
    headings: list[str]
    first_row: int
    names: int
    raters: int | None = None
    is_survey: bool = False
    rows_are_raters: bool = False
    """A survey's own headings say so."""


@dataclass(frozen=True)
class Across:
    """The photos' names head the columns."""

    row: int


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


def _columns(headings: Sequence[str], wanted: Sequence[str], among: Sequence[int]) -> list[int]:
    """Each of `wanted` is a heading, a pattern for some of `among`, or a list of those."""
    found = set()
    for text in wanted:
        for one in [text] if text in headings else filter(None, map(str.strip, text.split(","))):
            fitting = [i for i in among if headings[i] == one]
            fitting = fitting or [i for i in among if fnmatchcase(headings[i], one)]
            found.update(fitting or [_column(headings, one)])
    return sorted(found)


def _label(sheet: Sheet, column: int) -> Holds:
    """What the cells above its first name say."""
    above = sheet.text[: sheet.names_photo[:, column].argmax(), column]
    said = {holds(text) for text in above[:TOP_ROWS]}
    return next((h for h in (Holds.PHOTO, Holds.RATER, Holds.LABEL) if h in said), Holds.UNKNOWN)


def _find_names(sheet: Sheet, wanted: str | None, rater: str | None) -> int | Across:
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
    if (sheet.names_photo & sheet.is_number).any():  # Then X1 can be a rater as well as photo 1.
        spelt[:TOP_ROWS] &= ~np.vectorize(R_HEADING.fullmatch, [bool])(sheet.text[:TOP_ROWS])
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
            of_raters = (text == rater or RATERS & {*words(text)} for text in row)
            if sheet.names_photo[index].sum() > 1 and any(of_raters):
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
            f"line {sheet.lines[beyond.argmax(), 0]} has more cells than there are headings: name "
            "every column, and with decimal commas put semicolons between the cells"
        )


def _find_raters(headings: Sequence[str], wanted: str | None, names: int | None) -> list[int]:
    if wanted:
        return [_column(headings, wanted)]
    return [i for i, text in enumerate(headings) if holds(text) == Holds.RATER and i != names]


def _survey(sheet: Sheet, row: int, rater_column: str | None) -> Layout:
    """Each row goes by its rater's name or its first cell, or else by its line."""
    top, is_photo = list(sheet.text[row]), sheet.names_photo[row]
    label = [*_find_raters(top, rater_column, None), *np.flatnonzero(~is_photo)][:1]
    labels = [" ".join(cells) for cells in sheet.text[row:, label]]
    counts = Counter(labels)
    headings = [
        text if text and counts[text] == 1 else f"line {line}"
        for text, line in zip(labels, sheet.lines[row:, 0], strict=True)
    ]
    # A column of numbers that is named like nothing else is for a photo that is missing.
    faces = np.array([holds(text) == Holds.UNKNOWN for text in top]) & sheet.is_number[row:].any(0)
    faces[label] = False
    said = any(rater_column or RATERS & {*words(top[column])} for column in label)
    return Layout(sheet.transposed(row, is_photo | faces), headings, 0, 0, None, True, said)


def find_layout(sheet: Sheet, data_set: DataSet) -> Layout:
    names = _find_names(sheet, data_set.name_column, data_set.rater_column)
    if isinstance(names, Across):
        return _survey(sheet, names.row, data_set.rater_column)
    rows = sheet.names_photo[:, names]
    header = _find_header(sheet, names, data_set.name_column)
    if header is None:
        used = np.flatnonzero(sheet.answered[rows].any(axis=0))
        if len(used) != 2:
            raise RatingsError(
                "it has no row of headings, which it needs unless each line is a name and a rating"
            )
        first = int((sheet.is_number[:, used[used != names][0]] | rows).argmax())
        return Layout(sheet, [""] * sheet.text.shape[1], first, names)

    _check_unheaded(sheet, list(sheet.text[header]), rows)
    # Each column needs a name of its own, for the options to tell them apart.
    counts = Counter(sheet.text[header])
    headings = [
        text if text and counts[text] == 1 else f"{text or 'unnamed'} (column {number})"
        for number, text in enumerate(sheet.text[header], 1)
    ]
    raters = _find_raters(headings, data_set.rater_column, names)
    if len(raters) > 1:
        raise RatingsError(
            f"the raters could be in {listed([headings[column] for column in raters])}: "
            "choose with --rater-column"
        )
    return Layout(sheet, headings, header + 1, names, raters[0] if raters else None)


def rating_columns(
    layout: Layout, data_set: DataSet, groups: Sequence[str]
) -> tuple[list[int], list[int]]:
    """One column or one for each rater, and the other columns of numbers."""
    sheet, headings = layout.sheet, layout.headings
    rows = sheet.names_photo[:, layout.names]
    if not any(headings):
        used = np.flatnonzero(sheet.answered[rows].any(axis=0))
        return used[used != layout.names].tolist(), []
    is_number, is_text = sheet.is_number[rows], (sheet.answered & ~sheet.is_number)[rows]
    # A column stays in despite some text, or if it is named for ratings, to have faults reported.
    kinds_of_text = np.ones(len(headings), int)
    for column in np.flatnonzero(is_text.any(axis=0) & is_number.any(axis=0)):
        kinds_of_text[column] = len(set(sheet.text[rows, column][is_text[:, column]]))
    numeric = is_number.sum(axis=0) >= kinds_of_text

    photos, distinct = pd.factorize(sheet.text[rows, layout.names])
    is_long = not layout.is_survey and len(photos) > 1.5 * len(distinct)
    # Unless the photos repeat, numbers under Judge may as well be that rater's ratings.
    has_raters = layout.raters is not None and bool(
        is_long or data_set.rater_column or not numeric[layout.raters]
    )
    taken = {layout.names, layout.raters if has_raters else None}
    taken.update(find_column(headings, name) for name in groups)
    taken.update(_columns(headings, column_names("ignore", data_set.ignore), range(len(headings))))
    columns = [
        column
        for column, heading in enumerate(headings)
        if column not in taken and (numeric[column] or holds(heading) == Holds.SCORE)
    ]
    numbers = pd.DataFrame(sheet.numbers[rows][:, columns], columns=columns)
    if data_set.score_column:
        wanted = column_names("score_column", data_set.score_column)
        ratings = _columns(headings, wanted, columns)
        if not ratings:
            raise RatingsError("--score-column names no column")
        if any("*" in text or "?" in text for text in wanted):
            ratings = without_others(numbers.reindex(columns=ratings), headings)
    else:
        long = photos if is_long or has_raters else None
        ratings = find_ratings(numbers, headings, long, has_raters or layout.rows_are_raters)
    if is_long and len(ratings) == 1:
        raters = pd.factorize(sheet.text[rows, layout.raters])[0] if has_raters else 0
        units = pd.factorize(photos + len(distinct) * raters)[0]
        if len(units) > 1.5 * (units.max() + 1):
            for i in set(np.flatnonzero(~numeric).tolist()) - taken - {*ratings}:
                values = sheet.numbers[rows, ratings[0]]
                check_one_measure(values, units, sheet.text[rows, i], headings[i])
    return ratings, sorted({column for column in columns if numeric[column]} - set(ratings))
