"""Which parts of a photo to run the detectors on.

One cheap detection on the whole photo is enough for most portraits. Its result decides whether
smaller tiles or rotated views are worth their time.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fagans_fast.faces.confirmation import NEAR_CERTAIN, QUARTER_TURNS, Observation, accept, confirm
from fagans_fast.faces.detector import FAR, NEAR, Detection
from fagans_fast.faces.requests import DetectionRequest, LandmarkRequest, Requests, Search
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.image.roi import Roi
from fagans_fast.options import SMALLEST_SEARCH

FAR_CERTAIN = 0.8
"""The far detector gives this score only to upright faces."""

# Sizes of a face, as a share of the far detector's view.
RELIABLE = 1 / 11  # Smaller faces start to be missed,
CROWD = 1 / 7  # so in the whole photo, a face below this suggests that there are more.
PORTRAIT = 1 / 6  # After one face above this, a quick search stops.
ZOOM = 0.56  # From one level of tiles to the next.
LEVELS_WHEN_EMPTY = 2

THUMBNAIL = 256
"""Up to this size, the cheaper near detector finds any face that is large enough to retouch."""
UPRIGHT = math.radians(20)


def search(photo: AnyPhoto, *, min_face: float | None, best: bool) -> Search[list[Observation]]:
    """Faces from left to right. `best` also searches for small ones beside large ones."""
    state = _SearchState(photo, best)
    if min(photo.width, photo.height) >= SMALLEST_SEARCH:
        yield from state.run(min_face)
    return sorted(state.found, key=lambda face: face.landmarks.roi.centre.real)


def tiles_over(photo: AnyPhoto, side: float) -> Iterator[Roi]:
    """Tiles that cover the photo. They overlap by the largest face that coarser tiles miss."""

    def centres(extent: int) -> list[float]:
        if extent <= side:
            return [(extent - 1) / 2]
        count = 1 + math.ceil((extent - side) / (side * (1 - RELIABLE / ZOOM)))
        return list(np.linspace(side / 2, extent - side / 2, count) - 0.5)

    for y in centres(photo.height):
        for x in centres(photo.width):
            yield Roi(complex(x, y), side)


class _SearchState:
    def __init__(self, photo: AnyPhoto, best: bool) -> None:
        self.photo, self.best = photo, best
        self.found: list[Observation] = []
        self.rejected: list[Roi] = []
        self.searched: set[tuple[float, float]] = set()

    def run(self, min_face: float | None) -> Search[None]:
        short, long = sorted((self.photo.width, self.photo.height))
        side = float(min(long, 3 * short))  # A panorama is taken in parts.
        middle = complex(self.photo.width - 1, self.photo.height - 1) / 2
        # The near detector finds large faces, and the far detector smaller ones.
        thorough = min_face is not None or (self.best and long > THUMBNAIL)
        yield from self.detect_near(
            Roi(middle, long), self.far_requests(side, 0.0) if thorough else ()
        )
        if not thorough and self.is_single_portrait(long):
            return
        yield from self.detect_far(side, 0.0)
        if not self.found:
            # A face that fills the frame is easier to detect with a margin around it.
            yield from self.detect_near(Roi(middle, 2 * short))
        for turn in QUARTER_TURNS:
            if not self.found:
                yield from self.detect_far(side, turn)

        level = 0
        while True:
            for turn in self.rotations():
                yield from self.detect_far(side, turn)
            if not self.needs_smaller_tiles(side, level, min_face):
                return
            side, level = side * ZOOM, level + 1

    def rotations(self) -> list[float]:
        """Upright, and the rotation of each face so far, since the whole photo may be rotated."""
        quarters = {round(face.landmarks.roi.angle / (math.pi / 2)) % 4 for face in self.found}
        return [turn for turn in QUARTER_TURNS if round(turn / (math.pi / 2)) % 4 in quarters | {0}]

    def needs_smaller_tiles(self, side: float, level: int, min_face: float | None) -> bool:
        reached = side * RELIABLE
        if min_face is not None:
            return reached > min_face
        if reached < 2 * SMALLEST_SEARCH:
            return False
        if not self.found:
            return level < LEVELS_WHEN_EMPTY
        return self.smallest() < side * (RELIABLE if level else CROWD)

    def is_single_portrait(self, side: float) -> bool:
        alone = len(self.found) == 1 and not self.rejected
        return alone and len(self.rotations()) == 1 and self.smallest() > side * PORTRAIT

    def smallest(self) -> float:
        return min(face.landmarks.roi.side for face in self.found)

    def detect_near(self, view: Roi, later: Sequence[DetectionRequest] = ()) -> Search[None]:
        (detections,) = yield Requests([DetectionRequest(NEAR, view, landmarks_next=True)], later)
        yield from self.verify(detections, 0.0, NEAR_CERTAIN)

    def far_requests(self, side: float, turn: float) -> list[DetectionRequest]:
        return [DetectionRequest(FAR, tile.turned(turn)) for tile in tiles_over(self.photo, side)]

    def detect_far(self, side: float, turn: float) -> Search[None]:
        if (side, turn) not in self.searched:
            self.searched.add((side, turn))
            tiles = yield Requests(self.far_requests(side, turn))
            yield from self.verify([seen for tile in tiles for seen in tile], turn, FAR_CERTAIN)

    def verify(self, detections: list[Detection], turn: float, trusted: float) -> Search[None]:
        """A detection that is upright at `turn` and scores `trusted` needs no confirmation."""
        view = Roi(0, 0, turn)
        certain = [
            seen
            for seen in detections
            if seen.score >= trusted and seen.roi.angle_to(view) < UPRIGHT
        ]
        if len(certain) > 1:
            yield Requests((), perhaps=[LandmarkRequest(seen.roi) for seen in certain])
        for detection in detections:
            roi = detection.roi
            if self.is_found(roi):
                continue
            face = (yield from accept(detection, best=self.best)) if detection in certain else None
            if face is None and not self.was_rejected(roi):
                face = yield from confirm(roi, best=self.best)
            if face is None:
                self.rejected.append(roi)
            elif not self.is_found(face.landmarks.roi):
                self.found.append(face)

    def is_found(self, roi: Roi) -> bool:
        faces = (face.landmarks.roi for face in self.found)
        return any(abs(roi.centre - face.centre) < 0.42 * face.side for face in faces)

    def was_rejected(self, roi: Roi) -> bool:
        return any(roi.is_close_to(other, 0.15) for other in self.rejected)
