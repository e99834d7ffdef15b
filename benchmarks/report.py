"""The targets, and the tables that compare measurements with them and with the paper."""

from collections import defaultdict
from statistics import median
from typing import Any

Times = dict[tuple[str, str], float]

# Work, our contender, the baseline, and how many times faster we must be.
TARGETS = [
    ("224 px", "fast", "reference.py", 2),
    ("1080p", "fast", "reference.py", 3),
    ("12 MP", "fast", "reference.py", 4),
    ("224 px", "best", "reference.py", 2),
    ("1080p", "best", "reference.py", 2),
    ("12 MP", "best", "reference.py", 2),
    ("renderer, 224 px", "ours", "reference.py", 4),
    ("renderer, 1080p", "ours", "reference.py", 4),
    ("renderer, 12 MP", "ours", "reference.py", 4),
    # QR is what Ceres recommends for small dense problems. Cholesky is the fastest it has for this.
    ("landmark fit", "ours", "pyceres, QR", 8),
    ("landmark fit", "ours", "pyceres, Cholesky", None),
    ("code to image", "ours", "paper's way", 50),
]
MAX_EXTRA_MEGABYTES = 150
MAX_COST_OF_TEN_FACES = 10

GEOMETRY = ["image to code", "code to code", "code to image"]
# FA-GANs' own milliseconds for a 224 px face, on an i7-7700K with a GTX 1080 Ti.
PAPER = [
    ("IV", "image to code", 77.9, GEOMETRY[:1]),
    ("IV", "code to code", 3.9, GEOMETRY[1:2]),
    ("IV", "code to image", 2303.9, GEOMETRY[2:]),
    ("IV", "geometry branch", 2385.7, GEOMETRY),
    ("V", "appearance branch", 59.9, ["appearance"]),
]
PAPER_TOTALS = [("geometry + appearance", 2445.6, "two-step"), ("FA-GANs, one pass", 55.2, "best")]


def milliseconds(results: dict[str, Any]) -> Times:
    """The median of all rounds of each contender, from pytest-benchmark's JSON."""
    rounds = defaultdict(list)
    for result in results["benchmarks"]:
        rounds[result["extra_info"]["work"], result["extra_info"]["contender"]] += result["stats"][
            "data"
        ]
    return {key: 1e3 * median(seconds) for key, seconds in rounds.items()}


def print_table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)


def print_paper_table(times: Times) -> None:
    def total(works: list[str], contender: str) -> str:
        found = [times[work, contender] for work in works if (work, contender) in times]
        return f"{sum(found):.2f}" if len(found) == len(works) else ""

    rows = [
        [table, stage, str(ms), total(works, "paper's way"), total(works, "ours")]
        for table, stage, ms, works in PAPER
    ]
    rows += [
        ["VI", stage, str(ms), "", total(["224 px"], ours)] for stage, ms, ours in PAPER_TOTALS
    ]
    print_table(["Table", "Stage", "Paper, ms", "Its way here, ms", "Ours, ms"], rows)


def print_targets(times: Times, memory: dict[str, float]) -> bool:
    """Returns whether all are met."""
    speed, limits = [], []
    for work, ours, baseline, target in TARGETS:
        ratio = times[work, baseline] / times[work, ours]
        name = work if ours == "ours" else f"{work}, {ours}"
        theirs = f"{baseline}: {times[work, baseline]:.2f}"
        judged = [f"{target}x", verdict(ratio >= target)] if target else ["", ""]
        speed.append([name, theirs, f"{times[work, ours]:.2f}", f"{ratio:.1f}x", *judged])
    print_table(["Work", "Baseline, ms", "Ours, ms", "Faster", "Target", "Met"], speed)

    one, ten = times["faces", "1"], times["faces", "10"]
    measured = f"{ten / one:.1f}x ({ten:.1f} ms, {one:.1f} ms)"
    limits.append(
        [
            "ten faces against one",
            measured,
            f"{MAX_COST_OF_TEN_FACES}x",
            verdict(ten / one < MAX_COST_OF_TEN_FACES),
        ]
    )
    for name, extra in memory.items():
        limits.append(
            [
                f"extra memory, {name}",
                f"{extra:.0f} MB",
                f"{MAX_EXTRA_MEGABYTES} MB",
                verdict(extra <= MAX_EXTRA_MEGABYTES),
            ]
        )
    print_table(["Cost", "Measured", "Limit", "Met"], limits)
    return all(row[-1] != verdict(False) for row in speed + limits)


def verdict(met: bool) -> str:
    return "yes" if met else "NO"
