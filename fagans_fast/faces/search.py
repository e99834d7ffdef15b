"""Where to look for faces, and which of the detectors' guesses to believe.

One cheap look at the whole photo settles most portraits. What it shows decides whether closer or
turned looks are worth their time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fagans_fast.bundle import FACE_MODELS, Bundle
from fagans_fast.faces.detector import Detection, Detector
from fagans_fast.faces.landmarker import Landmarks, find_landmarks
from fagans_fast.faces.square import Square
from fagans_fast.network import Network
from fagans_fast.photo import Photo

QUARTER_TURNS = (0.0, math.pi / 2, -math.pi / 2, math.pi)
SMALLEST_SEARCH = 16
"""In pixels. The networks cannot tell a smaller face from any other blob."""

# Scores, from runs on upright, turned and faceless photos.
WORTH_A_LOOK = 0.2  # The far detector gives small or turned faces as little as this.
PLAIN_TO_SEE = 0.8  # It gives this only to upright faces.
FACE_LIKE = 0.45  # The near detector gives this to a face at any angle.
CONFIRMED = 0.8  # It gives this to an aligned face; things and upside-down faces get less.
BEYOND_DOUBT = 0.89

# Sizes of a face, as a share of the far detector's view.
RELIABLE = 1 / 11  # Smaller faces start to be missed,
CROWD = 1 / 7  # so one below this suggests that there are more.
ZOOM = 0.56  # From one level of tiles to the next.
LEVELS_WHEN_EMPTY = 2

UPRIGHT = math.radians(20)


@dataclass(frozen=True)
class Sighting:
    landmarks: Landmarks
    score: float


class FaceFinder:
    """Thread-safe."""

    def __init__(self, threads: int) -> None:
        bundle = Bundle.open(FACE_MODELS)
        self.near = Detector(Network(bundle, "near_detector.onnx", threads), 128, {16: 2, 8: 6})
        self.far = Detector(Network(bundle, "far_detector.onnx", threads), 192, {48: 1})
        self.mesh = Network(bundle, "landmarks.onnx", threads)

    def __call__(self, photo: Photo, *, min_face: float | None, refine: bool) -> list[Sighting]:
        """Faces from left to right. `refine` always takes a second, aligned look at landmarks."""
        if min(photo.width, photo.height) < SMALLEST_SEARCH:
            return []
        search = _Search(self, photo, refine)
        search.run(min_face)
        return sorted(search.found, key=lambda face: face.landmarks.square.centre.real)


def _tiles(photo: Photo, side: float) -> Iterator[Square]:
    """Squares that cover the photo, and overlap enough to hold any face too small for larger ones."""

    def centres(extent: int) -> list[float]:
        if extent <= side:
            return [(extent - 1) / 2]
        count = 1 + math.ceil((extent - side) / (side * (1 - RELIABLE / ZOOM)))
        return list(np.linspace(side / 2, extent - side / 2, count) - 0.5)

    for y in centres(photo.height):
        for x in centres(photo.width):
            yield Square(complex(x, y), side)


class _Search:
    def __init__(self, finder: FaceFinder, photo: Photo, refine: bool) -> None:
        self.finder, self.photo, self.refine = finder, photo, refine
        self.found: list[Sighting] = []
        self.rejected: list[Square] = []
        self.scanned: set[tuple[float, float]] = set()

    def run(self, min_face: float | None) -> None:
        short, long = sorted((self.photo.width, self.photo.height))
        side = float(min(long, 3 * short))  # A panorama is taken in parts.
        self.scan(side, 0.0)
        if not self.found:
            # A face that fills the frame is easier to see with room round it.
            middle = complex(self.photo.width - 1, self.photo.height - 1) / 2
            self.examine(self.finder.near(self.photo, Square(middle, 2 * short), FACE_LIKE))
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
        return min(face.landmarks.square.side for face in self.found) < side * CROWD

    def scan(self, side: float, turn: float) -> None:
        if (side, turn) in self.scanned:
            return
        self.scanned.add((side, turn))
        for tile in _tiles(self.photo, side):
            self.examine(self.finder.far(self.photo, tile.turned(turn), WORTH_A_LOOK), turn)

    def examine(self, detections: list[Detection], turn: float | None = None) -> None:
        """`turn` is that of the far detector's view, if the detections are its own."""
        for detection in detections:
            square = detection.square
            if self.is_taken(square):
                continue
            upright = turn is not None and square.angle_to(Square(0, 0, turn)) < UPRIGHT
            face = self.accept(detection) if upright and detection.score >= PLAIN_TO_SEE else None
            if face is None and not self.was_rejected(square):
                face = self.confirm(square)
            if face is None:
                self.rejected.append(square)
            elif not self.is_taken(face.landmarks.square):
                self.found.append(face)

    def is_taken(self, square: Square) -> bool:
        faces = (face.landmarks.square for face in self.found)
        return any(abs(square.centre - face.centre) < 0.42 * face.side for face in faces)

    def was_rejected(self, square: Square) -> bool:
        return any(square.is_close_to(other, 0.15) for other in self.rejected)

    def landmarks(self, square: Square) -> Landmarks:
        """The network is exact only on a face that is centred and upright, so it may look again."""
        for attempt in range(3):
            landmarks = find_landmarks(self.finder.mesh, self.photo, square)
            if landmarks.square.is_close_to(square, 0.2) and (attempt or not self.refine):
                break
            square = landmarks.square
        return landmarks

    def accept(self, detection: Detection) -> Sighting | None:
        landmarks = self.landmarks(detection.square)
        return Sighting(landmarks, detection.score) if landmarks.presence > 0.99 else None

    def close_look(self, square: Square) -> Detection:
        """What the near detector makes of the thing in `square`."""
        for detection in self.finder.near(self.photo, square.scaled(2), FACE_LIKE):
            seen = detection.square
            if abs(seen.centre - square.centre) < 0.5 * square.side < seen.side:
                return detection
        return Detection(square, 0.0)

    def confirm(self, square: Square) -> Sighting | None:
        """The mesh fits an upside-down face, upright, as readily as a true one: try each way up."""
        best = self.close_look(square)
        if best.score == 0:
            return None
        square = best.square
        for turn in QUARTER_TURNS[1:]:
            if best.score < BEYOND_DOUBT:
                best = max(best, self.close_look(square.turned(turn)), key=lambda seen: seen.score)
        if best.score < CONFIRMED - 0.1:
            return None
        landmarks = self.landmarks(best.square)
        score = best.score
        if score < BEYOND_DOUBT or not landmarks.square.is_close_to(best.square, 0.3):
            score = self.close_look(landmarks.square).score
        needed = CONFIRMED if landmarks.presence > 0.5 else BEYOND_DOUBT - 0.04
        return Sighting(landmarks, score) if score >= needed else None
