"""Landmarks that hold still on a still face, and do not trail behind a moving one."""

import cmath
import math

import numpy as np

from fagans_fast.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.faces.square import Square, as_complex

# As shares of the face's size. A move well below these is taken for the network's jitter, and one
# well above is followed at once. What is held back never passes half of them.
HEAD_JITTER, POINT_JITTER = 0.006, 0.008
SETTLING = 0.5
"""In seconds. Even the smallest move is followed over about this long."""
LONGEST_GUESS = 0.15
"""In seconds. Beyond it, a face's speed says little of where it is."""
STILL = 0.02
"""In sizes of the face a second."""
FOREHEAD, CHIN = 10, 152


def eased(seconds: float, lasting: float) -> float:
    """The share of the way that an exponential approach goes in `seconds`."""
    return -math.expm1(-seconds / lasting)


def square_round(points: Floats) -> Square:
    outline = points[anatomy.OVAL]
    top, chin, left, right = as_complex(points[[FOREHEAD, CHIN, *anatomy.CHEEKS]]).tolist()
    side = max(abs(chin - top), abs(right - left), 1)
    return Square(complex(*outline.mean(0)[:2]), side, cmath.phase(right - left))


class Motion:
    def __init__(self, points: Floats, time: float) -> None:
        self.points, self.time = points, time
        self.square = square_round(points)
        self._velocity = 0j
        self._pace = 0.0

    @property
    def is_still(self) -> bool:
        return self._pace < STILL * self.square.side

    def expected(self, time: float) -> Square:
        ahead = self._velocity * min(time - self.time, LONGEST_GUESS)
        return Square(self.square.centre + ahead, self.square.side, self.square.angle)

    def follow(self, measured: Floats, time: float) -> None:
        """The head as a whole is filtered apart from its features, so a blink does not shake it."""
        seconds, side = time - self.time, self.square.side
        least = eased(seconds, SETTLING)
        old, new = as_complex(self.points), as_complex(measured)
        spread, centre = old - old.mean(), new.mean()
        rigid = spread * (np.vdot(spread, new) / np.vdot(spread, spread)) + centre

        head = rigid - old
        moved = np.vdot(head, head).real / len(head)
        head *= max(moved / (moved + (HEAD_JITTER * side) ** 2), least)
        own = np.stack([(new - rigid).real, (new - rigid).imag, (measured - self.points)[:, 2]], 1)
        moved = np.einsum("ij,ij->i", own, own)
        own *= np.maximum(moved / (moved + (POINT_JITTER * side) ** 2), least)[:, None]
        own[:, 0] += head.real
        own[:, 1] += head.imag

        before, self.points, self.time = self.square.centre, self.points + own, time
        self.square = square_round(self.points)
        if seconds > 0:
            self._velocity = (self.square.centre - before) / seconds
            self._pace += eased(seconds, LONGEST_GUESS) * (abs(self._velocity) - self._pace)
