"""Chooses the numeric columns that hold the ratings: one score, or one column for each rater."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fagans_fast.analysis.data_set import RatingsError
from fagans_fast.analysis.headings import ColumnKind, column_kind, format_headings, words
from fagans_fast.analysis.raters import (
    ROUNDING,
    Numbers,
    find_non_raters,
    is_code,
    is_finer_than_half,
)

RATING_KINDS = (ColumnKind.SCORE, ColumnKind.MEAN, ColumnKind.SUMMARY)
MAY_BE_RATINGS = (*RATING_KINDS, ColumnKind.UNKNOWN)
# A column that correlates this well with the raters' mean was computed from them.
MIN_DERIVED_CORRELATION = 0.9
# With fewer rows, a real rater can be the maximum of every row, or out of range, by chance.
MIN_ROWS = 20
# A column with more labels than this is taken for the raters' names.
MAX_MEASURES = 6


def _without_nan(cells: "pd.Series | pd.DataFrame") -> Numbers:
    values = cells.to_numpy()
    return np.asarray(values[~np.isnan(values)])


def _differs_in_scale(column: Numbers, ratings: Numbers) -> bool:
    """Whether the column's range or step size differs from that of the ratings."""
    if not len(column) or not len(ratings):
        return False
    outside = (column < ratings.min()) | (column > ratings.max())
    apart = outside.mean() > 0.5 if len(column) >= MIN_ROWS / 2 else outside.all()
    return bool(
        apart or abs(is_finer_than_half(column).mean() - is_finer_than_half(ratings).mean()) > 0.4
    )


def _is_not_a_rater(column: pd.Series, kind: ColumnKind, raters: pd.DataFrame) -> bool:
    def equals(*statistics: str) -> bool:
        gaps = (abs(getattr(raters, name)(axis=1) - column)[column.notna()] for name in statistics)
        return any((gap <= ROUNDING).all() for gap in gaps)

    differs = _differs_in_scale(_without_nan(column), _without_nan(raters))
    if kind not in RATING_KINDS:
        is_gender = kind == ColumnKind.GENDER and column.nunique() <= 3
        return differs or is_gender or (column.diff()[1:] == 1).all() or equals("count", "std")
    if raters.shape[1] < 2 or column.count() < 0.9 * raters.notna().any(axis=1).sum():
        return False
    with np.errstate(all="ignore"):
        uncorrelated = (
            abs(column.corr(raters.mean(axis=1), min_periods=2)) < MIN_DERIVED_CORRELATION
        )
    on_scale = ["median", "min", "max"] if column.count() >= MIN_ROWS else []
    return (differs and not uncorrelated) or equals("mean", "sum", *on_scale)


def drop_non_raters(numbers: pd.DataFrame, headings: Sequence[str]) -> list[int]:
    """Drops a column only if both its heading and its values show that it is not a rater."""
    kinds = {column: column_kind(headings[column]) for column in numbers}
    raters = numbers[[column for column, kind in kinds.items() if kind == ColumnKind.UNKNOWN]]
    return [
        column
        for column, kind in kinds.items()
        if kind == ColumnKind.UNKNOWN
        or raters.empty
        or not _is_not_a_rater(numbers[column], kind, raters)
    ]


def _suspect_columns(
    numbers: pd.DataFrame, headings: Sequence[str], declared_raters: bool
) -> dict[int, str]:
    """The columns that may not be raters, each with the reason."""
    filled = numbers.loc[:, numbers.count() > 0]
    columns = filled.columns.tolist()
    suspects = dict.fromkeys(numbers.columns.drop(columns), "has no numbers")
    suspects |= {
        i: "is not named like a rater"
        for i in columns
        if column_kind(headings[i]) not in MAY_BE_RATINGS
    }
    if len(columns) > 1:
        found = find_non_raters(
            filled.to_numpy(), [headings[column] for column in columns], declared_raters
        )
        suspects |= {columns[place]: reason for place, reason in found.items()}
    return suspects


def _named_score(numbers: pd.DataFrame, headings: Sequence[str], has_raters: bool) -> int | None:
    """The one column whose heading names a score, unless the values contradict that."""
    kinds: dict[int, ColumnKind] = {column: column_kind(headings[column]) for column in numbers}
    scores, means, unknown = (
        [column for column in kinds if kinds[column] == kind]
        for kind in (ColumnKind.SCORE, ColumnKind.MEAN, ColumnKind.UNKNOWN)
    )
    plain = [column for column in scores if words(headings[column])[0] in ("score", "rating")]
    if len(named := plain or scores or means) != 1:
        return None
    if not len(score := _without_nan(numbers[named[0]])):
        return named[0]
    others = [
        _without_nan(numbers[i]) for i in kinds if kinds[i] in MAY_BE_RATINGS and i != named[0]
    ]
    if any(len(one) and is_code(score, one.max()) for one in others):
        return None
    if not has_raters and (
        any(not _differs_in_scale(one, score) and not is_code(one, score.max()) for one in others)
        or (len(unknown) > 1 and not _suspect_columns(numbers[unknown], headings, False))
        # Mean can be a rater's name, and few values may differ by chance.
        or (others and not scores and min(map(len, [score, *others])) < MIN_ROWS / 2)
    ):
        return None
    return named[0]


def _ambiguity_error(
    columns: list[int], headings: Sequence[str], suspects: dict[int, str]
) -> RatingsError:
    reasons = [f"{headings[column]!r} {reason}" for column, reason in suspects.items()]
    why = f" ({'; '.join(reasons[:3])}{'; and more' * (len(reasons) > 3)})" * bool(reasons)
    names = shlex.quote(",".join(headings[column].replace(",", "?") for column in suspects))
    some = 0 < len(suspects) <= min(len(columns) - 2, 12)
    candidates = format_headings([headings[column] for column in columns])
    return RatingsError(
        f"the ratings could be in {candidates}{why}: choose "
        "one with --score-column NAME, or the raters with a list or a pattern: --score-column '*'"
        + (f" takes all, and --ignore {names} leaves those out" if some else " takes all")
    )


def check_one_measure(ratings: Numbers, units: Numbers, labels: Numbers, heading: str) -> None:
    """Raises if `labels` divide a long table into different measures, such as two traits."""
    columns, measures = pd.factorize(labels)
    if not 2 <= len(measures) <= MAX_MEASURES:
        return
    table = np.full((units.max() + 1, len(measures)), np.nan)
    table[units, columns] = ratings
    is_key = np.count_nonzero(~np.isnan(table)) == np.count_nonzero(~np.isnan(ratings))
    if is_key and _suspect_columns(pd.DataFrame(table), measures.tolist(), True):
        raise RatingsError(
            f"{heading!r} seems to set different measures apart, "
            f"{format_headings(measures.tolist())}: keep the rows of one, or average them all "
            f"with --ignore {shlex.quote(heading)}"
        )


def find_ratings(
    numbers: pd.DataFrame, headings: Sequence[str], photos: Numbers | None, has_raters: bool
) -> list[int]:
    """Chooses among the columns of `numbers`, or raises if the choice is ambiguous.

    For a long table, `photos` has each row's photo index. `has_raters` is true if a column names
    the rater of each row, in a long table or a survey.
    """
    possible = [column for column in numbers if column_kind(headings[column]) in MAY_BE_RATINGS]
    if not possible:
        raise RatingsError(
            f"none of its columns, {format_headings(headings)}, seems to hold ratings as numbers: "
            "choose with --score-column"
        )
    is_long = photos is not None
    columns = possible if is_long and has_raters else drop_non_raters(numbers, headings)
    if len(columns) == 1:
        if column_kind(headings[columns[0]]) == ColumnKind.SUMMARY:
            raise _ambiguity_error(columns, headings, {})
        return columns
    suspects = {} if is_long else _suspect_columns(numbers[columns], headings, has_raters)
    if not is_long and not suspects:
        return columns
    score = _named_score(numbers, headings, is_long and has_raters)
    if score is not None and is_long:
        # A column that is constant for each photo describes the photo, whatever its heading.
        varies = (numbers[possible].groupby(photos).nunique() > 1).any()
        score = score if varies[score] or not varies.any() else None
    if score is None or score not in columns:
        raise _ambiguity_error(columns, headings, suspects)
    return [score]
