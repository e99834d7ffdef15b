"""Filters a face's landmarks over time: removes jitter at rest, without lag in motion."""

import cmath
import math

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.image.roi import Roi

# Relative to the face's size. They exceed the network's jitter, and are under twice a visible lag.
HEAD_JITTER, POINT_JITTER = 0.006, 0.008
SLOWEST_TIME_CONSTANT = 0.5
"""In seconds: the time constant with which moves below the jitter are followed."""
MAX_PREDICTION = 0.15
"""In seconds. A face's velocity does not predict its position further ahead."""
MAX_STATIC_SPEED = 0.02
"""In face sizes a second."""
OUTLINE = np.array([anatomy.FOREHEAD, anatomy.CHIN, *anatomy.CHEEKS, *anatomy.OVAL])


def smoothing_weight(seconds: float, time_constant: float) -> float:
    """The weight of a new value in an exponential moving average, `seconds` after the last."""
    return -math.expm1(-seconds / time_constant)


def roi_around(points: Floats) -> Roi:
    outline = [complex(x, y) for x, y, _ in points.take(OUTLINE, 0).tolist()]
    top, chin, left, right = outline[:4]
    side = max(abs(chin - top), abs(right - left), 1)
    return Roi(sum(outline[4:]) / len(anatomy.OVAL), side, cmath.phase(right - left))


class Motion:
    """One face's filtered landmarks, and its velocity."""

    def __init__(self, points: Floats, time: float) -> None:
        self.points, self.time = points, time
        self.roi = roi_around(points)
        self._velocity = 0j
        self._mean_speed = 0.0

    @property
    def is_static(self) -> bool:
        return self._mean_speed < MAX_STATIC_SPEED * self.roi.side

    def predict_roi(self, time: float) -> Roi:
        shift = self._velocity * min(time - self.time, MAX_PREDICTION)
        return Roi(self.roi.centre + shift, self.roi.side, self.roi.angle)

    def update(self, measured: Floats, time: float) -> None:
        seconds, side, before = time - self.time, self.roi.side, self.roi.centre
        self.time = time
        self.points = _core.follow_landmarks(
            self.points,
            measured,
            head_jitter=HEAD_JITTER * side,
            point_jitter=POINT_JITTER * side,
            min_fraction=smoothing_weight(seconds, SLOWEST_TIME_CONSTANT),
        )
        self.roi = roi_around(self.points)
        if seconds > 0:
            self._velocity = (self.roi.centre - before) / seconds
            self._mean_speed += smoothing_weight(seconds, MAX_PREDICTION) * (
                abs(self._velocity) - self._mean_speed
            )
