"""Confirms that a detection is a face, finds its rotation, and places its landmarks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fagans_fast.faces.detector import NEAR, Detection
from fagans_fast.faces.landmarker import Landmarks
from fagans_fast.faces.requests import DetectionRequest, LandmarkRequest, Requests, Search
from fagans_fast.image.roi import Roi

QUARTER_TURNS = (0.0, math.pi / 2, -math.pi / 2, math.pi)

# The near detector's scores, from runs on upright, turned and faceless photos.
NEAR_CERTAIN = 0.89  # It gives this only to a face that is upright.
# (presence, score): the lower the landmark network's presence, the higher the score must be.
CONFIRMED = ((0.99, 0.74), (0.5, 0.8), (0.0, 0.85))
SURE_PRESENCE, MIN_CONFIRMED = CONFIRMED[0]

REFINE_FROM = 256
"""In pixels. The landmarks' error grows with the face, and below this it does not show."""


@dataclass(frozen=True)
class Observation:
    landmarks: Landmarks
    detection: Detection

    @property
    def in_profile(self) -> bool:
        """The landmarks are wrong on a full profile, and so is the pose."""
        return self.detection.in_profile and self.landmarks.presence < SURE_PRESENCE


def refine_landmarks(roi: Roi, *, best: bool) -> Search[Landmarks]:
    """The network is exact only on a centred, upright face, so it may run up to three times."""
    refine = best and roi.side >= REFINE_FROM
    landmarks: Landmarks
    for attempt in range(3):
        (landmarks,) = yield Requests([LandmarkRequest(roi)])
        if landmarks.roi.is_close_to(roi, 0.2) and (attempt or not refine):
            break
        roi = landmarks.roi
    return landmarks


def accept(detection: Detection, *, best: bool) -> Search[Observation | None]:
    landmarks = yield from refine_landmarks(detection.roi, best=best)
    return Observation(landmarks, detection) if landmarks.presence >= SURE_PRESENCE else None


def detect_close_up(roi: Roi) -> Search[Detection]:
    """The near detector's result for `roi`, with a score of 0 if it finds no face there."""
    answers: Sequence[list[Detection]] = yield Requests([DetectionRequest(NEAR, roi.scaled(2))])
    for detection in answers[0]:
        seen = detection.roi
        if abs(seen.centre - roi.centre) < 0.5 * roi.side < seen.side:
            return detection
    return Detection(roi, 0.0)


def confirm(roi: Roi, *, best: bool) -> Search[Observation | None]:
    """The landmark network also accepts an upside-down face, so all four rotations are tried."""
    seen = yield from detect_close_up(roi)
    if seen.score == 0:
        return None
    roi = seen.roi
    for turn in QUARTER_TURNS[1:]:
        if seen.score < NEAR_CERTAIN:
            turned = yield from detect_close_up(roi.turned(turn))
            seen = turned if turned.score > seen.score else seen
    if seen.score < MIN_CONFIRMED - 0.05:
        return None
    landmarks = yield from refine_landmarks(seen.roi, best=best)
    # The landmarks drift off a profile, so there the first detection is kept.
    settled = seen.score >= NEAR_CERTAIN and landmarks.roi.is_close_to(seen.roi, 0.3)
    if not (settled or seen.in_profile):
        seen = yield from detect_close_up(landmarks.roi)
    needed = next(score for presence, score in CONFIRMED if landmarks.presence >= presence)
    return Observation(landmarks, seen) if seen.score >= needed else None
