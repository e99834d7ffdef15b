"""What a search may ask of the face networks.

A search is a generator: it yields an `Ask` and is sent the answers. So the same search serves the
CPU, which answers at once, and the GPU, which answers the searches of many photos as one batch.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from fagans_fast.faces.detector import Detector
from fagans_fast.faces.square import Square

Found = TypeVar("Found")


class Scan(NamedTuple):
    """Is answered with the detections, best first."""

    detector: Detector
    view: Square
    trace_best: bool = False
    """The best one is likely to be traced next, which the GPU can do without coming back."""


class Trace(NamedTuple):
    """Is answered with the landmarks."""

    face: Square


class Ask(NamedTuple):
    now: Sequence[Scan | Trace]
    later: Sequence[Scan] = ()
    """Will be asked for, all together, so a spare core may start on them."""
    perhaps: Sequence[Trace] = ()
    """Worth answering ahead only where a larger batch costs next to nothing."""

    @property
    def all(self) -> list[Scan | Trace]:
        return [*self.now, *self.later, *self.perhaps]


Looking = Generator[Ask, Sequence[Any], Found]
