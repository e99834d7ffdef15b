"""Runs the renderer on a photo of any colour space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Pixels, within
from fagans_fast.image.colour import ColourSpace
from fagans_fast.image.photo import AnyPhoto, Photo, host_photo
from fagans_fast.render.layers import Layer, changed_boxes, only_gain, only_warp, seen_from
from fagans_fast.retouch.edit import GAIN_PLANES

# Pixels that are held as floats at one time.
BAND = 2**17


class RenderJob(NamedTuple):
    photo: AnyPhoto
    target: Pixels | _core.DeviceImage
    """Where the photo is: on the host, or on the GPU."""
    layers: Sequence[Layer]
    keep: Pixels | None


def draw_on_cpu(job: RenderJob) -> None:
    assert isinstance(job.target, np.ndarray)
    draw(host_photo(job.photo), job.target, job.layers, job.keep)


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
    # The gain is defined in sRGB, while the warp needs no conversion. So they are applied apart.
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
        elif photo.is_cmyk:  # The fourth channel is black ink, not alpha.
            for channel in range(part.shape[2]):
                render_part(part[..., channel, None], box, warps)
        else:
            render_part(part, box, warps)


def _needs_no_conversion(space: ColourSpace, pixels: Pixels, layers: Sequence[Layer]) -> bool:
    """Then an unconverted gain errs less than two conversions would. A patch always needs them."""
    patched = any(layer.gain.shape[0] > GAIN_PLANES for layer in layers)
    return space.is_near_srgb and pixels.dtype == np.uint8 and not patched
