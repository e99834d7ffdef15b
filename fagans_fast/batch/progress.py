"""The progress bar of a video. Photos are too quick to need their own."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Event

from fagans_fast.errors import FagansError, one_line

Advance = Callable[[float, float | None], None]
"""Takes the seconds of video that are done, and the total length if it is known."""
Progress = Callable[[str], AbstractContextManager[Advance]]

BAR = "{l_bar}{bar}| {n:.0f} of {total:.0f} s, {remaining} left"
WITHOUT_LENGTH = "{desc}: {n:.0f} s"


def no_progress(name: str) -> AbstractContextManager[Advance]:
    return nullcontext(lambda seconds, length: None)


@contextmanager
def progress_bar(name: str, stopping: Event) -> Iterator[Advance]:
    """Shows a bar on a terminal. The callback raises once `stopping` is set."""
    from tqdm import tqdm

    def advance(seconds: float, length: float | None) -> None:
        if stopping.is_set():
            raise FagansError("the run was interrupted")
        if not bar.disable:
            if length:
                bar.total, bar.bar_format = max(length, seconds), BAR
            bar.update(seconds - bar.n)

    hidden = not sys.stderr.isatty()
    with tqdm(desc=one_line(name), bar_format=WITHOUT_LENGTH, leave=False, disable=hidden) as bar:
        yield advance
