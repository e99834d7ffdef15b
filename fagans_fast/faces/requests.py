"""What a search for faces may ask of the detection and landmark networks.

A search is a generator: it yields `Requests` and is sent the answers. So one search serves the
CPU, which answers at once, and the GPU, which answers the searches of many photos as one batch.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from fagans_fast.faces.detector import Detector
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.image.roi import Roi

Found = TypeVar("Found")


class DetectionRequest(NamedTuple):
    """Is answered with the detections, best first."""

    detector: Detector
    view: Roi
    landmarks_next: bool = False
    """The best one's landmarks are likely to be asked for next, which the GPU can do at once."""


class LandmarkRequest(NamedTuple):
    """Is answered with the landmarks."""

    face: Roi


Request = DetectionRequest | LandmarkRequest


class Requests(NamedTuple):
    now: Sequence[Request]
    later: Sequence[DetectionRequest] = ()
    """Will be asked for, all together, so a spare core may start on them."""
    perhaps: Sequence[LandmarkRequest] = ()
    """Worth answering ahead only where a larger batch costs next to nothing."""

    @property
    def all(self) -> list[Request]:
        return [*self.now, *self.later, *self.perhaps]


Search = Generator[Requests, Sequence[Any], Found]


class SearchRunner(Protocol):
    def run_searches(self, searches: Sequence[tuple[AnyPhoto, Search[Found]]]) -> list[Found]:
        """Answers each search until it ends, and gives what each has found."""
