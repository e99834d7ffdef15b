"""Rotated square regions of interest. A point is x + iy, so rotating is multiplying."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats


def similarity(scale: complex, shift: complex) -> Floats:
    """The 2 x 3 matrix of z -> scale * z + shift."""
    return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])


def towards(scale: complex, shift: complex, corner: complex = 0) -> Floats:
    """From the photo to a grid whose point z lies at scale * z + shift, counted from `corner`."""
    return similarity(1 / scale, -shift / scale - corner)


def as_complex(points: Floats) -> np.ndarray:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


class Roi(NamedTuple):
    centre: complex
    side: float
    angle: float = 0.0
    """Of its top edge, in radians, clockwise on the screen."""

    def placement(self, size: int) -> tuple[complex, complex]:
        """The scale and shift that lay a picture of `size` pixels over it."""
        return _core.placement(self, size)

    def scaled(self, factor: float) -> "Roi":
        return Roi(self.centre, self.side * factor, self.angle)

    def turned(self, angle: float) -> "Roi":
        return Roi(self.centre, self.side, self.angle + angle)

    def angle_to(self, other: "Roi") -> float:
        return abs(cmath.phase(cmath.rect(1, self.angle - other.angle)))

    def is_close_to(self, other: "Roi", tolerance: float) -> bool:
        """In place (as a share of the side), in size (as a log ratio) and in angle."""
        shift = 2 * abs(self.centre - other.centre) / other.side
        return max(shift, abs(math.log(self.side / other.side)), self.angle_to(other)) < tolerance
