"""Whether a detector's guess is a face, which way up it is, and its landmarks."""

import math
from dataclasses import dataclass

from fagans_fast.faces.detector import Detection, Detector
from fagans_fast.faces.landmarker import Landmarks, find_landmarks
from fagans_fast.faces.square import Square
from fagans_fast.network import Network
from fagans_fast.photo import Photo

QUARTER_TURNS = (0.0, math.pi / 2, -math.pi / 2, math.pi)

# The near detector's scores, from runs on upright, turned and faceless photos.
FACE_LIKE = 0.45  # It gives this to a face at any angle.
BEYOND_DOUBT = 0.89  # It gives this only to a face that is the right way up.
# What it must give an aligned face, the more the less sure the mesh is: (presence, score).
CONFIRMED = ((0.99, 0.74), (0.5, 0.8), (0.0, 0.85))
SURE_PRESENCE, LEAST_CONFIRMED = CONFIRMED[0]

REFINE_FROM = 256
"""In pixels. The landmarks' error grows with the face, and below this it does not show."""


@dataclass(frozen=True)
class Sighting:
    landmarks: Landmarks
    detection: Detection

    @property
    def in_profile(self) -> bool:
        """The mesh cannot follow a full profile, and its pose then means nothing."""
        return self.detection.in_profile and self.landmarks.presence < SURE_PRESENCE


@dataclass(frozen=True)
class Examiner:
    near: Detector
    mesh: Network
    photo: Photo
    best: bool

    def landmarks(self, square: Square) -> Landmarks:
        """The network is exact only on a face that is centred and upright, so it may look again."""
        refine = self.best and square.side >= REFINE_FROM
        for attempt in range(3):
            landmarks = find_landmarks(self.mesh, self.photo, square)
            if landmarks.square.is_close_to(square, 0.2) and (attempt or not refine):
                break
            square = landmarks.square
        return landmarks

    def accept(self, detection: Detection) -> Sighting | None:
        landmarks = self.landmarks(detection.square)
        return Sighting(landmarks, detection) if landmarks.presence >= SURE_PRESENCE else None

    def close_look(self, square: Square) -> Detection:
        """What the near detector makes of the thing in `square`."""
        for detection in self.near(self.photo, square.scaled(2), FACE_LIKE):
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
        if best.score < LEAST_CONFIRMED - 0.05:
            return None
        landmarks = self.landmarks(best.square)
        # The mesh slides off a profile, so there the first look has to do.
        settled = best.score >= BEYOND_DOUBT and landmarks.square.is_close_to(best.square, 0.3)
        if not (settled or best.in_profile):
            best = self.close_look(landmarks.square)
        needed = next(score for presence, score in CONFIRMED if landmarks.presence >= presence)
        return Sighting(landmarks, best) if best.score >= needed else None
