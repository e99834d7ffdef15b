"""A study of the paper's size, answered by simulated raters.

python -m benchmarks.study [serving] [statistics]
"""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from benchmarks.report import print_table, verdict
from fagans_fast.study.statistics import ALPHA, analyze
from tests.support.raters import (
    FACES,
    RATERS_PER_PAIR,
    WORTH,
    Crowd,
    design,
    new_study,
    true_preference,
)
from tests.support.samples import FAGANS
from tests.support.serving import command

RATERS, TOGETHER, STUDIES = 200, 40, 500
# The nominal 95% and 5%, give or take two standard errors of so many studies.
COVERAGE = (0.93, 0.97)
MAX_FALSE_ALARMS = 0.07


def take_part(link: str, crowd: Crowd, number: int) -> list[float]:
    """Without a pause. Gives the seconds from each answer to the next picture."""
    rater, waits = f"sim{number}", []
    with closing(http.client.HTTPConnection(urlsplit(link).netloc)) as connection:

        def ask(method: str, path: str, **body: object) -> str:
            data = json.dumps({"rater": rater, **body}) if method == "POST" else None
            connection.request(method, path, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return response.read().decode()

        start, progress = time.perf_counter(), ask("POST", "/next")
        while trial := json.loads(progress)["number"]:
            picture = ask("GET", f"/pair?rater={rater}&number={trial}")
            waits.append(time.perf_counter() - start)
            start, choice = time.perf_counter(), crowd.choose(rater, *picture.split("|"))
            progress = ask("POST", "/answer", number=trial, choice=choice, milliseconds=0)
    return waits


def serving() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        study = new_study(Path(scratch), design(), FACES)
        with command("study", "serve", scratch, FAGANS_TOKEN="") as (_, link):
            start = time.perf_counter()
            with ThreadPoolExecutor(TOGETHER) as pool:
                waits = np.hstack([*pool.map(partial(take_part, link, Crowd(0)), range(RATERS))])
            served = time.perf_counter()
        answers, begun = study.answers(), time.perf_counter()
        subprocess.run([FAGANS, "study", "analyze", scratch], check=True, capture_output=True)
        analysed = time.perf_counter() - begun
    counts = Counter((one.face, frozenset((one.left, one.right))) for one in answers)
    exact = list(counts.values()) == [RATERS_PER_PAIR] * len(study.pairs)
    rows = [
        ["answers stored", f"{len(answers):,}", f"{RATERS_PER_PAIR} a pair", verdict(exact)],
        ["answers a second", f"{len(answers) / (served - start):.0f}", "", ""],
        ["answer to next pair, 95%", f"{1e3 * np.percentile(waits, 95):.0f} ms", "", ""],
        ["fagans study analyze", f"{analysed:.1f} s", "", ""],
    ]
    print_table([f"{TOGETHER} simulated raters at once", "Measured", "Target", "Met"], rows)
    return exact


def statistics() -> bool:
    covered, plain, alarms, found = [], [], [], []
    for seed in range(STUDIES):
        findings = analyze(design(), Crowd(seed).answers())
        for row in findings.against_original:
            truth = true_preference(row.first)
            covered.append(row.estimate.low < truth < row.estimate.high)
            margin = 1.96 * np.sqrt(truth * (1 - truth) / row.shown)
            plain.append(abs(row.chosen / row.shown - truth) < margin)
        verdicts = [
            (WORTH[row.first] != WORTH.get(row.second, 0), row.p_holm < ALPHA)
            for row in findings.against_original + findings.planned
        ]
        alarms.append((False, True) in verdicts)
        found += [significant for real, significant in verdicts if real]
    coverage, false = np.mean(covered), np.mean(alarms)
    met = [COVERAGE[0] <= coverage <= COVERAGE[1], false <= MAX_FALSE_ALARMS]
    rows = [
        ["95% intervals that hold the truth", f"{coverage:.1%}", "93% to 97%", verdict(met[0])],
        ["the same, without clustering", f"{np.mean(plain):.1%}", "", ""],
        ["studies with any false finding", f"{false:.1%}", "7% at most", verdict(met[1])],
        ["real differences found", f"{np.mean(found):.1%}", "", ""],
    ]
    print_table([f"{STUDIES} simulated studies", "Measured", "Target", "Met"], rows)
    return all(met)


PARTS = {part.__name__: part for part in (serving, statistics)}


def print_targets(parts: Sequence[str] = tuple(PARTS)) -> bool:
    """Returns whether all are met."""
    met = [PARTS[name]() for name in parts]
    return all(met)


if __name__ == "__main__":
    sys.exit(not print_targets(sys.argv[1:] or tuple(PARTS)))
