"""Writes an analysis to a folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fagans_fast.analysis.data_set import PathLike
from fagans_fast.analysis.report import render_page
from fagans_fast.analysis.result import Findings
from fagans_fast.base.checks import checked_path
from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.report_folder import ReportFolder
from fagans_fast.io.tables import write_csv

REPORT = "report.html"
MARKS = {
    "correlations.csv": b"data_set,by,group,attribute,",
    "faces.csv": b"data_set,photo,ratings,score,standard_score,",
    "left_out.csv": b"data_set,name,reason",
    REPORT: b"<meta name=generator content=fagans analyze>",
}


def report_folder(folder: PathLike, tables: Sequence[Path], overwrite: bool) -> ReportFolder:
    return ReportFolder(checked_path("folder", folder), "analysis", MARKS, tables, overwrite)


def _write_table(path: Path, table: pd.DataFrame) -> None:
    def cells(column: pd.Series) -> list[object]:
        if column.dtype == bool:
            column = column.astype(int)
        elif column.dtype == float:
            column = column.map(lambda number: float(f"{number:.6g}"))
        return list(column.tolist())

    write_csv(path, list(table), zip(*(cells(table[name]) for name in table), strict=True))


class Analysis(Findings):
    """What `analyze` returns."""

    def write(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Writes report.html and three tables. It replaces only an earlier, unchanged report."""
        with report_folder(folder, self.tables, overwrite).writing() as scratch:
            for name in ("correlations", "faces", "left_out"):
                _write_table(scratch / f"{name}.csv", getattr(self, name))
            write_atomically(scratch / REPORT, render_page(self).encode(errors="backslashreplace"))
