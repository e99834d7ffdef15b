"""Prints the measurements of one set of faces as tables."""

import numpy as np
import pandas as pd
from scipy import stats

from python_training.evaluation.measures import SIZES

LIFT = "gain"
"""The rating lift's key in `faces.json`."""
HEADINGS = {LIFT: "rating lift"}
DECIMALS = {LIFT: 1, "identity": 3, "cosine %": 1, "tone": 2, "texture %": 0, "ms": 1}
QUARTERS = ("darkest", "darker", "lighter", "lightest")
# The mean of a smaller group is mostly noise.
MIN_GROUP_SIZE = 3


def _interval(values: pd.Series, decimals: int) -> str:
    """The mean, and half the width of its 95% confidence interval."""
    if len(values) < 2:
        return f"{values.mean():.{decimals}f}"
    half = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():.{decimals}f} +-{half:.{decimals}f}"


def _summary(rows: pd.DataFrame) -> dict[str, object]:
    means = {
        HEADINGS.get(name, name): _interval(rows[name], decimals)
        for name, decimals in DECIMALS.items()
    }
    worst = {f"worst {name}": f"{rows[name].max():.2f}" for name in ("identity", "tone")}
    return {"faces": len(rows), **means, **worst}


def _groups(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    quarter = np.ceil(4 * rows["lightness"].rank(method="first", pct=True)).astype(int) - 1
    by_gender = {str(name): part for name, part in rows.groupby("gender") if name}
    return by_gender | {f"{QUARTERS[index]} skin": part for index, part in rows.groupby(quarter)}


def _size_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    known = rows.reindex(columns=["method", "ethnicity", *SIZES]).dropna().query("ethnicity != ''")
    groups = known.groupby(["method", "ethnicity"], sort=False)
    means = groups.mean()[groups.size() >= MIN_GROUP_SIZE].groupby("method", sort=False)
    return (means.max() - means.min()).round(2)


def report(name: str, rows: pd.DataFrame) -> str:
    methods = dict(list(rows.groupby("method", sort=False)))
    by_group = {
        (method, group): {
            "share of raw lift": f"{part['raw'].mean() / (whole['raw'].mean() or np.nan):.0%}",
            **_summary(part),
        }
        for method, whole in methods.items()
        for group, part in _groups(whole).items()
    }
    tables = {
        f"{name}: means with 95% confidence intervals": pd.DataFrame(
            {m: _summary(whole) for m, whole in methods.items()}
        ).T,
        f"{name}: by gender and quarter of skin tone": pd.DataFrame(by_group).T,
        f"{name}: widest gap between ethnic groups in the change of size, in points": _size_gaps(
            rows
        ),
    }
    return "\n".join(
        f"{title}\n{table.to_string()}\n" for title, table in tables.items() if len(table)
    )
