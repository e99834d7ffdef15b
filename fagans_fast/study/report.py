"""Formats a study's findings as text, CSV tables and a plot."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.tables import write_csv
from fagans_fast.study.statistics import FEW_CLUSTERS, Comparison, Estimate, Findings
from fagans_fast.study.store import Answer

NO_ESTIMATE = "no estimate: answers are missing, or all one way"
PLOT_COLOUR = "#1f5f8b"
ANSWERS, COMPARISONS, PLOT = "answers.csv", "comparisons.csv", "preferences.png"
# Bytes by which each file is recognised as an earlier report's.
MARKS = {ANSWERS: b"rater,number,face,", COMPARISONS: b"first,second,shown,", PLOT: b"Matplotlib"}


def write_answers(path: Path, answers: Sequence[Answer]) -> None:
    write_csv(path, Answer._fields, answers)


def write_comparisons(path: Path, findings: Findings) -> None:
    blank = [None] * len(Estimate._fields)
    rows = findings.against_original + findings.planned
    write_csv(
        path,
        [*Comparison._fields[:4], *Estimate._fields, "p_holm"],
        ([*row[:4], *(row.estimate or blank), row.p_holm] for row in rows),
    )


def _by_preference(findings: Findings) -> list[Comparison]:
    return sorted(
        findings.against_original, key=lambda row: -row.estimate.preference if row.estimate else 1
    )


def _format_interval(estimate: Estimate) -> str:
    return f"{estimate.preference:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def _format_counts(findings: Findings) -> str:
    return f"{findings.answers:,} answers from {findings.raters} raters on {findings.faces} faces"


def summary(findings: Findings) -> list[str]:
    rows = _by_preference(findings) + findings.planned
    labels = [f"{row.first} over {row.second}" for row in rows]
    width = max(map(len, labels))
    if findings.left_side is None:
        counts = (f"chosen {row.chosen:,} of {row.shown:,} times" for row in rows)
        lines = [f"  {label:{width}}  {text}" for label, text in zip(labels, counts, strict=True)]
        return [f"{_format_counts(findings)}. Counts, with no estimate:", *lines]
    lines = [
        f"{_format_counts(findings)}. These raters preferred (95% interval; p corrected by Holm):"
    ]
    for label, row in zip(labels, rows, strict=True):
        result = f"{NO_ESTIMATE} ({row.chosen} of {row.shown})"
        if row.estimate:
            result = f"{_format_interval(row.estimate)}  p = {row.p_holm:.2g}"
        lines.append(f"  {label:{width}}  {result}")
    lines.append(
        f"Between equals, they chose the left side in {_format_interval(findings.left_side)}."
    )
    if min(findings.raters, findings.faces) < FEW_CLUSTERS:
        lines.append(f"With fewer than {FEW_CLUSTERS} raters or faces, the intervals are rough.")
    return lines


def plot(findings: Findings, question: str) -> bytes:
    """A PNG file."""
    rows = _by_preference(findings)
    figure = Figure(figsize=(7.5, 1.7 + 0.45 * len(rows)), dpi=150, layout="constrained")
    axes = figure.subplots()
    for y, row in enumerate(rows):
        if found := row.estimate:
            axes.plot([found.low, found.high], [y, y], color=PLOT_COLOUR, linewidth=2)
            axes.plot(found.preference, y, "o", color=PLOT_COLOUR)
            axes.text(found.preference, y - 0.2, f"{found.preference:.0%}", ha="center")
        else:
            axes.text(0.02, y, f"{row.chosen} of {row.shown}; {NO_ESTIMATE}", va="center")
    axes.axvline(0.5, color="grey", linestyle="--", linewidth=1, zorder=0)
    axes.set_yticks(range(len(rows)), [row.first for row in rows], parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.7))
    axes.set_xlabel(f"Preferred to the original, with 95% intervals\n{_format_counts(findings)}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    # Matplotlib reads what lies between dollar signs as a formula.
    figure.suptitle(question.replace("$", r"\$"), wrap=True)
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def write_all(folder: Path, answers: Sequence[Answer], findings: Findings, question: str) -> None:
    write_answers(folder / ANSWERS, answers)
    write_comparisons(folder / COMPARISONS, findings)
    if findings.left_side:
        write_atomically(folder / PLOT, plot(findings, question))
