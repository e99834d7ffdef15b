"""Which columns of numbers hold the ratings: one score, or one for each rater."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fagans_fast.analysis.data_set import RatingsError
from fagans_fast.analysis.headings import Holds, holds, listed, words
from fagans_fast.analysis.raters import ROUNDING, Numbers, doubts, is_code, is_fine

MADE_OF_RATINGS = (Holds.SCORE, Holds.MEAN, Holds.SUMMARY)
MAY_BE_RATINGS = (*MADE_OF_RATINGS, Holds.UNKNOWN)
# A column that follows the raters' mean this closely was made from them.
MADE_FROM = 0.9
# On fewer rows, a rater can be the highest each time, or lie apart, by chance.
ENOUGH_ROWS = 20
# A column with more labels than this is taken for the raters' names.
MAX_MEASURES = 6


def _given(cells: "pd.Series | pd.DataFrame") -> Numbers:
    values = cells.to_numpy()
    return np.asarray(values[~np.isnan(values)])


def _differs(column: Numbers, ratings: Numbers) -> bool:
    """In its range or its steps."""
    if not len(column) or not len(ratings):
        return False
    outside = (column < ratings.min()) | (column > ratings.max())
    apart = outside.mean() > 0.5 if len(column) >= ENOUGH_ROWS / 2 else outside.all()
    return bool(apart or abs(is_fine(column).mean() - is_fine(ratings).mean()) > 0.4)


def _is_no_rater(column: pd.Series, kind: Holds, raters: pd.DataFrame) -> bool:
    def equals(*statistics: str) -> bool:
        gaps = (abs(getattr(raters, name)(axis=1) - column)[column.notna()] for name in statistics)
        return any((gap <= ROUNDING).all() for gap in gaps)

    differs = _differs(_given(column), _given(raters))
    if kind not in MADE_OF_RATINGS:
        is_gender = kind == Holds.GENDER and column.nunique() <= 3
        return differs or is_gender or (column.diff()[1:] == 1).all() or equals("count", "std")
    if raters.shape[1] < 2 or column.count() < 0.9 * raters.notna().any(axis=1).sum():
        return False
    with np.errstate(all="ignore"):
        strays = abs(column.corr(raters.mean(axis=1), min_periods=2)) < MADE_FROM
    on_scale = ["median", "min", "max"] if column.count() >= ENOUGH_ROWS else []
    return (differs and not strays) or equals("mean", "sum", *on_scale)


def without_others(numbers: pd.DataFrame, headings: Sequence[str]) -> list[int]:
    """Drops a column only where both its heading and its values say that it is no rater."""
    kinds = {column: holds(headings[column]) for column in numbers}
    raters = numbers[[column for column, kind in kinds.items() if kind == Holds.UNKNOWN]]
    return [
        column
        for column, kind in kinds.items()
        if kind == Holds.UNKNOWN or raters.empty or not _is_no_rater(numbers[column], kind, raters)
    ]


def _doubts(numbers: pd.DataFrame, headings: Sequence[str], said: bool) -> dict[int, str]:
    filled = numbers.loc[:, numbers.count() > 0]
    columns = filled.columns.tolist()
    doubted = dict.fromkeys(numbers.columns.drop(columns), "has no numbers")
    doubted |= {
        i: "is not named like a rater" for i in columns if holds(headings[i]) not in MAY_BE_RATINGS
    }
    if len(columns) > 1:
        found = doubts(filled.to_numpy(), [headings[column] for column in columns], said)
        doubted |= {columns[place]: reason for place, reason in found.items()}
    return doubted


def _named_score(numbers: pd.DataFrame, headings: Sequence[str], has_raters: bool) -> int | None:
    """The one column that is headed as the score, unless the values speak against that."""
    kinds: dict[int, Holds] = {column: holds(headings[column]) for column in numbers}
    scores, means, unknown = (
        [column for column in kinds if kinds[column] == kind]
        for kind in (Holds.SCORE, Holds.MEAN, Holds.UNKNOWN)
    )
    plain = [column for column in scores if words(headings[column])[0] in ("score", "rating")]
    if len(named := plain or scores or means) != 1:
        return None
    if not len(score := _given(numbers[named[0]])):
        return named[0]
    rivals = [_given(numbers[i]) for i in kinds if kinds[i] in MAY_BE_RATINGS and i != named[0]]
    if any(len(one) and is_code(score, one.max()) for one in rivals):
        return None
    if not has_raters and (
        any(not _differs(one, score) and not is_code(one, score.max()) for one in rivals)
        or (len(unknown) > 1 and not _doubts(numbers[unknown], headings, False))
        # Mean can be a rater's name, and few values may differ by chance.
        or (rivals and not scores and min(map(len, [score, *rivals])) < ENOUGH_ROWS / 2)
    ):
        return None
    return named[0]


def _stop(columns: list[int], headings: Sequence[str], doubted: dict[int, str]) -> RatingsError:
    reasons = [f"{headings[column]!r} {reason}" for column, reason in doubted.items()]
    why = f" ({'; '.join(reasons[:3])}{'; and more' * (len(reasons) > 3)})" * bool(reasons)
    names = shlex.quote(",".join(headings[column].replace(",", "?") for column in doubted))
    some = 0 < len(doubted) <= min(len(columns) - 2, 12)
    return RatingsError(
        f"the ratings could be in {listed([headings[column] for column in columns])}{why}: choose "
        "one with --score-column NAME, or the raters with a list or a pattern: --score-column '*'"
        + (f" takes all, and --ignore {names} leaves those out" if some else " takes all")
    )


def check_one_measure(ratings: Numbers, units: Numbers, labels: Numbers, heading: str) -> None:
    """In a long table, `labels` may set apart the rows of a mean and a spread, or of two traits."""
    columns, measures = pd.factorize(labels)
    if not 2 <= len(measures) <= MAX_MEASURES:
        return
    table = np.full((units.max() + 1, len(measures)), np.nan)
    table[units, columns] = ratings
    is_key = np.count_nonzero(~np.isnan(table)) == np.count_nonzero(~np.isnan(ratings))
    if is_key and _doubts(pd.DataFrame(table), measures.tolist(), True):
        raise RatingsError(
            f"{heading!r} seems to set different measures apart, {listed(measures.tolist())}: keep "
            f"the rows of one, or average them all with --ignore {shlex.quote(heading)}"
        )


def find_ratings(
    numbers: pd.DataFrame, headings: Sequence[str], photos: Numbers | None, has_raters: bool
) -> list[int]:
    """`numbers` has the candidates. In a long table, `photos` numbers the photo of each row.

    With `has_raters`, a column says who rated: each row of a long table, or each row of a survey.
    """
    possible = [column for column in numbers if holds(headings[column]) in MAY_BE_RATINGS]
    if not possible:
        raise RatingsError(
            f"none of its columns, {listed(headings)}, seems to hold ratings as numbers: "
            "choose with --score-column"
        )
    is_long = photos is not None
    columns = possible if is_long and has_raters else without_others(numbers, headings)
    if len(columns) == 1:
        if holds(headings[columns[0]]) == Holds.SUMMARY:
            raise _stop(columns, headings, {})
        return columns
    doubted = {} if is_long else _doubts(numbers[columns], headings, has_raters)
    if not is_long and not doubted:
        return columns
    score = _named_score(numbers, headings, is_long and has_raters)
    if score is not None and is_long:
        # What never varies for a photo describes the photo, whatever it is called.
        varies = (numbers[possible].groupby(photos).nunique() > 1).any()
        score = score if varies[score] or not varies.any() else None
    if score is None or score not in columns:
        raise _stop(columns, headings, doubted)
    return [score]
