"""An edit as two 16-bit pictures for a photo editor. Mid-grey in either changes nothing.

Both are read off what the renderer does, so they hold its guard rails too.
"""

from collections.abc import Sequence

import numpy as np

from fagans_fast.base.arrays import Box, Floats, Pixels, within
from fagans_fast.image.photo import Photo
from fagans_fast.render.layers import Layer, changed_boxes, only_gain, only_warp, seen_from
from fagans_fast.render.renderer import draw

GREY = 2**15
LONGEST_MOVE = 128
"""In pixels: what black and white stand for, as in Photoshop's Displace filter at 100%."""


def gain_layer(photo: Photo, layers: Sequence[Layer], keep: Pixels | None) -> Pixels:
    """In Hard Light mode over the photo, it gives the change of colour."""
    colours = photo.space.colours if photo.space else min(photo.pixels.shape[2], 3)
    result = np.full((photo.height, photo.width, colours), GREY, np.uint16)
    gains = only_gain(layers)
    for box in changed_boxes(gains, photo.width, photo.height):
        pixels = photo.part(box)[..., :colours]
        before = pixels / np.float32(np.iinfo(pixels.dtype).max)
        change = (
            _drawn(Photo(before.copy(), threads=photo.threads, space=photo.space), box, gains, keep)
            - before
        )
        # Below mid-grey the mode multiplies, and above it, it screens.
        room = np.where(change < 0, before, 1 - before)
        within(result, box)[...] = _levels(change / np.maximum(room, 1e-6))
    return result


def displacement_layer(photo: Photo, layers: Sequence[Layer], keep: Pixels | None) -> Pixels:
    """Red says how far to the right a pixel is taken from, and green how far down."""
    result = np.full((photo.height, photo.width, 3), GREY, np.uint16)
    warps = only_warp(layers)
    for box in changed_boxes(warps, photo.width, photo.height):
        part = within(result, box)
        side = max(part.shape)
        for axis, places in enumerate(
            np.indices(part.shape[:2], np.float32)[::-1, ..., None] / side
        ):
            moved = _drawn(Photo(places.copy(), threads=photo.threads), box, warps, keep)
            part[..., axis, None] = _levels((moved - places) * (side / LONGEST_MOVE))
    return result


def _drawn(part: Photo, box: Box, layers: Sequence[Layer], keep: Pixels | None) -> Floats:
    draw(part, part.pixels, seen_from(box, layers), None if keep is None else within(keep, box))
    return part.pixels


def _levels(amounts: Floats) -> Pixels:
    levels: Pixels = np.rint(GREY * (1 + amounts)).clip(0, 2 * GREY - 1)
    return levels
