"""Finds the faces of a photo, for retouching, streams, attributes, translation and training."""

import math
from dataclasses import dataclass
from functools import cached_property

from fagans_fast.base.arrays import Box, Floats
from fagans_fast.faces.alignment import Alignment, Template
from fagans_fast.faces.confirmation import Observation
from fagans_fast.faces.networks import FaceNetworks
from fagans_fast.faces.requests import Search
from fagans_fast.faces.search import search
from fagans_fast.image.photo import AnyPhoto, Photo
from fagans_fast.image.roi import Roi
from fagans_fast.models.bundle import BUILT_IN, Bundle


@dataclass(frozen=True, eq=False)
class FoundFace:
    index: int
    """Counted from 0, from left to right. In a stream, the number of its track."""
    observation: Observation
    alignment: Alignment
    image_size: tuple[int, int]

    @property
    def landmarks(self) -> Floats:
        return self.observation.landmarks.points

    @property
    def roi(self) -> Roi:
        return self.observation.landmarks.roi

    @property
    def size(self) -> float:
        """From forehead to chin, in pixels."""
        return self.roi.side

    @cached_property
    def box(self) -> Box:
        """Round the landmarks, and within the photo."""
        (width, height), x, y = self.image_size, self.landmarks[:, 0], self.landmarks[:, 1]
        return (
            min(max(math.floor(x.min()), 0), width),
            min(max(math.floor(y.min()), 0), height),
            max(min(math.ceil(x.max()) + 1, width), 0),
            max(min(math.ceil(y.max()) + 1, height), 0),
        )


class FaceFinder:
    """Detects faces, places their landmarks, and aligns them to a template. Thread-safe."""

    def __init__(self, template: Template | None = None) -> None:
        """The default template is that of `classic`, which every build has."""
        self.template = template or Template.of(Bundle.open(BUILT_IN["classic"]))
        self.networks = FaceNetworks()

    def __call__(
        self, photo: Photo, *, best: bool = True, min_face: float | None = None
    ) -> list[FoundFace]:
        """The faces from left to right, found on the CPU."""
        return self.networks.run(photo, self.search(photo, best=best, min_face=min_face))

    def search(
        self, photo: AnyPhoto, *, best: bool, min_face: float | None
    ) -> Search[list[FoundFace]]:
        """The same, for any backend to run."""
        observations = yield from search(photo, min_face=min_face, best=best)
        return [
            FoundFace(index, seen, self.template.align(seen.landmarks.points), photo.size)
            for index, seen in enumerate(observations)
        ]
