"""Exports edits as two 16-bit layers for a photo editor. Mid-grey in either changes nothing.

Both are derived from the renderer's output, so they include its guard rails.
"""

from collections.abc import Sequence

import numpy as np

from fagans_fast.base.arrays import Box, Floats, Pixels, within
from fagans_fast.image.photo import Photo
from fagans_fast.render.layers import Layer, changed_boxes, only_gain, only_warp, seen_from
from fagans_fast.render.renderer import draw

MID_GREY = 2**15
MAX_OFFSET = 128
"""In pixels: the offset that black and white mean, as in Photoshop's Displace filter at 100%."""


def gain_layer(photo: Photo, layers: Sequence[Layer], keep: Pixels | None) -> Pixels:
    """The colour change, as a layer to put over the photo in Hard Light mode."""
    colours = photo.space.colours if photo.space else min(photo.pixels.shape[2], 3)
    result = np.full((photo.height, photo.width, colours), MID_GREY, np.uint16)
    gains = only_gain(layers)
    for box in changed_boxes(gains, photo.width, photo.height):
        pixels = photo.part(box)[..., :colours]
        before = pixels / np.float32(np.iinfo(pixels.dtype).max)
        change = (
            _render_box(
                Photo(before.copy(), threads=photo.threads, space=photo.space), box, gains, keep
            )
            - before
        )
        # Hard Light multiplies below mid-grey, and screens above it.
        headroom = np.where(change < 0, before, 1 - before)
        within(result, box)[...] = _to_uint16(change / np.maximum(headroom, 1e-6))
    return result


def displacement_layer(photo: Photo, layers: Sequence[Layer], keep: Pixels | None) -> Pixels:
    """The warp, as a displacement map: red is the source's offset to the right, green down."""
    result = np.full((photo.height, photo.width, 3), MID_GREY, np.uint16)
    warps = only_warp(layers)
    for box in changed_boxes(warps, photo.width, photo.height):
        part = within(result, box)
        side = max(part.shape)
        for axis, coordinates in enumerate(
            np.indices(part.shape[:2], np.float32)[::-1, ..., None] / side
        ):
            warped = _render_box(Photo(coordinates.copy(), threads=photo.threads), box, warps, keep)
            part[..., axis, None] = _to_uint16((warped - coordinates) * (side / MAX_OFFSET))
    return result


def _render_box(part: Photo, box: Box, layers: Sequence[Layer], keep: Pixels | None) -> Floats:
    draw(part, part.pixels, seen_from(box, layers), None if keep is None else within(keep, box))
    return part.pixels


def _to_uint16(amounts: Floats) -> Pixels:
    levels: Pixels = np.rint(MID_GREY * (1 + amounts)).clip(0, 2 * MID_GREY - 1)
    return levels
