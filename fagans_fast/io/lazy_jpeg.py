"""Decodes a JPEG on demand: only the regions that are read at full resolution, around faces."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Floats, Pixels, within
from fagans_fast.image.photo import Photo
from fagans_fast.io.orientation import UPRIGHT, stored_box, upright

Value = TypeVar("Value")

CELL = 64
BLOCK = 8
# At this downscale, a rough crop averages whole blocks anyway, so it reads the 1/8 preview.
MIN_PREVIEW_SCALE = 12


class LazyPixels:
    """Decodes a JPEG into `stored`, cell by cell. Thread-safe."""

    def __init__(self, jpeg: _core.Jpeg, stored: Pixels) -> None:
        self._jpeg, self._stored = jpeg, stored
        self._missing = np.ones([-(-side // CELL) for side in stored.shape[:2]], bool)
        self._preview: Pixels | None = None
        self._lock = threading.Lock()

    def preview(self) -> Pixels:
        """The image at 1/8 scale: one pixel for each DCT block."""
        with self._lock:
            if self._preview is None:
                self._preview = self._jpeg.preview()
            return self._preview

    def fill(self, box: Box) -> None:
        """Decodes the box's missing cells. Decoded ones are kept: they may have been retouched."""
        height, width, _ = self._stored.shape
        left, top, right, bottom = (
            box[0] // CELL,
            box[1] // CELL,
            -(-box[2] // CELL),
            -(-box[3] // CELL),
        )
        with self._lock:
            cells = within(self._missing, (left, top, right, bottom))
            for row, y, y_end in _runs(map(tuple, cells.tolist()), top):
                for missing, x, x_end in _runs(row, left):
                    if missing:
                        part = (
                            x * CELL,
                            y * CELL,
                            min(x_end * CELL, width),
                            min(y_end * CELL, height),
                        )
                        self._jpeg.decode(part, self._stored)
            cells[...] = False


def _runs(values: Iterable[Value], start: int) -> Iterator[tuple[Value, int, int]]:
    for value, run in groupby(values):
        end = start + len(list(run))
        yield value, start, end
        start = end


@dataclass(frozen=True, kw_only=True)
class LazyPhoto(Photo):
    lazy: LazyPixels
    orientation: int

    def part(self, box: Box) -> Pixels:
        self.lazy.fill(stored_box(box, self.pixels, self.orientation))
        return super().part(box)

    def crop(self, scale: complex, shift: complex, size: int, **options: bool) -> Floats:
        if options.get("rough") and abs(scale) >= MIN_PREVIEW_SCALE:
            _, down, across = UPRIGHT[self.orientation]
            # Along a flipped axis, the partial blocks come first.
            overhang = complex(
                -self.width % BLOCK * (across < 0), -self.height % BLOCK * (down < 0)
            )
            centre = (BLOCK - 1) / 2 * (1 + 1j) - overhang
            preview = Photo(upright(self.lazy.preview(), self.orientation), space=self.space)
            return preview.crop(scale / BLOCK, (shift - centre) / BLOCK, size, **options)
        corners = [shift + scale * size * corner for corner in (0, 1, 1j, 1 + 1j)]
        margin = 2 * abs(scale) + 2
        left, right = _span([corner.real for corner in corners], margin, self.width)
        top, bottom = _span([corner.imag for corner in corners], margin, self.height)
        self.part((left, top, right, bottom))
        return super().crop(scale, shift, size, **options)


def _span(coordinates: list[float], margin: float, extent: int) -> tuple[int, int]:
    """The pixel range that a crop reads. Outside the photo, a crop repeats the edge."""
    low, high = (min(max(value, 0), extent) for value in (min(coordinates), max(coordinates)))
    return max(math.floor(low - margin), 0), min(math.ceil(high + margin), extent)
