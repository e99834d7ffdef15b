"""Estimates preferences by logistic regression, with errors clustered by rater and by face.

The log odds of choosing the left picture are a bias for that side, plus the left condition's
worth, minus the right one's (the Bradley-Terry model). The original's worth is 0.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.sparse.csgraph import connected_components
from scipy.special import expit
from statsmodels.discrete.discrete_model import Logit
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from fagans_fast.analysis.effects import holm
from fagans_fast.errors import FagansError
from fagans_fast.study.store import Answer, Design

ALPHA = 0.05
# With fewer raters or faces than this, clustered errors are themselves too uncertain to rely on.
FEW_CLUSTERS = 20
# Log odds beyond this mean that the fit has diverged (separation).
MAX_LOG_ODDS = 12
TOO_FEW = "there are too few answers, or too one-sided ones, to estimate anything"


class Estimate(NamedTuple):
    log_odds: float
    error: float
    preference: float
    """How often the first would be chosen over the second, with no bias for a side."""
    low: float
    high: float
    p: float


class Comparison(NamedTuple):
    first: str
    second: str
    shown: int
    """How often the two were seen side by side."""
    chosen: int
    """How often the first was then chosen."""
    estimate: Estimate | None
    """None if one of the two has only won or only lost, so that the odds have no bound."""
    p_holm: float | None


@dataclass(frozen=True)
class Findings:
    answers: int
    raters: int
    faces: int
    left_side: Estimate | None
    """The bias towards the left side. None if the findings are only counts."""
    against_original: list[Comparison]
    planned: list[Comparison]


class _Fit:
    def __init__(self, chose_left: NDArray[Any], terms: NDArray[Any], *clusters: Any) -> None:
        raters, faces = (np.unique(names, return_inverse=True)[1] for names in clusters)
        self._degrees_of_freedom = min(raters.max(), faces.max())
        if not self._degrees_of_freedom:
            raise FagansError("the errors need answers from two raters or more, on two faces")
        if len(terms) <= terms.shape[1] or np.linalg.matrix_rank(terms) < terms.shape[1]:
            raise FagansError(TOO_FEW)
        try:
            with warnings.catch_warnings(action="ignore"):
                fit = Logit(chose_left.astype(float), terms).fit(disp=False)
        except np.linalg.LinAlgError:
            raise FagansError(TOO_FEW) from None
        self._values = fit.params
        if not fit.mle_retvals["converged"] or abs(self._values).max() > MAX_LOG_ODDS:
            raise FagansError(TOO_FEW)
        # The two-way variance is a difference, and can come out too small or negative. So
        # `estimate` uses the largest of the two-way, both one-way and the unclustered variances.
        self._covariances = [*cov_cluster_2groups(fit, raters, faces), fit.cov_params()]

    def estimate(self, weights: NDArray[Any]) -> Estimate:
        value = float(weights @ self._values)
        error = float(np.sqrt(max(weights @ each @ weights for each in self._covariances)))
        margin = stats.t.isf(ALPHA / 2, self._degrees_of_freedom) * error
        preference, low, high = expit([value, value - margin, value + margin]).tolist()
        p = float(2 * stats.t.sf(abs(value) / error, self._degrees_of_freedom))
        return Estimate(value, error, preference, low, high, p)


def _planned_comparisons(design: Design) -> list[tuple[int, int]]:
    return [(number, 0) for number in range(1, len(design.conditions))] + design.comparisons


def _wins(design: Design, answers: Sequence[Answer]) -> NDArray[Any]:
    """How often each condition was chosen over each other."""
    wins = Counter((a.left, a.right) if a.choice == "left" else (a.right, a.left) for a in answers)
    return np.array([[wins[a, b] for b in design.conditions] for a in design.conditions])


def counts(design: Design, answers: Sequence[Answer]) -> Findings:
    """Findings with counts but no estimates, which need no minimum of answers."""
    names, wins = design.conditions, _wins(design, answers).tolist()
    rows = [
        Comparison(names[a], names[b], wins[a][b] + wins[b][a], wins[a][b], None, None)
        for a, b in _planned_comparisons(design)
    ]
    raters, faces = {one.rater for one in answers}, {one.face for one in answers}
    edits = len(names) - 1
    return Findings(len(answers), len(raters), len(faces), None, rows[:edits], rows[edits:])


def analyze(design: Design, answers: Sequence[Answer]) -> Findings:
    if not answers:
        raise FagansError("there are no answers yet")
    names = design.conditions
    numbers = {name: number for number, name in enumerate(names)}
    left, right = np.array([(numbers[one.left], numbers[one.right]) for one in answers]).T
    chose_left = np.array([one.choice == "left" for one in answers])
    raters, faces = np.array([(one.rater, one.face) for one in answers]).T

    # A worth is finite only if the graph of wins connects it with the original both ways.
    _, groups = connected_components(_wins(design, answers), connection="strong")
    bounded = groups == groups[0]
    used = bounded[left] & bounded[right]
    if not used.any():
        raise FagansError(TOO_FEW)
    # The original needs no term of its own, so its column carries the bias for a side.
    worth = np.eye(len(names))[:, bounded]
    worth[0] = 0
    side = np.eye(bounded.sum())[0]
    terms = side + worth[left] - worth[right]
    fit = _Fit(chose_left[used], terms[used], raters[used], faces[used])

    planned, found = _planned_comparisons(design), counts(design, answers)
    estimates = {
        (a, b): fit.estimate(worth[a] - worth[b]) for a, b in planned if bounded[a] and bounded[b]
    }
    # A planned comparison without an estimate still counts in Holm's correction.
    raw = [estimates[pair].p if pair in estimates else 1 for pair in planned]
    corrected = holm(np.array(raw, float)).tolist()
    rows = [
        row._replace(estimate=estimates[pair], p_holm=p) if pair in estimates else row
        for row, pair, p in zip(
            found.against_original + found.planned, planned, corrected, strict=True
        )
    ]
    edits = len(names) - 1
    return replace(
        found, left_side=fit.estimate(side), against_original=rows[:edits], planned=rows[edits:]
    )
