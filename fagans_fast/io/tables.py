"""Writes CSV that is safe to open in a spreadsheet: text is never run as a formula."""

import csv
import io
import os
import re
from collections.abc import Iterable
from numbers import Number
from pathlib import Path
from typing import TextIO

from fagans_fast.io.atomic import write_atomically

# Spreadsheets evaluate cells that start like this, quoted or not. East Asian ones also accept the
# full-width signs.
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def _escape_cell(value: object) -> object:
    if value is None or (isinstance(value, Number) and value != value):
        return ""
    if isinstance(value, Number):
        return value
    text = str(value)
    return f"'{text}" if FORMULA.match(text) else text


def write_csv(
    target: str | os.PathLike[str] | TextIO,
    header: Iterable[str],
    rows: Iterable[Iterable[object]],
    *,
    exclusive: bool = False,
) -> None:
    """Text that would run as a formula gets a leading apostrophe. None and NaN give empty cells.

    A file is written atomically, with the byte-order mark that Excel needs for UTF-8. If
    `exclusive`, an existing file raises `FileExistsError`.
    """
    if isinstance(target, str | os.PathLike):
        content = io.StringIO()
        write_csv(content, header, rows)
        data = content.getvalue().encode("utf-8-sig", "backslashreplace")
        write_atomically(Path(target), data, exclusive=exclusive)
        return
    writer = csv.writer(target, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_escape_cell, header))
    writer.writerows(map(_escape_cell, row) for row in rows)
