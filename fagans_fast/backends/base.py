"""What the pipeline needs of a device. No decision about a face is made in a backend."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from fagans_fast.faces.requests import SearchRunner
from fagans_fast.image.batches import Item
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.io.sources import FileSettings, Source
from fagans_fast.render.renderer import RenderJob
from fagans_fast.retouch.appearance import AppearanceRunner


class Inputs(NamedTuple):
    sources: Sequence[Source[AnyPhoto]]
    """One for each photo. An item that is a batch on the GPU holds several."""
    results: Sequence[Callable[[], Any]]
    """One for each item: what to return for it, after rendering."""


class Session(SearchRunner, AppearanceRunner, Protocol):
    """The work of one call, on one thread."""

    def open(self, items: Sequence[Item], settings: FileSettings, *, writes: bool) -> Inputs: ...

    def render(self, jobs: Sequence[RenderJob]) -> None: ...


class Backend(Protocol):
    """Thread-safe."""

    device: str
    """Its name in the option `device`."""
    report: str
    """That name, and why it is not the GPU."""
    batch_size: int
    """How many photos a session takes at a time."""

    def session(self, threads: int) -> AbstractContextManager[Session]: ...
