"""How each attribute goes with the scores, for all attributes at once."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

Values = NDArray[np.float64]
Columns = dict[str, NDArray[Any]]
ALPHA = 0.05
# With fewer faces on one side there is no variance to estimate.
FEWEST_TO_TEST = 2


def holm(p: Values) -> Values:
    """Corrected for as many tests as were made. NaN stands for none."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full_like(p, np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def _t_test(name: str, estimate: Values, error: Values, freedom: Any) -> tuple[Columns, Values]:
    """The estimate with its interval, and the two-tailed p."""
    reach = stats.t.isf(ALPHA / 2, freedom) * error
    columns = {name: estimate, f"{name}_low": estimate - reach, f"{name}_high": estimate + reach}
    return columns, 2 * stats.t.sf(abs(estimate / error), freedom)


def _pearson(x: Values, y: Values) -> Columns:
    x, y, n = x - x.mean(axis=0), y - y.mean(), len(y)
    r = (y @ x / np.sqrt(np.einsum("ij,ij->j", x, x) * (y @ y))).clip(-1, 1)
    p = 2 * stats.t.sf(abs(r) * np.sqrt((n - 2) / (1 - r * r)), n - 2)
    reach = stats.norm.isf(ALPHA / 2) / np.sqrt(np.float64(n - 3))
    low, high = np.tanh(np.arctanh(r) - reach), np.tanh(np.arctanh(r) + reach)
    return {"r": r, "r_low": low, "r_high": high, "p": p, "p_holm": holm(p)}


def _welch(x: Values, y: Values) -> Columns:
    centred = y - y.mean()
    means, squared_errors, freedoms = [], [], []
    for side in (x, 1 - x):
        count = side.sum(axis=0)
        mean = centred @ side / count
        means.append(mean)
        squared_errors.append((centred**2 @ side / count - mean**2).clip(min=0) / (count - 1))
        freedoms.append(count - 1)
    variance = sum(squared_errors)
    freedom = variance**2 / sum(e**2 / f for e, f in zip(squared_errors, freedoms, strict=True))
    difference, p = _t_test("difference", means[0] - means[1], np.sqrt(variance), freedom)
    sides = {"mean_with": means[0] + y.mean(), "mean_without": means[1] + y.mean()}
    # The paper's tail is the one that the data point to, which halves p unfairly. So the
    # corrected value counts both tails.
    return sides | difference | {"welch_p": p / 2, "welch_p_holm": holm(p)}


def _adjusted(x: Values, y: Values, strata: NDArray[np.intp], usable: NDArray[np.bool_]) -> Columns:
    """Least squares with a mean for each stratum, and errors that allow unequal variances (HC3)."""
    sizes = np.bincount(strata)
    x = x - pd.DataFrame(x).groupby(strata).mean().to_numpy()[strata]
    y = y - (np.bincount(strata, y) / sizes)[strata]
    spread = np.where(usable, np.einsum("ij,ij->j", x, x), np.nan)
    slope = y @ x / spread
    leverage = 1 / sizes[strata, None] + x * x / spread
    # A face that is alone in its stratum has a leverage of 1, and tells nothing.
    pulls = np.where(x == 0, 0, x * (y[:, None] - x * slope) / (1 - leverage))
    error = np.sqrt(np.einsum("ij,ij->j", pulls, pulls)) / spread
    difference, p = _t_test("adjusted_difference", slope, error, len(y) - len(sizes) - 1)
    partial = {"adjusted_r": slope * np.sqrt(spread / (y @ y))}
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
    tested = np.minimum(counts["with"], counts["without"]) >= FEWEST_TO_TEST
    tested &= ~(is_gender & one_gender) & (np.ptp(y) > 0)
    x = present.to_numpy()[:, tested].astype(float)
    usable = (contrasted >= FEWEST_TO_TEST) & ~is_gender
    with np.errstate(divide="ignore", invalid="ignore"):
        found = _pearson(x, y) | _welch(x, y) | _adjusted(x, y, codes, usable[tested])
    table = pd.DataFrame(counts | {"contrasted": contrasted}, index=present.columns)
    return table.join(pd.DataFrame(found, index=present.columns[tested]))
