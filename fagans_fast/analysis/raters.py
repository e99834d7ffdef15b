"""Checks by their values whether numeric columns are raters.

Raters share a scale and a step size, correlate with each other, and cannot be computed from each
other. The thresholds were set on the simulated tables of the tests.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fagans_fast.analysis.headings import RATERS, SCORES, without_scale, words
from fagans_fast.analysis.scores import rater_rest_correlation

# A correlation is significant at this many standard errors above zero.
SIGNIFICANT_Z = 2.6
# A mean is often given to one decimal.
ROUNDING = 0.051
# As in P07, and in the IDs of Mechanical Turk, which may lack digits.
CODED = re.compile(r"\d|^A[A-Z]{11,13}$")
NUMBERED = re.compile(r"(rating|score)?[ _]?#")
OFF_SCALE = "is not on the scale of the others"
Flags = NDArray[np.bool_]
Numbers = NDArray[Any]


def is_finer_than_half(values: Numbers) -> Flags:
    """Which values are not multiples of 0.5, as is typical of means."""
    return np.asarray(2 * values % 1 > 0)


def is_code(values: Numbers, highest: float) -> bool:
    """Whether the values look like yes/no or group codes, beside ratings up to `highest`."""
    few_groups = len(values) >= 3 and values.min() >= 0 and values.max() < min(highest, 4)
    levels = len(np.unique(values))
    return bool(few_groups or (levels <= 2 and len(values) >= 3 * levels**2))


def _classify_headings(headings: Sequence[str]) -> tuple[Flags, Flags]:
    """Which headings are like `rater_3`, and which belong to a series or are worker IDs."""
    stems = [
        CODED.search(text) and re.sub(r"\d+", "#", text.casefold())
        for text in map(without_scale, headings)
    ]
    counts = Counter(filter(None, stems))
    named_as_rater = {stem for stem in counts if RATERS.union("r").issuperset(words(stem) or ["#"])}
    series = {stem for stem in counts if counts[stem] >= 3 or NUMBERED.fullmatch(stem)}
    series |= counts.keys() if len(counts) - len(series) >= 10 else named_as_rater
    return np.array([s in named_as_rater for s in stems]), np.array([s in series for s in stems])


def _off_scale(given: list[Numbers]) -> tuple[Flags, Flags]:
    """Which columns lie far from the typical range, and which extend well beyond all others."""
    low, median, high = np.array([(v.min(), np.median(v), v.max()) for v in given]).T
    bottom, top = (np.quantile(end, 0.5, method="lower") for end in (low, high))
    margin = max(top - bottom, 4)
    return (
        (median < bottom - margin) | (median > top + margin),
        (low < np.sort(low)[1] - margin / 2) | (high > np.sort(high)[-2] + margin / 2),
    )


def _is_summary(table: Numbers) -> Flags:
    """Which columns are always the others' mean, median, mode or extreme, or bound their mean."""
    table = table[np.isfinite(table).sum(axis=1) > 1]
    empty, rows = np.isnan(table), len(table)
    size = (~empty).sum(axis=1, keepdims=True)
    mean = (np.nansum(table, axis=1, keepdims=True) - table) / (size - 1)
    # The first and last rank of each cell's value in its row.
    first, last = (pd.DataFrame(table).rank(axis=1, method=m).to_numpy() for m in ("min", "max"))
    ties, is_end = last - first, (first == 1) | (last == size)

    def always(*tests: Flags) -> Flags:
        return np.asarray(np.any([(met | empty).all(axis=0) for met in tests], axis=0))

    computed = always(
        abs(table - mean) <= ROUNDING,
        (first <= (size + 1) // 2) & (last > size // 2),  # The median.
        (first == 1) & (ties > 0),
        (last == size) & (ties > 0),
    )
    is_bound = always(table <= mean, table >= mean)
    if rows >= 10:  # With fewer rows, real raters often meet these by chance.
        is_mode = ties == np.nanmax(ties, axis=1, keepdims=True)
        computed |= is_bound | always(is_mode & (ties > 0), abs(table - mean) <= 0.5)
    # A summary is given for most faces, and one of a single rater changes no score.
    computed &= 2 * (~empty & (size > 2)).sum(axis=0) > rows
    return np.asarray(computed | (is_bound & ((is_end & (ties == 0)).sum(axis=0) >= 4)))


def _agreement(table: Numbers, declared_raters: bool) -> tuple[Flags, Flags]:
    """Which columns correlate significantly with the others' mean, and which too weakly."""
    (rows, columns), width = np.nonzero(~np.isnan(table)), table.shape[1]
    r, faces = np.nan_to_num(rater_rest_correlation(rows, columns, table[rows, columns]))
    error = 1 / np.sqrt(np.maximum(faces - 3, 1))
    critical_r = np.tanh(SIGNIFICANT_Z * error)
    # Two columns offer no other evidence, so in a short table they must correlate more strongly.
    min_r = critical_r.clip(0.25, 0.9 if width == 2 else 0.5)
    if declared_raters or (width > 3 and len(table) >= 30 and np.median(r) < 0.5):
        # Such raters may all disagree, as long as none is far behind the rest.
        min_r = np.minimum(min_r, np.tanh(np.arctanh(np.median(r).clip(0, 0.9)) - 2 * error))
    return (r >= critical_r) & (faces > 4), (r < min_r) & (faces > 2)


def find_non_raters(
    table: Numbers, headings: Sequence[str], declared_raters: bool
) -> dict[int, str]:
    """Those of two or more columns that may not be raters, each with the reason.

    `declared_raters` is true if the table itself labels them as raters.
    """
    named_as_rater, numbered = _classify_headings(headings)
    is_series = 2 * numbered.sum() > len(headings)
    given = [column[~np.isnan(column)] for column in table.T]
    far, wider = _off_scale(given)
    if far.any():  # It would swamp the others' mean, so they are judged without it.
        rest = np.flatnonzero(~far).tolist()
        more = (
            find_non_raters(table[:, rest], [headings[i] for i in rest], declared_raters)
            if len(rest) > 1
            else {}
        )
        found = dict.fromkeys(np.flatnonzero(far).tolist(), OFF_SCALE)
        return found | {rest[index]: reason for index, reason in more.items()}
    highest = np.nanmax(table)
    counts_rows = (np.diff(table, axis=0) == 1).all(axis=0) & (len(table) >= 4)
    halves = np.array([(values % 1 > 0).sum() / max(len(values), 8) for values in given])
    significant, too_weak = _agreement(
        table, bool(declared_raters or named_as_rater.any() or is_series)
    )
    tests = {
        OFF_SCALE: wider,
        "looks like a summary": _is_summary(table),
        "looks like a code or a count": counts_rows | [is_code(v, highest) for v in given],
        "does not go with the others": too_weak,
        "has decimals, as means do": (halves > 0.2) & (2 * np.sum(halves > 0) <= len(headings)),
    }
    suspect = np.any([*tests.values()], axis=0)
    # Tolerate a few inattentive or contrary numbered raters. In a tally of each grade, most columns
    # fail.
    tolerated = named_as_rater | (numbered & (3 * suspect[numbered].sum() <= numbered.sum()))
    found = {
        column: next(reason for reason, failed in tests.items() if failed[column])
        for column in np.flatnonzero(suspect & ~tolerated).tolist()
    }
    plain = np.flatnonzero(~numbered).tolist()
    is_mixed = len({headings[column][:1].islower() for column in plain}) > 1
    for column in plain:
        if SCORES.intersection(words(headings[column])):
            found.setdefault(column, "is named like a score")
        elif is_finer_than_half(given[column]).any():
            # Slider ratings cannot be told from the means of several traits.
            found.setdefault(column, "has decimals, as means do")
        elif not significant[column] and (
            is_series or (is_mixed and headings[column][:1].islower())
        ):
            found.setdefault(column, "is not named like the others")
    return found
