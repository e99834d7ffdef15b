"""The photos that are timed. Each holds one face unless its name says otherwise."""

from collections.abc import Callable

import numpy as np

from fagans_fast.base.arrays import Pixels
from tests.support.photos import grid, london, london_people, photo, resized

SIZES: dict[str, Callable[[], Pixels]] = {
    "224 px": lambda: resized(london("001")[250:1100, 250:1100], 224 / 850),
    "1080p": lambda: np.pad(resized(london("001"), 0.8), ((0, 0), (420, 420), (0, 0)), "edge"),
    "12 MP": lambda: photo("portraits/large_kathryn_hire.jpg")[:, 100:3100].copy(),
}


def crowd(faces: int) -> Pixels:
    """A 2700 x 1080 picture with room for ten faces, each 215 pixels tall."""
    cells = [resized(london(person), 0.4) for person in london_people()[:faces]]
    blank = np.full_like(cells[0], 200)
    picture: Pixels = grid(cells + [blank] * (10 - faces), 5)
    return picture
