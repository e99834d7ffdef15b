"""Searches for new faces with one detector run at a time, so no frame pays for a full search."""

from collections.abc import Iterator
from itertools import cycle

from fagans_fast.faces.confirmation import QUARTER_TURNS
from fagans_fast.faces.detector import FAR, NEAR
from fagans_fast.faces.requests import DetectionRequest
from fagans_fast.faces.search import LEVELS_WHEN_EMPTY, RELIABLE, ZOOM, tiles_over
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.options import SMALLEST_SEARCH

# Seconds between detector runs: while all faces are visible, and while one is missing or none is
# known.
INTERVAL, URGENT_INTERVAL = 0.25, 0.06
REJECTION_TIMEOUT = 3.0
"""In seconds. A region that held no face is not examined again for this long."""


def _schedule(photo: Photo, min_face: float | None) -> Iterator[DetectionRequest]:
    """Alternates a pass over the whole frame with one for very large, small or rotated faces."""
    side = float(max(photo.width, photo.height))
    whole = Roi(complex(photo.width - 1, photo.height - 1) / 2, side)
    others = [DetectionRequest(NEAR, whole)]
    smallest = min_face or max(side * RELIABLE * ZOOM**LEVELS_WHEN_EMPTY, 2 * SMALLEST_SEARCH)
    while side * RELIABLE > smallest * 1.001:
        side *= ZOOM
        others += [DetectionRequest(FAR, tile) for tile in tiles_over(photo, side)]
    others += [DetectionRequest(FAR, whole.turned(turn)) for turn in QUARTER_TURNS[1:]]
    return cycle([request for other in others for request in (DetectionRequest(FAR, whole), other)])


class Redetector:
    def __init__(self, photo: Photo, min_face: float | None, time: float) -> None:
        self._requests, self._last_run = _schedule(photo, min_face), time
        self._rejected: list[tuple[Roi, float]] = []
        self.whole_frame = next(_schedule(photo, None))

    def due(self, time: float, *, urgent: bool) -> list[DetectionRequest]:
        """The detector run for this frame, if one is due."""
        if time - self._last_run < (URGENT_INTERVAL if urgent else INTERVAL):
            return []
        self._last_run = time
        self._rejected = [entry for entry in self._rejected if time - entry[1] < REJECTION_TIMEOUT]
        return [next(self._requests)]

    def reject(self, roi: Roi, time: float) -> None:
        self._rejected.append((roi, time))

    def has_rejected(self, roi: Roi) -> bool:
        return any(roi.is_close_to(other, 0.25) for other, _ in self._rejected)
