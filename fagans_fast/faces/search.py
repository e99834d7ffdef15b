"""Where to look for faces.

One cheap look at the whole photo settles most portraits. What it shows decides whether closer or
turned looks are worth their time.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fagans_fast.faces.confirmation import BEYOND_DOUBT, QUARTER_TURNS, Observation, accept, confirm
from fagans_fast.faces.detector import FAR, NEAR, Detection
from fagans_fast.faces.requests import DetectionRequest, LandmarkRequest, Requests, Search
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.image.roi import Roi
from fagans_fast.options import SMALLEST_SEARCH

PLAIN_TO_SEE = 0.8
"""The far detector gives this score only to upright faces."""

# Sizes of a face, as a share of the far detector's view.
RELIABLE = 1 / 11  # Smaller faces start to be missed,
CROWD = 1 / 7  # so at first sight, one below this suggests that there are more.
PORTRAIT = 1 / 6  # After one face above this, a quick search looks no further.
ZOOM = 0.56  # From one level of tiles to the next.
LEVELS_WHEN_EMPTY = 2

THUMBNAIL = 256
"""Up to this size, the cheaper near detector sees any face that is large enough to retouch."""
UPRIGHT = math.radians(20)


def search(photo: AnyPhoto, *, min_face: float | None, best: bool) -> Search[list[Observation]]:
    """Faces from left to right. `best` also looks for small ones beside large ones."""
    state = _SearchState(photo, best)
    if min(photo.width, photo.height) >= SMALLEST_SEARCH:
        yield from state.run(min_face)
    return sorted(state.found, key=lambda face: face.landmarks.roi.centre.real)


def tiles_over(photo: AnyPhoto, side: float) -> Iterator[Roi]:
    """Squares that cover the photo, and overlap by any face that larger ones would miss."""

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
        self.scanned: set[tuple[float, float]] = set()

    def run(self, min_face: float | None) -> Search[None]:
        short, long = sorted((self.photo.width, self.photo.height))
        side = float(min(long, 3 * short))  # A panorama is taken in parts.
        middle = complex(self.photo.width - 1, self.photo.height - 1) / 2
        # The near detector finds large faces, and the far one's scan smaller ones.
        thorough = min_face is not None or (self.best and long > THUMBNAIL)
        yield from self.glance(Roi(middle, long), self.far_scans(side, 0.0) if thorough else ())
        if not thorough and self.is_plain_portrait(long):
            return
        yield from self.scan(side, 0.0)
        if not self.found:
            # A face that fills the frame is easier to see with room round it.
            yield from self.glance(Roi(middle, 2 * short))
        for turn in QUARTER_TURNS:
            if not self.found:
                yield from self.scan(side, turn)

        level = 0
        while True:
            for turn in self.turns_in_use():
                yield from self.scan(side, turn)
            if not self.wants_closer_look(side, level, min_face):
                return
            side, level = side * ZOOM, level + 1

    def turns_in_use(self) -> list[float]:
        """Upright, and any way up that a face has been seen: the whole photo may lie that way."""
        quarters = {round(face.landmarks.roi.angle / (math.pi / 2)) % 4 for face in self.found}
        return [turn for turn in QUARTER_TURNS if round(turn / (math.pi / 2)) % 4 in quarters | {0}]

    def wants_closer_look(self, side: float, level: int, min_face: float | None) -> bool:
        reached = side * RELIABLE
        if min_face is not None:
            return reached > min_face
        if reached < 2 * SMALLEST_SEARCH:
            return False
        if not self.found:
            return level < LEVELS_WHEN_EMPTY
        return self.smallest() < side * (RELIABLE if level else CROWD)

    def is_plain_portrait(self, side: float) -> bool:
        alone = len(self.found) == 1 and not self.rejected
        return alone and len(self.turns_in_use()) == 1 and self.smallest() > side * PORTRAIT

    def smallest(self) -> float:
        return min(face.landmarks.roi.side for face in self.found)

    def glance(self, view: Roi, later: Sequence[DetectionRequest] = ()) -> Search[None]:
        (detections,) = yield Requests([DetectionRequest(NEAR, view, landmarks_next=True)], later)
        yield from self.examine(detections, 0.0, BEYOND_DOUBT)

    def far_scans(self, side: float, turn: float) -> list[DetectionRequest]:
        return [DetectionRequest(FAR, tile.turned(turn)) for tile in tiles_over(self.photo, side)]

    def scan(self, side: float, turn: float) -> Search[None]:
        if (side, turn) not in self.scanned:
            self.scanned.add((side, turn))
            tiles = yield Requests(self.far_scans(side, turn))
            yield from self.examine([seen for tile in tiles for seen in tile], turn, PLAIN_TO_SEE)

    def examine(self, detections: list[Detection], turn: float, trusted: float) -> Search[None]:
        """What is upright in a view at `turn`, and scores `trusted`, needs no second opinion."""
        view = Roi(0, 0, turn)
        plain = [
            seen
            for seen in detections
            if seen.score >= trusted and seen.roi.angle_to(view) < UPRIGHT
        ]
        if len(plain) > 1:
            yield Requests((), perhaps=[LandmarkRequest(seen.roi) for seen in plain])
        for detection in detections:
            roi = detection.roi
            if self.is_taken(roi):
                continue
            face = (yield from accept(detection, best=self.best)) if detection in plain else None
            if face is None and not self.was_rejected(roi):
                face = yield from confirm(roi, best=self.best)
            if face is None:
                self.rejected.append(roi)
            elif not self.is_taken(face.landmarks.roi):
                self.found.append(face)

    def is_taken(self, roi: Roi) -> bool:
        faces = (face.landmarks.roi for face in self.found)
        return any(abs(roi.centre - face.centre) < 0.42 * face.side for face in faces)

    def was_rejected(self, roi: Roi) -> bool:
        return any(roi.is_close_to(other, 0.15) for other in self.rejected)
