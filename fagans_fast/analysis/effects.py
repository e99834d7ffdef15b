"""Tests the association of each attribute with the scores, vectorised over the attributes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

Values = NDArray[np.float64]
Columns = dict[str, NDArray[Any]]
ALPHA = 0.05
# With fewer faces that have or lack an attribute, there is no variance to estimate.
MIN_GROUP_SIZE = 2


def holm(p: Values) -> Values:
    """Holm's correction. NaN stands for a test that was not made, and is not counted.

    statsmodels' `multipletests` gives the same values, but runs the garbage collector in each
    call, which takes longer than all of a subgroup's statistics.
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full_like(p, np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def _t_test(name: str, estimate: Values, error: Values, dof: Any) -> tuple[Columns, Values]:
    """The estimate with its interval, and the two-tailed p."""
    half_width = stats.t.isf(ALPHA / 2, dof) * error
    columns = {
        name: estimate,
        f"{name}_low": estimate - half_width,
        f"{name}_high": estimate + half_width,
    }
    return columns, 2 * stats.t.sf(abs(estimate / error), dof)


def _pearson(x: Values, y: Values) -> Columns:
    x, y, n = x - x.mean(axis=0), y - y.mean(), len(y)
    r = (y @ x / np.sqrt(np.einsum("ij,ij->j", x, x) * (y @ y))).clip(-1, 1)
    p = 2 * stats.t.sf(abs(r) * np.sqrt((n - 2) / (1 - r * r)), n - 2)
    half_width = stats.norm.isf(ALPHA / 2) / np.sqrt(np.float64(n - 3))
    low, high = np.tanh(np.arctanh(r) - half_width), np.tanh(np.arctanh(r) + half_width)
    return {"r": r, "r_low": low, "r_high": high, "p": p, "p_holm": holm(p)}


def _welch(x: Values, y: Values) -> Columns:
    centred = y - y.mean()
    means, squared_errors, dofs = [], [], []
    for side in (x, 1 - x):
        count = side.sum(axis=0)
        mean = centred @ side / count
        means.append(mean)
        squared_errors.append((centred**2 @ side / count - mean**2).clip(min=0) / (count - 1))
        dofs.append(count - 1)
    variance = sum(squared_errors)
    dof = variance**2 / sum(e**2 / f for e, f in zip(squared_errors, dofs, strict=True))
    difference, p = _t_test("difference", means[0] - means[1], np.sqrt(variance), dof)
    sides = {"mean_with": means[0] + y.mean(), "mean_without": means[1] + y.mean()}
    # The paper picks the tail after seeing the data, which halves p. So the corrected value is two-
    # tailed.
    return sides | difference | {"welch_p": p / 2, "welch_p_holm": holm(p)}


def _stratified_regression(
    x: Values, y: Values, strata: NDArray[np.intp], usable: NDArray[np.bool_]
) -> Columns:
    """Least squares with a mean for each stratum, and errors that allow unequal variances (HC3)."""
    sizes = np.bincount(strata)
    x = x - pd.DataFrame(x).groupby(strata).mean().to_numpy()[strata]
    y = y - (np.bincount(strata, y) / sizes)[strata]
    sum_of_squares = np.where(usable, np.einsum("ij,ij->j", x, x), np.nan)
    slope = y @ x / sum_of_squares
    leverage = 1 / sizes[strata, None] + x * x / sum_of_squares
    # A face that is alone in its stratum has a leverage of 1, and carries no information.
    influence = np.where(x == 0, 0, x * (y[:, None] - x * slope) / (1 - leverage))
    error = np.sqrt(np.einsum("ij,ij->j", influence, influence)) / sum_of_squares
    difference, p = _t_test("adjusted_difference", slope, error, len(y) - len(sizes) - 1)
    partial = {"adjusted_r": slope * np.sqrt(sum_of_squares / (y @ y))}
    return partial | difference | {"adjusted_p": p, "adjusted_p_holm": holm(p)}


def effects(
    present: pd.DataFrame, scores: pd.Series, strata: pd.Series, *, gender: str, one_gender: bool
) -> pd.DataFrame:
    """A row for each column of `present`. What cannot be estimated is NaN.

    `gender` names the attribute that the strata already stand for.
    """
    y, codes = scores.to_numpy(float), pd.factorize(strata)[0]
    has = present.groupby(codes).sum().to_numpy()
    lacks = np.bincount(codes)[:, None] - has
    counts = {"faces": len(y), "with": has.sum(axis=0), "without": lacks.sum(axis=0)}
    contrasted = np.minimum(has, lacks).sum(axis=0)
    is_gender = present.columns == gender
    tested = np.minimum(counts["with"], counts["without"]) >= MIN_GROUP_SIZE
    tested &= ~(is_gender & one_gender) & (np.ptp(y) > 0)
    x = present.to_numpy()[:, tested].astype(float)
    usable = (contrasted >= MIN_GROUP_SIZE) & ~is_gender
    with np.errstate(divide="ignore", invalid="ignore"):
        found = _pearson(x, y) | _welch(x, y) | _stratified_regression(x, y, codes, usable[tested])
    table = pd.DataFrame(counts | {"contrasted": contrasted}, index=present.columns)
    return table.join(pd.DataFrame(found, index=present.columns[tested]))
