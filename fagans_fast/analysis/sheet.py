"""Reads a CSV file, a workbook or a DataFrame into a grid of cells."""

import copy
import csv
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook

from fagans_fast.analysis.data_set import DataSet, RatingsError, UnrelatedTableError
from fagans_fast.analysis.matching import PhotoIndex
from fagans_fast.analysis.numbers import decimal_mark, parse_number

MAX_MEGABYTES, MAX_CELLS = 200, 50_000_000
WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
# A comma or a space can stand inside a cell, so they come last.
SEPARATORS = "\t;|, "
NO_ANSWER = frozenset(["", "-", "\N{EN DASH}", ".", "na", "n/a", "#n/a", "nan", "null", "none"])
Rows = list[tuple[int, Sequence[Any]]]


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


class Sheet:
    """Each array has an entry for each cell."""

    def __init__(self, rows: Rows, photos: PhotoIndex, separator: str = "") -> None:
        width = max((len(cells) for _, cells in rows), default=0)
        if len(rows) * width > MAX_CELLS:
            raise RatingsError(f"it has more than {MAX_CELLS:,} cells, the limit")
        grid = np.full((len(rows), width), "", object)
        for target, (_, cells) in zip(grid, rows, strict=True):
            target[: len(cells)] = cells
        # Ratings and names repeat, so each distinct cell is parsed once.
        codes, distinct = pd.factorize(grid.ravel())
        texts = [*map(_text, distinct), ""]  # A missing value has the code -1.
        codes = codes.reshape(grid.shape)
        filled = np.array([text != "" for text in texts])[codes]
        codes = codes[filled.any(axis=1)][:, filled.any(axis=0)]

        def each(function: Callable[[str], object], kind: type) -> NDArray[Any]:
            return np.asarray(np.array([*map(function, texts)], kind)[codes])

        numbers = np.array([*map(parse_number, texts)])
        # Only cells stored as text have a decimal mark. A workbook's numeric cells have none.
        stored_as_text = np.array([*(isinstance(cell, str) for cell in distinct), False])
        self.mark = decimal_mark(np.array(texts, object)[stored_as_text & ~np.isnan(numbers)])
        self.default_mark = "," if separator == ";" else "."
        lines = np.array([line for line, _ in rows], int)[filled.any(axis=1), None]
        self.lines = np.broadcast_to(lines, codes.shape)
        self.stored_as_text = stored_as_text[codes]
        self.text = each(str, object)
        self.numbers = numbers[codes]
        self.answered = each(lambda text: text.lower() not in NO_ANSWER, bool)
        self.names_photo = each(lambda text: bool(photos.candidates(text)), bool)
        self.is_number = ~np.isnan(self.numbers)

    def transposed(self, first_row: int, columns: NDArray[np.bool_]) -> "Sheet":
        result = copy.copy(self)
        for name, cells in vars(self).items():
            if isinstance(cells, np.ndarray):
                setattr(result, name, cells[first_row:, columns].T)
        return result


def _names_a_photo(rows: Rows, photos: PhotoIndex) -> bool:
    return any(photos.candidates(_text(cell)) for _, cells in rows for cell in cells if cell != "")


def _no_photo_error(sample: Iterable[object], photos: PhotoIndex) -> RatingsError:
    start = " | ".join(filter(None, map(_text, sample)))[:160]
    if not start:
        return RatingsError("it is empty")
    return UnrelatedTableError(
        f"no row has both a rating and the name of a photo in {photos.folder}, such as "
        f"{photos.paths[0]}. It starts: {start}"
    )


def _from_text(data: bytes, photos: PhotoIndex) -> tuple[Rows, str]:
    """Returns the rows and the separator."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise RatingsError("it is neither UTF-8 text nor a workbook: save it as CSV UTF-8 or xlsx")
    failure = None
    for separator in filter(text.__contains__, SEPARATORS):
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows: Rows = []
        try:
            rows.extend((reader.line_num, tuple(cells)) for cells in reader if cells)
        except csv.Error as error:
            line = rows[-1][0] + 1 if rows else 1
            failure = RatingsError(f"line {line} has a stray or unclosed quote ({error})")
            if _names_a_photo([row for row in rows if len(row[1]) > 1], photos):
                break
            continue
        split = [row for row in rows if len(row[1]) > 1]
        if 3 * len(split) >= len(rows) and _names_a_photo(split, photos):
            return rows, separator
    raise failure or _no_photo_error(text.splitlines()[:3], photos)


def _from_workbook(data: bytes, wanted: str | None, photos: PhotoIndex) -> Rows:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if wanted and wanted not in book.sheet_names:
            raise RatingsError(f"it has no sheet {wanted!r}, only {', '.join(book.sheet_names)}")
        sheets: dict[str, Rows] = {}
        for name in [wanted] if wanted else book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = list(enumerate(sheet.to_python(skip_empty_area=False), 1))
    except CalamineError as error:
        raise RatingsError(f"it is damaged, has a password, or is no workbook ({error})") from None
    matching = [name for name, rows in sheets.items() if _names_a_photo(rows, photos)]
    if len(matching) > 1:
        raise RatingsError(f"the sheets {', '.join(matching)} all name photos: choose with --sheet")
    if not matching:
        raise _no_photo_error(
            (c for rows in sheets.values() for _, row in rows[:3] for c in row), photos
        )
    return sheets[matching[0]]


def _from_frame(frame: pd.DataFrame, photos: PhotoIndex) -> Rows:
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.copy().reset_index(allow_duplicates=True)  # Without the copy, wide ones warn.
    rows: Rows = list(enumerate([[*map(str, frame.columns)], *frame.to_numpy(object).tolist()], 1))
    if not _names_a_photo(rows, photos):
        raise _no_photo_error((cell for _, row in rows[:3] for cell in row), photos)
    return rows


def read_sheet(data_set: DataSet, photos: PhotoIndex) -> Sheet:
    """Chooses the separator, or the workbook's sheet, with which cells match photo names."""
    table = data_set.ratings
    if isinstance(table, pd.DataFrame):
        return Sheet(_from_frame(table, photos), photos)
    try:
        with Path(table).open("rb") as file:
            data = file.read(MAX_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise RatingsError(f"cannot read it: {error.strerror}") from None
    if len(data) > MAX_MEGABYTES * 10**6:
        raise RatingsError(f"it is larger than {MAX_MEGABYTES} MB, the limit")
    if data.startswith(WORKBOOKS):
        return Sheet(_from_workbook(data, data_set.sheet, photos), photos)
    rows, separator = _from_text(data, photos)
    return Sheet(rows, photos, separator)
