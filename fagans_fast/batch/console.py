"""What the terminal shows of a run."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from fagans_fast.batch.outcome import Outcome, Result, describe
from fagans_fast.errors import one_line


def _problems(outcome: Outcome) -> list[str]:
    if outcome.status == Result.FAILED:
        return [one_line(f"fagans: {outcome.input}: {outcome.error}")]
    return [one_line(f"fagans: note: {outcome.input}: {note}") for note in outcome.notes]


def _json(outcome: Outcome) -> str:
    return json.dumps({key: value for key, value in asdict(outcome).items() if key != "thumbnail"})


def tell(
    outcomes: Iterable[Outcome], total: int, *, alone: bool, as_json: bool
) -> Iterator[Outcome]:
    """Passes the outcomes on, under a progress bar if there are many and there is a terminal."""
    say: Callable[..., None] = print
    stdout = sys.stdout  # While Ray runs, the name stands for standard error.
    if not alone and sys.stderr.isatty():
        from tqdm import tqdm

        outcomes, say = tqdm(outcomes, total=total, unit="file", leave=False), tqdm.write
    for outcome in outcomes:
        for line in _problems(outcome):
            say(line, file=sys.stderr)
        if as_json:
            say(_json(outcome), file=stdout)
            stdout.flush()
        elif alone and outcome.output:
            print(
                *describe(outcome.faces), one_line(f"wrote {outcome.output}"), sep="\n", file=stdout
            )
        yield outcome


def passed_over(count: int) -> str:
    files = "1 file that is" if count == 1 else f"{count} files that are"
    return f"fagans: note: passed over {files} our own output; --again takes those too"


def totals(counts: Counter[Result]) -> str:
    return ", ".join(f"{counts[result]} {result}" for result in Result if counts[result])
