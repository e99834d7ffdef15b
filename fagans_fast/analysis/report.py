"""Renders report.html. The plots are HTML and CSS, so their text can be searched and read aloud."""

import math
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from fagans_fast.analysis import correlations as rules
from fagans_fast.analysis.result import MERGED, Findings
from fagans_fast.errors import one_line

MAX_NAMES = 2000


@dataclass(frozen=True)
class Plot:
    """A table of one subgroup's attributes, with an interval drawn in each row."""

    data_set: str
    group: str
    faces: int
    rows: list[Any]
    too_rare: list[str]
    limit: float
    """The axis runs from `-limit` to `limit`."""

    def position(self, value: float) -> float:
        """The value's position along the axis, in per cent."""
        return round(50 + 50 * float(np.clip(value / self.limit, -1, 1)), 1)


def _plot(table: pd.DataFrame) -> Plot:
    first = table.iloc[0]
    rare = table["flags"].str.contains(rules.RARE) | table.r.isna()
    shown = table[~rare].sort_values("r", ascending=False)
    ends = shown[["difference_low", "difference_high", "adjusted_difference"]].abs().max().max()
    step = 10.0 ** math.floor(math.log10(ends)) / 2 if ends > 0 else math.nan
    limit = math.ceil(ends / step) * step if ends > 0 else 1
    group = "all faces" if first.by == rules.ALL else f"{first.by}: {first.group}"
    too_rare = table[rare & (table.attribute != rules.MALE)]
    rows = shown.to_dict("records")
    return Plot(first.data_set, group, first.faces, rows, list(too_rare.attribute), limit)


def _histogram(scores: pd.Series) -> dict[str, Any]:
    counts, edges = np.histogram(scores, min(24, scores.nunique(), max(5, len(scores) // 5)))
    return {"heights": (100 * counts / counts.max()).round(1), "low": edges[0], "high": edges[-1]}


def headline(analysis: Findings) -> dict[str, list[str]]:
    """The attributes that still matter with gender held fixed, the strongest first."""
    rows = analysis.overall.sort_values("adjusted_r", key=abs, ascending=False)
    lost = (rows.finding != "") & (rows.adjusted_finding == "") & (rows.index != rules.MALE)
    chosen = {
        "Rated better": rows.adjusted_finding == "preferred",
        "Rated worse": rows.adjusted_finding == "disfavoured",
        "Not clear once gender is held fixed": lost,
    }
    found = {
        title: [
            display_name(name) + "*" * (rules.POOR in flags)
            for name, flags in rows["flags"][which].items()
        ]
        for title, which in chosen.items()
        if which.any()
    }
    if male := rows.finding[rules.MALE]:
        way = "better" if male == "preferred" else "worse"
        found["Gender itself"] = [f"faces that look male were rated {way}"]
    return found


def display_name(attribute: str) -> str:
    return attribute.replace("_o_C", " o'C").replace("_", " ")


def signed(value: float, digits: int = 2) -> str:
    return "" if math.isnan(value) else f"{value:+.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _format_p(value: float) -> str:
    return "" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def render_page(analysis: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fagans_fast.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "signed": signed,
        "p": _format_p,
        "display_name": display_name,
        "plain": one_line,
        "count": "{:,}".format,
    }
    subgroups = analysis.correlations.groupby(["data_set", "by", "group"], sort=False)
    plots = [_plot(table) for _, table in subgroups]
    return environment.get_template("report.html").render(
        analysis=analysis,
        headline=headline(analysis),
        plots=plots,
        merged=MERGED,
        lookups=[{row["attribute"]: row for row in plot.rows} for plot in plots],
        histograms={name: _histogram(s) for name, s in analysis.faces.groupby("data_set").score},
        left_out=analysis.left_out.groupby(["data_set", "reason"]).name,
        max_names=MAX_NAMES,
        rules=rules,
    )
