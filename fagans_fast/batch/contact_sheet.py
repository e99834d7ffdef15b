"""The HTML report of `--report`: one self-contained page of before-and-after thumbnails."""

import base64
import html
from collections.abc import Iterable, Iterator
from itertools import chain

from fagans_fast.batch.outcome import Outcome, Result, describe
from fagans_fast.batch.storage import Location
from fagans_fast.errors import one_line, saying
from fagans_fast.io.digests import digest, read_blocks

MAX_THUMBNAILS = 5000
"""With more, browsers cannot open the page."""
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


def _checksum_comment(parts: Iterable[bytes]) -> bytes:
    return f"<!-- {digest(parts)} -->\n".encode()


def is_replaceable(location: Location) -> bool:
    """Whether there is no file, or an unchanged report. The oldest reports have no checksum."""
    if not ((status := location.status()) and status.size):
        return True
    with saying(f"cannot write {location}"):
        body, end, checksum = location.read().rpartition(END)
    return body.startswith(HEAD.encode()) and checksum in (b"", _checksum_comment([body, end]))


def _escape(text: str) -> str:
    return html.escape(one_line(text))


class ContactSheet:
    """Collects its figures in a temporary file, so that memory use stays constant."""

    def __init__(self) -> None:
        import tempfile

        self._figures = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, outcome: Outcome) -> None:
        if outcome.status in (Result.IGNORED, Result.EARLIER_OUTPUT):
            return
        lines = [outcome.error] if outcome.error else [*describe(outcome.faces), *outcome.notes]
        image = ""
        if outcome.thumbnail:
            source = f"data:image/jpeg;base64,{base64.b64encode(outcome.thumbnail).decode()}"
            image = f'<img alt="Before and after" loading="lazy" src="{source}">'
        caption = "<br>".join([f"<b>{_escape(outcome.input)}</b>", *map(_escape, lines)])
        css_class = ' class="failed"' * (outcome.status == Result.FAILED)
        self._figures.write(
            f"<figure{css_class}>{image}<figcaption>{caption}</figcaption></figure>\n".encode()
        )

    def write(self, location: Location, totals: str, mode: int) -> None:
        def parts() -> Iterator[bytes]:
            yield f"{HEAD}<p>{_escape(totals)}. Before is on the left.</p>\n<main>\n".encode()
            yield from read_blocks(self._figures)
            yield END

        with self._figures:
            location.write(chain(parts(), [_checksum_comment(parts())]), mode)
