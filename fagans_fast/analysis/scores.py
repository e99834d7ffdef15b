"""Combines each face's ratings into a score, and measures the agreement between raters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

# A rater's correlation with the others means little on fewer faces.
MIN_SHARED_FACES = 10


def combine_ratings(ratings: pd.DataFrame, how: str) -> pd.Series:
    """Each photo's score. A tied vote gives the winners' mean, so a reversed scale mirrors it."""
    if how == "majority":
        votes = ratings.groupby(["photo", "rating"], as_index=False).size()
        ratings = votes[votes["size"] == votes.groupby("photo")["size"].transform("max")]
    return ratings.groupby("photo").rating.mean()


@dataclass(frozen=True)
class Agreement:
    """Intraclass correlations of the one-way model, which allows raters to skip faces."""

    icc: float
    """ICC(1,1): the share of one rating's variance that is due to the face."""
    icc_low: float
    icc_high: float
    icc_of_mean: float
    """ICC(1,k): the same for a face's mean rating."""
    rater_r: float | None
    """The median over raters of Pearson's r with the mean of the others."""


def rater_rest_correlation(
    faces: NDArray[np.intp], raters: NDArray[np.intp], ratings: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """For each rater: Pearson's r with the others' mean, or NaN, and the number of faces."""
    count, size, total = raters.max() + 1, np.bincount(faces), np.bincount(faces, ratings)
    kept = size[faces] > 1
    faces, raters, own = faces[kept], raters[kept], ratings[kept]
    others = (total[faces] - own) / (size[faces] - 1)
    shared = np.bincount(raters, minlength=count)
    x, y = (each - np.bincount(raters, each)[raters] / shared[raters] for each in (own, others))
    xx, yy, xy = (np.bincount(raters, each, count) for each in (x * x, y * y, x * y))
    return xy / np.sqrt(np.where((xx > 1e-12) & (yy > 1e-12), xx * yy, np.nan)), shared


def _rater_r(ratings: pd.DataFrame) -> float | None:
    # Ratings without a rater go under the number 0, and count only among the others.
    raters = pd.factorize(ratings.rater)[0] + 1
    r, shared = rater_rest_correlation(
        pd.factorize(ratings.photo)[0], raters, ratings.rating.to_numpy()
    )
    r = r[1:][(shared[1:] >= MIN_SHARED_FACES) & ~np.isnan(r[1:])]
    return float(np.median(r)) if len(r) else None


def agreement(ratings: pd.DataFrame) -> Agreement | None:
    """None unless most faces have several ratings."""
    by_face = ratings.groupby("photo").rating
    counts, means = by_face.size(), by_face.mean()
    if counts.median() < 2:
        return None
    faces, total = len(counts), len(ratings)
    between = (counts * (means - ratings.rating.mean()) ** 2).sum() / (faces - 1)
    within = ((ratings.rating - by_face.transform("mean")) ** 2).sum() / (total - faces)
    if between == 0:
        return None
    # The effective number of raters, for when it differs from face to face.
    k = (total - (counts**2).sum() / total) / (faces - 1)
    quantiles = stats.f.ppf([0.975, 0.025], faces - 1, total - faces)
    icc, low, high = (
        float((between / q - within) / (between / q + (k - 1) * within)) for q in (1, *quantiles)
    )
    return Agreement(icc, low, high, float(1 - within / between), _rater_r(ratings))
