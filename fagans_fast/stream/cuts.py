"""Tells a cut from movement and from a change of light."""

from functools import lru_cache

import numpy as np

from fagans_fast.base.arrays import Floats, Pixels

BLOCKS, SAMPLES = 12, 3
"""Across and down the frame, and across and down each block."""
# The mean change of the blocks, as a share of their mean. A cut changes this much at least, and
# this many times as much as the frame before it did, which a pan does not.
MIN_CHANGE, SUDDEN = 0.12, 3


@lru_cache(maxsize=8)
def _sampling(extent: int) -> tuple[slice, Floats]:
    """Which rows or columns to look at, and the matrix that sums them by block."""
    step = max(extent // (BLOCKS * SAMPLES), 1)
    places = np.arange(step // 2, extent, step)
    blocks = places * BLOCKS // extent == np.arange(BLOCKS)[:, None]
    return slice(step // 2, None, step), blocks.astype(np.float32)


def _sketch(pixels: Pixels) -> Floats:
    (rows, down), (columns, across) = map(_sampling, pixels.shape[:2])
    samples = pixels[rows, columns, min(1, pixels.shape[2] - 1)].astype(np.float32)
    blocks: Floats = down @ samples @ across.T
    return blocks / (float(blocks.sum()) + 1e-6)


class CutFinder:
    def __init__(self) -> None:
        self._last: Floats | None = None
        self._change = 0.0

    def is_cut(self, pixels: Pixels) -> bool:
        """Takes every frame in turn: its luma, or its RGB."""
        last, self._last = self._last, _sketch(pixels)
        if last is None:
            return True
        change = float(np.abs(self._last - last).sum())
        cut = change > max(MIN_CHANGE, SUDDEN * self._change)
        # Doubled frames must not make a pan look sudden.
        self._change = max(change, self._change / 2)
        return cut
