"""Prints a run's progress, errors and results."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from fagans_fast.batch.outcome import Outcome, Result, describe
from fagans_fast.errors import one_line


def _stderr_lines(outcome: Outcome) -> list[str]:
    if outcome.status == Result.FAILED:
        return [one_line(f"fagans: {outcome.input}: {outcome.error}")]
    return [one_line(f"fagans: note: {outcome.input}: {note}") for note in outcome.notes]


def _json_line(outcome: Outcome) -> str:
    return json.dumps({key: value for key, value in asdict(outcome).items() if key != "thumbnail"})


def print_outcomes(
    outcomes: Iterable[Outcome], total: int, *, single_file: bool, as_json: bool
) -> Iterator[Outcome]:
    """Prints and yields each outcome, with a progress bar for several files on a terminal."""
    write_line: Callable[..., None] = print
    stdout = sys.stdout  # While Ray runs, sys.stdout is redirected to stderr.
    if not single_file and sys.stderr.isatty():
        from tqdm import tqdm

        outcomes, write_line = tqdm(outcomes, total=total, unit="file", leave=False), tqdm.write
    for outcome in outcomes:
        for line in _stderr_lines(outcome):
            write_line(line, file=sys.stderr)
        if as_json:
            write_line(_json_line(outcome), file=stdout)
            stdout.flush()
        elif single_file and outcome.output:
            print(
                *describe(outcome.faces), one_line(f"wrote {outcome.output}"), sep="\n", file=stdout
            )
        yield outcome


def earlier_outputs_note(count: int) -> str:
    files = "1 file that is" if count == 1 else f"{count} files that are"
    return f"fagans: note: skipped {files} our own output; --again processes those too"


def totals(counts: Counter[Result]) -> str:
    return ", ".join(f"{counts[result]} {result}" for result in Result if counts[result])
