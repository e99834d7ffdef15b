"""`DataSet`: a folder of photos, its table of ratings, and the options for reading that table."""

import math
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from fagans_fast.base.checks import check_choice, check_number, checked_path
from fagans_fast.errors import FagansError

PathLike = str | os.PathLike[str]


class RatingsError(FagansError, ValueError):
    """A table of ratings is unreadable or ambiguous, or leaves too little to analyse."""


class UnrelatedTableError(RatingsError):
    """The table names none of the photos."""


def column_names(name: str, value: object) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, Sequence) or not all(isinstance(one, str) for one in names):
        raise TypeError(f"{name} must be a column's name or a list of them, not {value!r}")
    return list(names)


@dataclass(frozen=True, eq=False)
class DataSet:
    photos: PathLike
    ratings: "PathLike | pd.DataFrame"
    _: KW_ONLY
    name: str | None = None
    best: str = "high"
    """The end of the scale that the raters liked."""
    combine: str = "mean"
    scale: tuple[float, float] | None = None
    """The lowest and highest rating. Any other is a code for no answer."""
    name_column: str | None = None
    score_column: str | Sequence[str] | None = None
    """One score, or the raters: headings or patterns."""
    rater_column: str | None = None
    ignore: Sequence[str] = ()
    sheet: str | None = None
    decimal: str | None = None
    """The decimal mark, for a table in which it is ambiguous."""

    def __post_init__(self) -> None:
        checked_path("photos", self.photos)
        if not isinstance(self.ratings, pd.DataFrame):
            checked_path("ratings, unless it is a DataFrame,", self.ratings)
        check_choice("best", self.best, ("high", "low"))
        check_choice("combine", self.combine, ("mean", "majority"))
        column_names("ignore", self.ignore)
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if isinstance(self.score_column, list | tuple):
            column_names("score_column", self.score_column)
        elif not isinstance(self.score_column, str | None):
            raise TypeError(f"score_column must be text or a list, not {self.score_column!r}")
        for field in ("name", "name_column", "rater_column", "sheet"):
            if not isinstance(value := getattr(self, field), str | None):
                raise TypeError(f"{field} must be text, not {value!r}")
        if self.scale is not None:
            if not isinstance(self.scale, tuple | list) or len(self.scale) != 2:
                raise TypeError(f"scale must be a pair such as (1, 7), not {self.scale!r}")
            for end in self.scale:
                check_number("each end of scale", end, -math.inf)
            if self.scale[0] >= self.scale[1]:
                raise ValueError(
                    "scale must give the lower end first; if that is the best, set best to 'low'"
                )
