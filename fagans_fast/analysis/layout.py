"""Finds a sheet's header row, and its columns of photo names, raters and ratings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fagans_fast.analysis.columns import check_one_measure, drop_non_raters, find_ratings
from fagans_fast.analysis.data_set import DataSet, RatingsError, column_names
from fagans_fast.analysis.headings import (
    RATERS,
    ColumnKind,
    column_kind,
    format_headings,
    heading_matches,
    words,
)
from fagans_fast.analysis.matching import R_HEADING
from fagans_fast.analysis.sheet import Sheet

# How many rows are searched for a header, which may lie below titles.
TOP_ROWS = 30


@dataclass(frozen=True)
class Layout:
    """The photo names are always in a column: a survey's sheet is transposed."""

    sheet: Sheet
    headings: list[str]
    first_row: int
    names: int
    raters: int | None = None
    is_survey: bool = False
    rows_are_raters: bool = False
    """The survey's headings say that each row is a rater."""


@dataclass(frozen=True)
class NamesInRow:
    """The photo names are the column headings, as in a survey."""

    row: int


def find_column(headings: Sequence[str], wanted: str) -> int | None:
    found = [i for i, heading in enumerate(headings) if heading == wanted]
    found = found or [i for i, heading in enumerate(headings) if heading_matches(heading, wanted)]
    if len(found) > 1:
        raise RatingsError(f"it has {len(found)} columns named {wanted!r}")
    return found[0] if found else None


def _require_column(headings: Sequence[str], wanted: str) -> int:
    if (found := find_column(headings, wanted)) is None:
        raise RatingsError(
            f"it has no column {wanted!r}, only {format_headings(headings, 20) or 'numbers'}"
        )
    return found


def _match_columns(
    headings: Sequence[str], wanted: Sequence[str], among: Sequence[int]
) -> list[int]:
    """Each of `wanted` is a heading, a pattern over `among`, or a comma-separated list of those."""
    found = set()
    for text in wanted:
        for one in [text] if text in headings else filter(None, map(str.strip, text.split(","))):
            matching = [i for i in among if headings[i] == one]
            matching = matching or [i for i in among if fnmatchcase(headings[i], one)]
            found.update(matching or [_require_column(headings, one)])
    return sorted(found)


def _label_kind(sheet: Sheet, column: int) -> ColumnKind:
    """The kind of a column, from the cells above its first photo name."""
    above = sheet.text[: sheet.names_photo[:, column].argmax(), column]
    kinds = {column_kind(text) for text in above[:TOP_ROWS]}
    return next(
        (h for h in (ColumnKind.PHOTO, ColumnKind.RATER, ColumnKind.LABEL) if h in kinds),
        ColumnKind.UNKNOWN,
    )


def _find_names(sheet: Sheet, wanted: str | None, rater: str | None) -> int | NamesInRow:
    def distinct(where: NDArray[np.bool_], texts: NDArray[np.object_]) -> list[int]:
        return [len(set(line[chosen])) for line, chosen in zip(texts, where, strict=True)]

    in_column = distinct(sheet.names_photo.T, sheet.text.T)
    if wanted:
        for row in sheet.text[:TOP_ROWS]:
            if (column := find_column(row, wanted)) is not None:
                if not in_column[column]:
                    raise RatingsError(f"the column {wanted!r} names none of the photos")
                return column
        raise RatingsError(f"it has no column {wanted!r}")
    text_names = sheet.names_photo & ~sheet.is_number
    if (sheet.names_photo & sheet.is_number).any():  # Then X1 can be a rater as well as photo 1.
        text_names[:TOP_ROWS] &= ~np.vectorize(R_HEADING.fullmatch, [bool])(sheet.text[:TOP_ROWS])
    text_in_column = distinct(text_names.T, sheet.text.T)
    text_in_row = distinct(text_names[:TOP_ROWS], sheet.text[:TOP_ROWS])
    if max(text_in_row) > max(text_in_column):
        return NamesInRow(int(np.argmax(text_in_row)))
    if 2 * max(text_in_column) >= max(in_column):
        # Given a column of names and one of paths, the paths distinguish more photos.
        return int(np.argmax(text_in_column))

    # If the photos' names are numbers, any numeric column may seem to hold them.
    labels = {column: _label_kind(sheet, column) for column, count in enumerate(in_column) if count}
    for row in sheet.text[: sheet.names_photo.any(axis=1).argmax()]:
        unmatched = [text for column, text in enumerate(row) if column not in labels]
        if ColumnKind.PHOTO not in labels.values() and ColumnKind.PHOTO in map(
            column_kind, unmatched
        ):
            heading = next(text for text in unmatched if column_kind(text) == ColumnKind.PHOTO)
            raise RatingsError(
                f"the column {heading!r} names none of the photos: check the folder, or choose "
                "another column with --name-column"
            )
    for label in (ColumnKind.PHOTO, ColumnKind.LABEL):
        if len(found := [column for column in labels if labels[column] == label]) == 1:
            return found[0]
        if found:
            break
    else:
        if any(text_in_column):
            return int(np.argmax(text_in_column))
        for index, row in enumerate(sheet.text[:TOP_ROWS]):
            of_raters = (text == rater or RATERS & {*words(text)} for text in row)
            if sheet.names_photo[index].sum() > 1 and any(of_raters):
                return NamesInRow(index)
        if len(in_column) == 2 and in_column[0] >= in_column[1]:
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
        labelled = column_kind(corner) in (ColumnKind.PHOTO, ColumnKind.LABEL) or heading_matches(
            corner, wanted or ""
        )
        has_text = (sheet.answered[row] & ~sheet.is_number[row] & numeric).any()
        filled = np.count_nonzero(sheet.text[row] != "") + (not corner)
        if filled > 1 and (labelled or has_text or not corner):
            ranks.append((filled, labelled, bool(corner), row))
    return max(ranks)[-1] if ranks else None


def _check_no_extra_cells(sheet: Sheet, headings: list[str], rows: NDArray[np.bool_]) -> None:
    """Raises for cells beyond the last heading, as when a decimal comma splits a number in two."""
    last = max(column for column, heading in enumerate(headings) if heading)
    if (beyond := rows & sheet.answered[:, last + 1 :].any(axis=1)).any():
        raise RatingsError(
            f"line {sheet.lines[beyond.argmax(), 0]} has more cells than there are headings: name "
            "every column, and with decimal commas put semicolons between the cells"
        )


def _find_raters(headings: Sequence[str], wanted: str | None, names: int | None) -> list[int]:
    if wanted:
        return [_require_column(headings, wanted)]
    return [
        i for i, text in enumerate(headings) if column_kind(text) == ColumnKind.RATER and i != names
    ]


def _survey_layout(sheet: Sheet, row: int, rater_column: str | None) -> Layout:
    """Transposes a survey. Each row is labelled by its rater, its first cell or its line number."""
    top, is_photo = list(sheet.text[row]), sheet.names_photo[row]
    label = [*_find_raters(top, rater_column, None), *np.flatnonzero(~is_photo)][:1]
    labels = [" ".join(cells) for cells in sheet.text[row:, label]]
    counts = Counter(labels)
    headings = [
        text if text and counts[text] == 1 else f"line {line}"
        for text, line in zip(labels, sheet.lines[row:, 0], strict=True)
    ]
    # A numeric column with an unrecognised heading is taken for a missing photo.
    faces = np.array([column_kind(text) == ColumnKind.UNKNOWN for text in top]) & sheet.is_number[
        row:
    ].any(0)
    faces[label] = False
    declared_raters = any(rater_column or RATERS & {*words(top[column])} for column in label)
    return Layout(
        sheet.transposed(row, is_photo | faces), headings, 0, 0, None, True, declared_raters
    )


def find_layout(sheet: Sheet, data_set: DataSet) -> Layout:
    names = _find_names(sheet, data_set.name_column, data_set.rater_column)
    if isinstance(names, NamesInRow):
        return _survey_layout(sheet, names.row, data_set.rater_column)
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

    _check_no_extra_cells(sheet, list(sheet.text[header]), rows)
    # Each column needs a name of its own, for the options to tell them apart.
    counts = Counter(sheet.text[header])
    headings = [
        text if text and counts[text] == 1 else f"{text or 'unnamed'} (column {number})"
        for number, text in enumerate(sheet.text[header], 1)
    ]
    raters = _find_raters(headings, data_set.rater_column, names)
    if len(raters) > 1:
        raise RatingsError(
            f"the raters could be in {format_headings([headings[column] for column in raters])}: "
            "choose with --rater-column"
        )
    return Layout(sheet, headings, header + 1, names, raters[0] if raters else None)


def rating_columns(
    layout: Layout, data_set: DataSet, groups: Sequence[str]
) -> tuple[list[int], list[int]]:
    """The columns of ratings (one, or one for each rater), and the unused numeric columns."""
    sheet, headings = layout.sheet, layout.headings
    rows = sheet.names_photo[:, layout.names]
    if not any(headings):
        used = np.flatnonzero(sheet.answered[rows].any(axis=0))
        return used[used != layout.names].tolist(), []
    is_number, is_text = sheet.is_number[rows], (sheet.answered & ~sheet.is_number)[rows]
    # Keep a column that has a little text, or a score's heading, so that its bad cells are
    # reported.
    kinds_of_text = np.ones(len(headings), int)
    for column in np.flatnonzero(is_text.any(axis=0) & is_number.any(axis=0)):
        kinds_of_text[column] = len(set(sheet.text[rows, column][is_text[:, column]]))
    numeric = is_number.sum(axis=0) >= kinds_of_text

    photos, distinct = pd.factorize(sheet.text[rows, layout.names])
    is_long = not layout.is_survey and len(photos) > 1.5 * len(distinct)
    # Unless photos repeat, numbers under "Judge" may be that rater's ratings and not IDs.
    has_raters = layout.raters is not None and bool(
        is_long or data_set.rater_column or not numeric[layout.raters]
    )
    taken = {layout.names, layout.raters if has_raters else None}
    taken.update(find_column(headings, name) for name in groups)
    taken.update(
        _match_columns(headings, column_names("ignore", data_set.ignore), range(len(headings)))
    )
    columns = [
        column
        for column, heading in enumerate(headings)
        if column not in taken and (numeric[column] or column_kind(heading) == ColumnKind.SCORE)
    ]
    numbers = pd.DataFrame(sheet.numbers[rows][:, columns], columns=columns)
    if data_set.score_column:
        wanted = column_names("score_column", data_set.score_column)
        ratings = _match_columns(headings, wanted, columns)
        if not ratings:
            raise RatingsError("--score-column names no column")
        if any("*" in text or "?" in text for text in wanted):
            ratings = drop_non_raters(numbers.reindex(columns=ratings), headings)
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
