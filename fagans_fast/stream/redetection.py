"""Looks for new faces a little at a time, so that no frame waits for a whole search."""

from collections.abc import Iterator
from itertools import cycle

from fagans_fast.faces.confirmation import QUARTER_TURNS
from fagans_fast.faces.detector import FAR, NEAR
from fagans_fast.faces.requests import DetectionRequest
from fagans_fast.faces.search import LEVELS_WHEN_EMPTY, RELIABLE, ZOOM, tiles_over
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.options import SMALLEST_SEARCH

# Seconds between looks, while every face is in sight, and while one is missing or none is known.
AT_EASE, ALERT = 0.25, 0.06
REJECTION_LASTS = 3.0
"""In seconds. What was no face is not examined again for this long."""


def _rounds(photo: Photo, min_face: float | None) -> Iterator[DetectionRequest]:
    """Every other look is at the whole frame. The rest are for huge, turned or small faces."""
    side = float(max(photo.width, photo.height))
    whole = Roi(complex(photo.width - 1, photo.height - 1) / 2, side)
    others = [DetectionRequest(NEAR, whole)]
    smallest = min_face or max(side * RELIABLE * ZOOM**LEVELS_WHEN_EMPTY, 2 * SMALLEST_SEARCH)
    while side * RELIABLE > smallest * 1.001:
        side *= ZOOM
        others += [DetectionRequest(FAR, tile) for tile in tiles_over(photo, side)]
    others += [DetectionRequest(FAR, whole.turned(turn)) for turn in QUARTER_TURNS[1:]]
    return cycle([scan for other in others for scan in (DetectionRequest(FAR, whole), other)])


class Redetector:
    def __init__(self, photo: Photo, min_face: float | None, time: float) -> None:
        self._rounds, self._looked = _rounds(photo, min_face), time
        self._rejected: list[tuple[Roi, float]] = []
        self.whole = next(_rounds(photo, None))

    def due(self, time: float, *, alert: bool) -> list[DetectionRequest]:
        if time - self._looked < (ALERT if alert else AT_EASE):
            return []
        self._looked = time
        self._rejected = [entry for entry in self._rejected if time - entry[1] < REJECTION_LASTS]
        return [next(self._rounds)]

    def reject(self, roi: Roi, time: float) -> None:
        self._rejected.append((roi, time))

    def has_rejected(self, roi: Roi) -> bool:
        return any(roi.is_close_to(other, 0.25) for other, _ in self._rejected)
