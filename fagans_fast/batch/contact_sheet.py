"""The HTML report: one page that holds its own pictures."""

import base64
import html
from collections.abc import Iterator

from fagans_fast.batch.outcome import Outcome, Result, describe
from fagans_fast.batch.places import Place
from fagans_fast.errors import one_line

MOST_PICTURES = 5000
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


def _text(text: str) -> str:
    return html.escape(one_line(text))


class ContactSheet:
    """Its cards wait in a temporary file, so that memory does not grow with them."""

    def __init__(self) -> None:
        import tempfile

        self._cards = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, outcome: Outcome) -> None:
        if outcome.status == Result.IGNORED:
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

    def write(self, place: Place, totals: str, mode: int) -> None:
        def parts() -> Iterator[bytes]:
            yield f"{HEAD}<p>{_text(totals)}. Before is on the left.</p>\n<main>\n".encode()
            yield from self._cards
            yield b"</main></html>\n"

        with self._cards:
            self._cards.seek(0)
            place.write(parts(), mode)
