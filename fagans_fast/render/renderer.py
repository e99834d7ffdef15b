"""Runs the renderer on a photo of any colour space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Floats, Pixels, within
from fagans_fast.image.colour import ColourSpace
from fagans_fast.image.photo import Photo
from fagans_fast.render.settings import Layer
from fagans_fast.retouch.edit import GAIN_PLANES, NO_MESH

# In pixels. Sampling looks one pixel further, and a box's edge must stay unchanged.
MARGIN = 3
# Pixels that are held as floats at one time.
BAND = 2**17


class RenderJob(NamedTuple):
    photo: Photo
    target: Pixels
    layers: Sequence[Layer]
    keep: Pixels | None


def draw(photo: Photo, target: Pixels, layers: Sequence[Layer], keep: Pixels | None) -> None:
    """`target` holds the photo's pixels already. With a colour space, it is the very same array."""

    def render(
        source: Pixels, target: Pixels, layers: Sequence[Layer], keep: Pixels | None
    ) -> None:
        _core.render(source, target, layers, keep=keep, bgr=photo.bgr, threads=photo.threads)

    def render_part(part: Pixels, box: Box, layers: Sequence[Layer]) -> None:
        render(part, part, seen_from(box, layers), None if keep is None else within(keep, box))

    if photo.space is None or _needs_no_conversion(photo.space, target, layers):
        return render(photo.pixels, target, layers, keep)
    # The gain is an sRGB affair, while moving pixels needs no colour space. So they go in turn.
    gains, warps = only_gain(layers), only_warp(layers)
    for left, top, right, bottom in changed_boxes(gains, photo.width, photo.height):
        rows = max(BAND // (right - left), 16)
        for y in range(top, bottom, rows):
            band = (left, y, right, min(y + rows, bottom))
            srgb = photo.space.to_srgb(within(target, band))
            render_part(srgb, band, gains)
            photo.space.match(within(target, band), srgb)
    for box in changed_boxes(warps, photo.width, photo.height):
        part = within(target, box)
        if part.shape[2] == 2:  # As RGBA, so that alpha weights the grey.
            rgba = part.take([0, 0, 0, 1], axis=2)
            render_part(rgba, box, warps)
            part[...] = rgba[..., 2:]
        elif photo.is_cmyk:  # Black ink is no alpha.
            for channel in range(part.shape[2]):
                render_part(part[..., channel, None], box, warps)
        else:
            render_part(part, box, warps)


def _needs_no_conversion(space: ColourSpace, pixels: Pixels, layers: Sequence[Layer]) -> bool:
    """Applied as it is, a gain then errs by less than rounding twice would. A patch is colours."""
    patched = any(len(gain) > GAIN_PLANES for _, _, _, gain, _ in layers)
    return space.is_near_srgb and pixels.dtype == np.uint8 and not patched


def only_gain(layers: Sequence[Layer]) -> list[Layer]:
    return [
        (to_gain, NO_MESH, to_gain, gain, [0.0, *amounts[1:]])
        for _, _, to_gain, gain, amounts in layers
        if any(amounts[1:])
    ]


def only_warp(layers: Sequence[Layer]) -> list[Layer]:
    return [
        (to_mesh, mesh, to_mesh, np.zeros((len(gain), *NO_MESH.shape[1:])), [amounts[0], 0, 0, 0])
        for to_mesh, mesh, _, gain, amounts in layers
        if amounts[0]
    ]


def seen_from(box: Box, layers: Sequence[Layer]) -> list[Layer]:
    """The layers, for the part of the photo in `box`."""
    return placed(layers, np.array([[1, 0, box[0]], [0, 1, box[1]], [0, 0, 1]]))


def placed(layers: Sequence[Layer], to_photo: Floats) -> list[Layer]:
    """The layers, over pixels from which that 3 x 3 matrix leads to the photo's."""
    return [
        (to_mesh @ to_photo, mesh, to_gain @ to_photo, gain, amounts)
        for to_mesh, mesh, to_gain, gain, amounts in layers
    ]


def changed_boxes(layers: Sequence[Layer], width: int, height: int) -> list[Box]:
    """Boxes that do not overlap, outside which the layers change nothing."""
    boxes: list[Box] = []
    for to_mesh, mesh, to_gain, gain, _ in layers:
        corners = np.hstack([_corners(to_mesh, mesh), _corners(to_gain, gain)])
        left, top = np.maximum(corners.min(axis=1) - MARGIN, 0).astype(int).tolist()
        right, bottom = (
            np.minimum(corners.max(axis=1) + MARGIN + 1, (width, height)).astype(int).tolist()
        )
        box = (left, top, right, bottom)
        if left < right and top < bottom:
            while other := next((other for other in boxes if _overlap(box, other)), None):
                boxes.remove(other)
                box = around([box, other])
            boxes.append(box)
    return boxes


def around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _corners(to_grid: Floats, grid: Floats) -> Floats:
    _, rows, columns = grid.shape
    corners = np.array([[0, columns - 1, 0, columns - 1], [0, 0, rows - 1, rows - 1]])
    return np.linalg.solve(to_grid[:, :2], corners - to_grid[:, 2:])


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
