"""Landmarks that hold still on a still face, and do not trail behind a moving one."""

import cmath
import math

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.image.roi import Roi

# As shares of the face's size: above the network's jitter, and below twice a lag that would show.
HEAD_JITTER, POINT_JITTER = 0.006, 0.008
SETTLING = 0.5
"""In seconds. Even the smallest move is followed over about this long."""
LONGEST_GUESS = 0.15
"""In seconds. Beyond it, a face's speed says little of where it is."""
STILL = 0.02
"""In sizes of the face a second."""
OUTLINE = np.array([anatomy.FOREHEAD, anatomy.CHIN, *anatomy.CHEEKS, *anatomy.OVAL])


def eased(seconds: float, lasting: float) -> float:
    """The share of the way that an exponential approach goes in `seconds`."""
    return -math.expm1(-seconds / lasting)


def roi_around(points: Floats) -> Roi:
    outline = [complex(x, y) for x, y, _ in points.take(OUTLINE, 0).tolist()]
    top, chin, left, right = outline[:4]
    side = max(abs(chin - top), abs(right - left), 1)
    return Roi(sum(outline[4:]) / len(anatomy.OVAL), side, cmath.phase(right - left))


class Motion:
    def __init__(self, points: Floats, time: float) -> None:
        self.points, self.time = points, time
        self.roi = roi_around(points)
        self._velocity = 0j
        self._pace = 0.0

    @property
    def is_still(self) -> bool:
        return self._pace < STILL * self.roi.side

    def expected(self, time: float) -> Roi:
        ahead = self._velocity * min(time - self.time, LONGEST_GUESS)
        return Roi(self.roi.centre + ahead, self.roi.side, self.roi.angle)

    def follow(self, measured: Floats, time: float) -> None:
        seconds, side, before = time - self.time, self.roi.side, self.roi.centre
        self.time = time
        self.points = _core.follow_landmarks(
            self.points,
            measured,
            head_jitter=HEAD_JITTER * side,
            point_jitter=POINT_JITTER * side,
            least=eased(seconds, SETTLING),
        )
        self.roi = roi_around(self.points)
        if seconds > 0:
            self._velocity = (self.roi.centre - before) / seconds
            self._pace += eased(seconds, LONGEST_GUESS) * (abs(self._velocity) - self._pace)
