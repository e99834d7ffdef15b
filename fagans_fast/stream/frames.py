"""A frame's stored planes (RGB or YUV), and the upright RGB view that the networks read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.image.colour import ColourSpace
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import similarity
from fagans_fast.render.layers import Layer, only_warp, placed
from fagans_fast.render.renderer import draw

# The luma coefficients of red and blue (Kr, Kb).
MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
IDENTITY = np.eye(3)


def usual_matrix(width: int, height: int) -> str:
    """The colour matrix that players assume for an untagged video."""
    return "bt709" if width >= 1280 or height > 576 else "bt601"


@dataclass(frozen=True)
class YuvCoding:
    matrix: str
    full_range: bool = False
    bits: int = 8
    unused_bits: int = 0
    """Padding below each sample's bits: six in P010."""
    subsampling: tuple[int, int] = (2, 2)
    """Of the chroma: horizontal, vertical."""

    def frame(self, planes: Sequence[Pixels]) -> _core.YuvFrame:
        step = 2**self.unused_bits
        level, span = step * 2 ** (self.bits - 8), step * (2**self.bits - 1)
        red, blue = MATRICES[self.matrix]
        return _core.YuvFrame(
            planes,
            subsampling=self.subsampling,
            red_share=red,
            blue_share=blue,
            black=0 if self.full_range else 16 * level,
            luma_range=span if self.full_range else 219 * level,
            chroma_range=span if self.full_range else 224 * level,
            neutral=128 * level,
            step=step,
        )


@dataclass(frozen=True, eq=False)
class Display:
    """The rotation and pixel aspect ratio that turn the stored frame into the displayed one."""

    width: int
    height: int
    to_stored: Floats
    """The 3 x 3 transform from displayed to stored coordinates."""

    def resample(self, displayed: Pixels, width: int, height: int) -> Pixels:
        """Resamples a displayed uint8 plane bilinearly onto the stored grid.

        Rotations must be multiples of 90 degrees.
        """
        to_displayed = np.linalg.inv(self.to_stored)[:2]
        is_transposed = not to_displayed[0, 0]
        samples = displayed
        counts = (height, width) if is_transposed else (width, height)
        for axis, (*steps, start), count in zip((1, 0), to_displayed, counts, strict=True):
            positions = np.arange(count) * sum(steps) + start
            samples = _interpolate(samples, positions, axis)
        if samples.dtype != np.uint8:
            samples = np.add(samples, 0.5, out=samples).astype(np.uint8)
        return np.ascontiguousarray(samples.T if is_transposed else samples)


def _interpolate(plane: Pixels, positions: Floats, axis: int) -> Pixels:
    """Interpolates linearly along one axis, and repeats the edge."""
    whole = np.floor(positions)
    before = plane.take(whole.astype(int), axis, mode="clip")
    if (whole == positions).all():
        return before
    after = plane.take(whole.astype(int) + 1, axis, mode="clip")
    blended: Pixels = np.subtract(after, before, dtype=np.float32)
    blended *= np.expand_dims(positions - whole, 1 - axis).astype(np.float32)
    blended += before
    return blended


@dataclass(frozen=True, kw_only=True)
class _DisplayedPhoto(Photo):
    """Rotates, stretches and converts only the crops that are read. `pixels` are as stored."""

    display: Display
    yuv: _core.YuvFrame | None

    @property
    def width(self) -> int:
        return self.display.width

    @property
    def height(self) -> int:
        return self.display.height

    def crop(self, scale: complex, shift: complex, size: int, **options: bool) -> Floats:
        to_stored = self.display.to_stored[:2]
        transform = to_stored[:, :2] @ similarity(scale, shift)
        transform[:, 2] += to_stored[:, 2]
        if self.yuv is not None:
            return self.yuv.crop(transform, size, threads=self.threads, **options)
        return _core.crop(
            self.pixels, transform, size, bgr=self.bgr, threads=self.threads, **options
        )


@dataclass(frozen=True, eq=False)
class Frame:
    planes: Sequence[Pixels]
    """Each (height, width, channels): one of grey, RGB or RGBA; or Y, U, V and perhaps alpha."""
    threads: int = 1
    coding: YuvCoding | None = None
    display: Display | None = None
    bgr: bool = False
    space: ColourSpace | None = None
    """Used only for RGB frames without a `display`."""

    @cached_property
    def _yuv(self) -> _core.YuvFrame | None:
        return self.coding.frame(self.planes[:3]) if self.coding else None

    @cached_property
    def photo(self) -> Photo:
        pixels = self.planes[0]
        if self.coding is None and self.display is None:
            return Photo(pixels, self.bgr, self.threads, self.space)
        display = self.display or Display(pixels.shape[1], pixels.shape[0], IDENTITY)
        return _DisplayedPhoto(pixels, self.bgr, self.threads, display=display, yuv=self._yuv)

    def mask_to_stored(self, mask: Pixels) -> Pixels:
        """Converts a mask from displayed to stored coordinates."""
        if self.display is None:
            return mask
        height, width = self.planes[0].shape[:2]
        return self.display.resample(mask[..., 0], width, height)[..., None]

    def layers_to_stored(self, layers: Sequence[Layer]) -> Sequence[Layer]:
        """Converts layers from displayed to stored coordinates."""
        if self.display is None:
            return layers
        return placed(layers, np.linalg.inv(self.display.to_stored))

    def draw(self, layers: Sequence[Layer], keep: Pixels | None, original: "Frame") -> None:
        """Renders in place. `layers` and `keep` are in stored coordinates.

        `original` is this frame, or the one that it was copied from.
        """
        if self._yuv is None:
            photo = Photo(original.planes[0], self.bgr, self.threads, self.space)
            return draw(photo, self.planes[0], layers, keep)
        self._yuv.render(layers, keep=keep, threads=self.threads)
        for alpha in self.planes[3:]:
            draw(Photo(alpha, threads=self.threads), alpha, only_warp(layers), keep)
