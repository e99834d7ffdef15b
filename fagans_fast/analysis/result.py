"""The data classes that hold the results of an analysis."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fagans_fast.analysis.correlations import ALL
from fagans_fast.analysis.scores import Agreement

MERGED = "merged"


@dataclass(frozen=True)
class Summary:
    """One data set, as it was read."""

    name: str
    faces: int
    ratings: int
    raters: int | None
    agreement: Agreement | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Findings:
    correlations: pd.DataFrame
    faces: pd.DataFrame
    left_out: pd.DataFrame
    data_sets: list[Summary]
    tables: tuple[Path, ...] = ()
    """The files that the ratings came from."""

    @property
    def overall(self) -> pd.DataFrame:
        """By attribute, the rows for all faces of all data sets."""
        rows = self.correlations
        name = MERGED if len(self.data_sets) > 1 else self.data_sets[0].name
        return rows[(rows.data_set == name) & (rows.by == ALL)].set_index("attribute")
