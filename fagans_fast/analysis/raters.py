"""Whether columns of numbers are raters, by their values.

Raters share a scale and its steps, go with each other, and are not computed from each other.
The thresholds were set on the simulated tables of the tests, and on MEBeauty's and London's raters.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fagans_fast.analysis.headings import RATERS, SCORES, Holds, bare, holds, words
from fagans_fast.analysis.scores import with_others

# Standard errors above zero at which a correlation is beyond doubt, and at which it is likely.
PROVEN, LIKELY = 3, 2.6
# About how often each test may stop a table of true raters.
FALSE_ALARMS = 0.02
# A mean is often given to one decimal.
ROUNDING = 0.051
# As in P07, and in the IDs of Mechanical Turk, which may lack digits.
CODED = re.compile(r"\d|^A[A-Z]{11,13}$")
NUMBERED = re.compile(r"(rating|score)?[ _]?#")
Flags = NDArray[np.bool_]
Numbers = NDArray[Any]


def is_fine(values: Numbers) -> Flags:
    """Finer than half steps, as means are."""
    return np.asarray(2 * values != np.rint(2 * values))


def is_code(values: Numbers, highest: float) -> bool:
    """Yes or no, or one of a few groups beside ratings that reach `highest`."""
    few_groups = len(values) >= 4 and values.min() >= 0 and values.max() < min(highest, 4)
    levels = len(np.unique(values))
    return bool(few_groups or (levels <= 2 and len(values) >= 5 * levels))


def _numbered(headings: Sequence[str]) -> tuple[Flags, Flags]:
    """Which are like `rater_3`, and which are one of a series or of many workers' codes."""
    stems = [
        CODED.search(text) and re.sub(r"\d+", "#", text.casefold()) for text in map(bare, headings)
    ]
    counts = Counter(filter(None, stems))
    called = {stem for stem in counts if RATERS.union("r").issuperset(words(stem) or ["#"])}
    series = {stem for stem in counts if counts[stem] >= 3 or NUMBERED.fullmatch(stem)}
    series |= counts.keys() if len(counts) - len(series) >= 10 else called
    return np.array([s in called for s in stems]), np.array([s in series for s in stems])


class _Panel:
    """The cells that are filled, row by row. Each test gives a flag for each column."""

    def __init__(self, table: Numbers) -> None:
        self.table, self.width = table, table.shape[1]
        self.rows, self.columns = np.nonzero(~np.isnan(table))
        self.values = table[self.rows, self.columns]
        self.counts = np.bincount(self.columns)
        self.sorted = np.sort(table, axis=0)  # The empty cells come last.
        self.low = self.sorted[0]
        self.median, self.high = self.sorted[[self.counts // 2, self.counts - 1], range(self.width)]

    def count(self, where: Flags) -> Numbers:
        return np.bincount(self.columns, where).astype(int)

    def far(self) -> Flags:
        low, high = (np.quantile(end, 0.5, method="lower") for end in (self.low, self.high))
        room = max(high - low, 4)
        return np.asarray((self.median < low - room) | (self.median > high + room))

    def wider(self) -> Flags:
        low, high = np.sort(self.low)[1], np.sort(self.high)[-2]
        beyond = self.count((self.values < low) | (self.values > high))
        chance = (self.counts / len(self.values)) ** beyond
        return np.asarray((beyond > 0.15 * self.counts) & (chance < FALSE_ALARMS / 2))

    def narrower(self) -> Flags:
        values = np.sort(self.values)
        within = values.searchsorted(self.high, "right") - values.searchsorted(self.low)
        chance = ((within - self.counts) / (len(values) - self.counts)) ** self.counts
        return np.asarray(chance < FALSE_ALARMS / self.width)

    def codes(self) -> Flags:
        """With the rows' own numbers."""
        found = (np.diff(self.table, axis=0) == 1).all(axis=0) & (len(self.table) >= 5)
        few = (self.high < 4) | ((np.diff(self.sorted, axis=0) > 0).sum(axis=0) < 2)
        for i in np.flatnonzero(few):
            found[i] |= is_code(self.sorted[: self.counts[i], i], self.high.max())
        return np.asarray(found)

    def summaries(self, suspect: Flags) -> tuple[Flags, Flags]:
        """Each row's mean or median; and its extreme, its mode, or a bound on its mean."""
        rows, values, ordered = self.rows, self.values, np.sort(self.table, axis=1)
        size = np.bincount(rows)[rows]
        shared = self.count(is_shared := size > 1)

        def always(met: Flags) -> Flags:
            times = self.count(met & is_shared)
            chance = (times.sum() / max(shared.sum(), 1)) ** shared
            limit = np.where(suspect, 0.5, FALSE_ALARMS / self.width)
            return np.asarray((times == shared) & (chance < limit))

        rounding = np.where(values == np.rint(values), 0.5, ROUNDING)
        mean = np.bincount(rows, values)[rows] / size
        median = (ordered[rows, (size - 1) // 2] + ordered[rows, size // 2]) / 2
        levels = np.unique(values)
        keys = rows * len(levels) + levels.searchsorted(values)
        _, kinds, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        votes, most = sizes[kinds], np.full(len(ordered), 2)
        np.maximum.at(most, rows, votes)
        ends = values == ordered[rows, 0], values == ordered[rows, size - 1]
        # A column of maxima always ties with a rater, and the end of an interval never does.
        extremes = [end & tie for end in ends for tie in (True, votes > 1, votes == 1)]
        sides = values <= mean, values >= mean
        return (
            always(abs(values - mean) <= rounding) | always(abs(values - median) <= rounding),
            np.any([*map(always, [*extremes, *sides, votes == most[rows]])], axis=0),
        )

    def agreement(self) -> tuple[Numbers, Flags, Flags, Flags]:
        """Its r with the rest, and whether that is surely positive, too low, or too high."""
        r, faces = np.nan_to_num(with_others(self.rows, self.columns, self.values))
        precision = np.sqrt(np.maximum(faces - 3, 0))
        z = np.arctanh(r.clip(-0.999, 0.999)) * precision
        margin = -ndtri(5 * FALSE_ALARMS / self.width)
        # Above 0.8, one step's difference in a short table would count as disagreement.
        lower, upper = (np.arctanh(np.median(r).clip(0, top)) * precision for top in (0.8, 0.999))
        return r, z >= PROVEN, z < lower - margin, (z > upper + margin) & (r > 0.95)


def doubts(table: Numbers, headings: Sequence[str], said: bool) -> dict[int, str]:
    """Why some of two or more columns may not be raters. `said` if the table calls them that."""
    panel, width = _Panel(table), len(headings)
    called, numbered = _numbered(headings)
    is_series = 2 * numbered.sum() > width
    said = bool(said or called.any() or is_series)
    outsider = ~numbered & is_series
    named = np.array([holds(heading) in (Holds.MEAN, Holds.SUMMARY) for heading in headings])

    fine = panel.count(is_fine(panel.values)) / panel.counts
    sliders = np.quantile(fine, 0.5, method="lower") > 0.2
    fractions = panel.count(panel.values != np.rint(panel.values))
    decimals = fractions >= np.maximum(panel.counts / 5, 2)
    halves = decimals & (2 * np.sum(fractions > 0) <= width)
    middle, extreme = panel.summaries(outsider | named)
    middle |= (fine > 0.4) & (not sliders)
    r, proven, behind, ahead = panel.agreement()
    # Two or three columns can share a scale by accident, so they must also agree.
    must_agree = not said and (width <= 3 or sliders)
    # A pair has nothing else to go by, so in a short table it must agree the more.
    beyond_chance = np.tanh(LIKELY / np.sqrt(np.maximum(panel.counts - 3, 1)))
    least = beyond_chance.clip(0.5, 0.9) if width == 2 else 1 / 3
    unrelated = behind | (must_agree & (r < least)) | (outsider & (r < 0.5))
    tests = {
        "is not on the scale of the others": (far := panel.far()) | panel.wider(),
        "looks like a summary": middle | extreme | halves | ahead,
        "looks like a code or a count": panel.codes() | (panel.narrower() & ~proven),
        "does not go with the others": unrelated & ~proven,
    }
    odd = np.any([*tests.values()], axis=0)
    # A crowd has its lazy and contrary members, but a tally of each grade is odd throughout.
    excused = called | (numbered & ~middle & (3 * odd[numbered].sum() <= numbered.sum()))
    found = {
        column: next(reason for reason, failed in tests.items() if failed[column])
        for column in np.flatnonzero(far | (odd & ~excused)).tolist()
    }
    for column in np.flatnonzero(~numbered).tolist():
        if SCORES.intersection(words(headings[column])):
            found.setdefault(column, "is named like a score")
        elif (sliders or decimals[column]) and not said and width < 5:
            # Nothing tells a few sliders from the means of a few traits.
            found.setdefault(column, "has decimals, as means do")
    return found
