"""The HTML report: one page that holds its own pictures."""

import base64
import html
from collections.abc import Iterable, Iterator
from itertools import chain

from fagans_fast.batch.outcome import Outcome, Result, describe
from fagans_fast.batch.records import digest, pieces
from fagans_fast.batch.storage import Location
from fagans_fast.errors import one_line, saying

MAX_PICTURES = 5000
"""More would make a page that no browser opens."""
HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Contact sheet</title>
<style>
body { margin: 24px; background: #2b2b2b; color: #ddd; font: 14px/1.4 system-ui, sans-serif }
main { display: grid; gap: 20px; grid-template-columns: repeat(auto-fill, minmax(340px, 1fr)) }
figure { margin: 0; overflow-wrap: anywhere }
img { display: block; width: 100%; margin-bottom: 4px }
b { color: #fff }
.failed { order: -1; padding: 12px; border: 1px solid #f87; color: #f87 }
</style>
<h1>Contact sheet</h1>
"""
END = b"</main></html>\n"


def _seal(parts: Iterable[bytes]) -> bytes:
    return f"<!-- {digest(parts)} -->\n".encode()


def is_replaceable(place: Location) -> bool:
    """Whether there is no file, or a report that nobody has changed. The first had no seal."""
    if not ((status := place.status()) and status.size):
        return True
    with saying(f"cannot write {place}"):
        body, end, seal = place.read().rpartition(END)
    return body.startswith(HEAD.encode()) and seal in (b"", _seal([body, end]))


def _text(text: str) -> str:
    return html.escape(one_line(text))


class ContactSheet:
    """Its cards wait in a temporary file, so that memory does not grow with them."""

    def __init__(self) -> None:
        import tempfile

        self._cards = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, outcome: Outcome) -> None:
        if outcome.status in (Result.IGNORED, Result.EARLIER_OUTPUT):
            return
        lines = [outcome.error] if outcome.error else [*describe(outcome.faces), *outcome.notes]
        picture = ""
        if outcome.thumbnail:
            source = f"data:image/jpeg;base64,{base64.b64encode(outcome.thumbnail).decode()}"
            picture = f'<img alt="Before and after" loading="lazy" src="{source}">'
        caption = "<br>".join([f"<b>{_text(outcome.input)}</b>", *map(_text, lines)])
        kind = ' class="failed"' * (outcome.status == Result.FAILED)
        self._cards.write(
            f"<figure{kind}>{picture}<figcaption>{caption}</figcaption></figure>\n".encode()
        )

    def write(self, place: Location, totals: str, mode: int) -> None:
        def parts() -> Iterator[bytes]:
            yield f"{HEAD}<p>{_text(totals)}. Before is on the left.</p>\n<main>\n".encode()
            yield from pieces(self._cards)
            yield END

        with self._cards:
            place.write(chain(parts(), [_seal(parts())]), mode)
