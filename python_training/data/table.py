"""Reads the user's own table of ratings."""

import csv
import io
import math
import unicodedata
from pathlib import Path

from python_training.data.sources import SPLITS, Entry, draw
from python_training.errors import TrainingError


def read_rows(table: Path, required: tuple[str, ...]) -> list[tuple[int, dict[str, str]]]:
    """Each row below the header, with its line number."""
    try:
        text = table.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise TrainingError(f"{table} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header: list[str] = []
        rows = []
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not set(required) <= set(header):  # Titles may stand above it.
                header = [cell.lower() for cell in cells]
            elif any(cells[len(header) :]):
                raise TrainingError(f"{table}, line {reader.line_num}: more cells than columns")
            elif any(cells):
                rows.append((reader.line_num, dict(zip(header, cells, strict=False))))
        if set(required) <= set(header):
            if twice := {name for name in header if name and header.count(name) > 1}:
                raise TrainingError(f"{table} has two columns named {min(twice)!r}")
            return rows
    raise TrainingError(f"{table} needs a header with these columns: {', '.join(required)}")


def _score(text: str) -> float:
    try:
        score = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise ValueError(f"the score {text!r} is not a number")
    return score


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./")


def rated_folder(folder: Path, table: Path) -> list[Entry]:
    """Columns: file, score (higher is better), and optionally gender, ethnicity and split."""
    if not folder.is_dir():
        raise TrainingError(f"{folder} is not a folder")
    photos = {_plain(path.relative_to(folder).as_posix()): path for path in folder.rglob("*")}
    entries: dict[str, Entry] = {}
    for line, row in read_rows(table, ("file", "score")):
        name = _plain(row.get("file", ""))
        by_chance = {0: "test", 1: "test", 2: "validation"}.get(draw(name, 20), "train")
        split = row.get("split", "").lower() or by_chance
        try:
            if name not in photos:
                raise ValueError(f"there is no photo {name!r} in {folder}")
            if name in entries:
                raise ValueError(f"{name!r} is listed twice; give each photo one mean score")
            if split not in SPLITS:
                raise ValueError(f"the split must be {', '.join(SPLITS)} or empty, not {split!r}")
            score = _score(row.get("score", ""))
        except ValueError as error:
            raise TrainingError(f"{table}, line {line}: {error}") from None
        gender, ethnicity = (row.get(column, "").lower() for column in ("gender", "ethnicity"))
        fold = 1 + draw(name[::-1], 5)
        entries[name] = Entry(photos[name], "own", split, score, gender, ethnicity, fold)
    if len({entry.score for entry in entries.values()}) < 2:
        raise TrainingError(f"{table} must list photos with different scores")
    return list(entries.values())
