"""Writes an analysis to a folder."""

from pathlib import Path

import pandas as pd

from fagans_fast.analysis.data_set import PathLike
from fagans_fast.analysis.report import page
from fagans_fast.analysis.result import Analysis
from fagans_fast.errors import FagansError, saying
from fagans_fast.files.atomic import write_atomically
from fagans_fast.options import checked_path
from fagans_fast.tables import write_csv

REPORT = "report.html"
# What the start of each file holds, without its quotes, if we wrote it.
MARKS = {
    "correlations.csv": b"data_set,by,group,attribute,",
    "faces.csv": b"data_set,photo,ratings,score,standard_score,",
    "left_out.csv": b"data_set,name,reason",
    REPORT: b"<meta name=generator content=fagans analyze>",
}


def check_replaceable(folder: Path) -> None:
    for name, mark in MARKS.items():
        if (path := folder / name).is_file():
            with saying(f"reading {path}"), path.open("rb") as file:
                if mark not in file.read(300).replace(b'"', b""):
                    raise FagansError(
                        f"{path} is not from an earlier analysis: choose another folder, or allow "
                        "replacing it with --overwrite"
                    )


def _write_table(path: Path, table: pd.DataFrame) -> None:
    def cells(column: pd.Series) -> list[object]:
        if column.dtype == bool:
            column = column.astype(int)
        elif column.dtype == float:
            column = column.map(lambda number: float(f"{number:.6g}"))
        return list(column.tolist())

    write_csv(path, list(table), zip(*(cells(table[name]) for name in table), strict=True))


def write_all(analysis: Analysis, folder: PathLike, overwrite: bool) -> None:
    folder = checked_path("folder", folder)
    if not overwrite:
        check_replaceable(folder)
    html = page(analysis).encode(errors="backslashreplace")
    with saying(f"writing to {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("correlations", "faces", "left_out"):
            _write_table(folder / f"{name}.csv", getattr(analysis, name))
        write_atomically(folder / REPORT, html)
