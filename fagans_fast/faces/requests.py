"""What a search may ask of the face networks.

A search is a generator: it yields an `Requests` and is sent the answers. So the same search serves the
CPU, which answers at once, and the GPU, which answers the searches of many photos as one batch.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from fagans_fast.faces.detector import Detector
from fagans_fast.image.roi import Roi

Found = TypeVar("Found")


class DetectionRequest(NamedTuple):
    """Is answered with the detections, best first."""

    detector: Detector
    view: Roi
    trace_best: bool = False
    """The best one is likely to be traced next, which the GPU can do without coming back."""


class LandmarkRequest(NamedTuple):
    """Is answered with the landmarks."""

    face: Roi


class Requests(NamedTuple):
    now: Sequence[DetectionRequest | LandmarkRequest]
    later: Sequence[DetectionRequest] = ()
    """Will be asked for, all together, so a spare core may start on them."""
    perhaps: Sequence[LandmarkRequest] = ()
    """Worth answering ahead only where a larger batch costs next to nothing."""

    @property
    def all(self) -> list[DetectionRequest | LandmarkRequest]:
        return [*self.now, *self.later, *self.perhaps]


Search = Generator[Requests, Sequence[Any], Found]
