"""Converts between stored and displayed pixels for the eight EXIF orientations."""

from fagans_fast.base.arrays import Box, Pixels

# Whether to swap rows and columns, then the steps down and across.
UPRIGHT = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(stored: Pixels, orientation: int) -> Pixels:
    """A view of the pixels as they are displayed. Writing to it writes to `stored`."""
    swap, down, across = UPRIGHT[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[::down, ::across]


def as_stored(displayed: Pixels, orientation: int) -> Pixels:
    """Undoes `upright`."""
    swap, down, across = UPRIGHT[orientation]
    flipped = displayed[::down, ::across]
    return flipped.swapaxes(0, 1) if swap else flipped


def stored_box(box: Box, displayed: Pixels, orientation: int) -> Box:
    swap, down, across = UPRIGHT[orientation]
    height, width = displayed.shape[:2]
    left, top, right, bottom = box
    if across < 0:
        left, right = width - right, width - left
    if down < 0:
        top, bottom = height - bottom, height - top
    return (top, left, bottom, right) if swap else (left, top, right, bottom)
