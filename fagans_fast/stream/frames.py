"""A frame's samples as they are stored, and the upright photo that the networks see in them."""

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

# Red's and blue's shares of the luma.
MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
SAME = np.eye(3)


def usual_matrix(width: int, height: int) -> str:
    """What players take a video to have if it does not say."""
    return "bt709" if width >= 1280 or height > 576 else "bt601"


@dataclass(frozen=True)
class YuvCoding:
    matrix: str
    full_range: bool = False
    bits: int = 8
    unused_bits: int = 0
    """Below each sample's own: six in P010."""
    subsampling: tuple[int, int] = (2, 2)
    """Across, and down."""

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
    """How stored samples are turned and stretched to be shown."""

    width: int
    height: int
    to_stored: Floats
    """(3, 3), from the pixels that are shown."""

    def resample(self, shown: Pixels, width: int, height: int) -> Pixels:
        """A plane of bytes, bilinearly at the stored samples. Turns are by right angles."""
        to_shown = np.linalg.inv(self.to_stored)[:2]
        is_turned = not to_shown[0, 0]
        samples = shown
        counts = (height, width) if is_turned else (width, height)
        for axis, (*steps, start), count in zip((1, 0), to_shown, counts, strict=True):
            places = np.arange(count) * sum(steps) + start
            samples = _interpolate(samples, places, axis)
        if samples.dtype != np.uint8:
            samples = np.add(samples, 0.5, out=samples).astype(np.uint8)
        return np.ascontiguousarray(samples.T if is_turned else samples)


def _interpolate(plane: Pixels, places: Floats, axis: int) -> Pixels:
    """Linearly along one axis. The edge repeats."""
    whole = np.floor(places)
    before = plane.take(whole.astype(int), axis, mode="clip")
    if (whole == places).all():
        return before
    after = plane.take(whole.astype(int) + 1, axis, mode="clip")
    blended: Pixels = np.subtract(after, before, dtype=np.float32)
    blended *= np.expand_dims(places - whole, 1 - axis).astype(np.float32)
    blended += before
    return blended


@dataclass(frozen=True, kw_only=True)
class _ShownPhoto(Photo):
    """Only its crops are ever turned, stretched or converted. `pixels` are as stored."""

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
        placed = to_stored[:, :2] @ similarity(scale, shift)
        placed[:, 2] += to_stored[:, 2]
        if self.yuv is not None:
            return self.yuv.crop(placed, size, threads=self.threads, **options)
        return _core.crop(self.pixels, placed, size, bgr=self.bgr, threads=self.threads, **options)


@dataclass(frozen=True, eq=False)
class Frame:
    planes: Sequence[Pixels]
    """Each (height, width, channels): one of grey, RGB or RGBA; or Y, U, V and perhaps alpha."""
    threads: int = 1
    coding: YuvCoding | None = None
    display: Display | None = None
    bgr: bool = False
    space: ColourSpace | None = None
    """Only for RGB that is shown as it is stored."""

    @cached_property
    def _yuv(self) -> _core.YuvFrame | None:
        return self.coding.frame(self.planes[:3]) if self.coding else None

    @cached_property
    def photo(self) -> Photo:
        pixels = self.planes[0]
        if self.coding is None and self.display is None:
            return Photo(pixels, self.bgr, self.threads, self.space)
        display = self.display or Display(pixels.shape[1], pixels.shape[0], SAME)
        return _ShownPhoto(pixels, self.bgr, self.threads, display=display, yuv=self._yuv)

    def as_stored(self, mask: Pixels) -> Pixels:
        """A mask of the picture that is shown, over the stored samples."""
        if self.display is None:
            return mask
        height, width = self.planes[0].shape[:2]
        return self.display.resample(mask[..., 0], width, height)[..., None]

    def placed(self, layers: Sequence[Layer]) -> Sequence[Layer]:
        """Layers of the picture that is shown, over the stored samples."""
        if self.display is None:
            return layers
        return placed(layers, np.linalg.inv(self.display.to_stored))

    def draw(self, layers: Sequence[Layer], keep: Pixels | None, original: "Frame") -> None:
        """`layers` and `keep` are as stored. `original` is this frame, or what it is a copy of."""
        if self._yuv is None:
            photo = Photo(original.planes[0], self.bgr, self.threads, self.space)
            return draw(photo, self.planes[0], layers, keep)
        self._yuv.render(layers, keep=keep, threads=self.threads)
        for alpha in self.planes[3:]:
            draw(Photo(alpha, threads=self.threads), alpha, only_warp(layers), keep)
