"""Where to look for faces.

One cheap look at the whole photo settles most portraits. What it shows decides whether closer or
turned looks are worth their time.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fagans_fast.bundle import FACE_MODELS, Bundle
from fagans_fast.faces.confirmation import (
    BEYOND_DOUBT,
    FACE_LIKE,
    QUARTER_TURNS,
    Examiner,
    Sighting,
)
from fagans_fast.faces.detector import Detection, Detector
from fagans_fast.faces.square import Square
from fagans_fast.helpers import Errand, share_out
from fagans_fast.network import Network
from fagans_fast.photo import Photo

SMALLEST_SEARCH = 16
"""In pixels. The networks cannot tell a smaller face from any other blob."""

# The far detector's scores, from runs on upright, turned and faceless photos.
WORTH_A_LOOK = 0.2  # It gives small or turned faces as little as this.
PLAIN_TO_SEE = 0.8  # It gives this only to upright faces.

# Sizes of a face, as a share of the far detector's view.
RELIABLE = 1 / 11  # Smaller faces start to be missed,
CROWD = 1 / 7  # so at first sight, one below this suggests that there are more.
PORTRAIT = 1 / 6  # After one face above this, a quick search looks no further.
ZOOM = 0.56  # From one level of tiles to the next.
LEVELS_WHEN_EMPTY = 2

THUMBNAIL = 256
"""Up to this size, the cheaper near detector sees any face that is large enough to retouch."""
UPRIGHT = math.radians(20)


class FaceFinder:
    """Thread-safe."""

    def __init__(self) -> None:
        bundle = Bundle.open(FACE_MODELS)
        # Their layers are too small to split: cores that share no cache run them slower than one
        # core does. Whole looks run side by side instead.
        self.near = Detector(Network(bundle, "near_detector.onnx", threads=1), 128, {16: 2, 8: 6})
        self.far = Detector(Network(bundle, "far_detector.onnx", threads=1), 192, {48: 1})
        self.mesh = Network(bundle, "landmarks.onnx", threads=1)

    def __call__(self, photo: Photo, *, min_face: float | None, best: bool) -> list[Sighting]:
        """Faces from left to right. `best` also looks for small ones beside large ones."""
        if min(photo.width, photo.height) < SMALLEST_SEARCH:
            return []
        search = _Search(self, photo, best)
        search.run(min_face)
        return sorted(search.found, key=lambda face: face.landmarks.square.centre.real)


def _tiles(photo: Photo, side: float) -> Iterator[Square]:
    """Squares that cover the photo, and overlap by any face that larger ones would miss."""

    def centres(extent: int) -> list[float]:
        if extent <= side:
            return [(extent - 1) / 2]
        count = 1 + math.ceil((extent - side) / (side * (1 - RELIABLE / ZOOM)))
        return list(np.linspace(side / 2, extent - side / 2, count) - 0.5)

    for y in centres(photo.height):
        for x in centres(photo.width):
            yield Square(complex(x, y), side)


class _Search:
    def __init__(self, finder: FaceFinder, photo: Photo, best: bool) -> None:
        self.finder, self.photo, self.best = finder, photo, best
        self.examiner = Examiner(finder.near, finder.mesh, photo, best)
        self.found: list[Sighting] = []
        self.rejected: list[Square] = []
        self.scanned: set[tuple[float, float]] = set()

    def run(self, min_face: float | None) -> None:
        short, long = sorted((self.photo.width, self.photo.height))
        side = float(min(long, 3 * short))  # A panorama is taken in parts.
        middle = complex(self.photo.width - 1, self.photo.height - 1) / 2
        # The near detector finds large faces. Where the far one's scan for smaller faces is sure to
        # be needed, it runs alongside.
        thorough = min_face is not None or (self.best and long > THUMBNAIL)
        alongside = thorough and self.photo.threads > 1
        threads = self.photo.threads - 1 if alongside else self.photo.threads
        far = Errand(partial(self.detect, side, 0.0, threads), alongside=alongside)
        self.examine(
            self.finder.near(self.photo, Square(middle, long), FACE_LIKE), 0.0, BEYOND_DOUBT
        )
        if not thorough and self.is_plain_portrait(long):
            return
        self.examine(far.result(), 0.0, PLAIN_TO_SEE)
        if not self.found:
            # A face that fills the frame is easier to see with room round it.
            padded = Square(middle, 2 * short)
            self.examine(self.finder.near(self.photo, padded, FACE_LIKE), 0.0, BEYOND_DOUBT)
        for turn in QUARTER_TURNS:
            if not self.found:
                self.scan(side, turn)

        level = 0
        while True:
            for turn in self.turns_in_use():
                self.scan(side, turn)
            if not self.wants_closer_look(side, level, min_face):
                return
            side, level = side * ZOOM, level + 1

    def turns_in_use(self) -> list[float]:
        """Upright, and any way up that a face has been seen: the whole photo may lie that way."""
        quarters = {round(face.landmarks.square.angle / (math.pi / 2)) % 4 for face in self.found}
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
        return min(face.landmarks.square.side for face in self.found)

    def scan(self, side: float, turn: float) -> None:
        if (side, turn) not in self.scanned:
            self.examine(self.detect(side, turn, self.photo.threads), turn, PLAIN_TO_SEE)

    def detect(self, side: float, turn: float, threads: int) -> list[Detection]:
        self.scanned.add((side, turn))
        photo = replace(self.photo, threads=1)
        looks = share_out(
            [
                partial(self.finder.far, photo, tile.turned(turn), WORTH_A_LOOK)
                for tile in _tiles(photo, side)
            ],
            threads,
        )
        return [detection for look in looks for detection in look]

    def examine(self, detections: list[Detection], turn: float, trusted: float) -> None:
        """What is upright in a view at `turn`, and scores `trusted`, needs no second opinion."""
        for detection in detections:
            square = detection.square
            if self.is_taken(square):
                continue
            upright = square.angle_to(Square(0, 0, turn)) < UPRIGHT
            plain = upright and detection.score >= trusted
            face = self.examiner.accept(detection) if plain else None
            if face is None and not self.was_rejected(square):
                face = self.examiner.confirm(square)
            if face is None:
                self.rejected.append(square)
            elif not self.is_taken(face.landmarks.square):
                self.found.append(face)

    def is_taken(self, square: Square) -> bool:
        faces = (face.landmarks.square for face in self.found)
        return any(abs(square.centre - face.centre) < 0.42 * face.side for face in faces)

    def was_rejected(self, square: Square) -> bool:
        return any(square.is_close_to(other, 0.15) for other in self.rejected)
