"""Detects scene cuts, and tells them from camera motion and changes of light."""

from functools import lru_cache

import numpy as np

from fagans_fast.base.arrays import Floats, Pixels

BLOCKS, SAMPLES = 12, 3
"""Blocks along each side of the frame, and samples along each side of a block."""
# A frame's change is the mean change of its blocks, relative to their mean. At a cut it is at least
# MIN_CHANGE, and MIN_RATIO times that of the frame before, which rules out a pan.
MIN_CHANGE, MIN_RATIO = 0.12, 3


@lru_cache(maxsize=8)
def _sampling(extent: int) -> tuple[slice, Floats]:
    """The rows or columns to sample, and the matrix that sums the samples by block."""
    step = max(extent // (BLOCKS * SAMPLES), 1)
    positions = np.arange(step // 2, extent, step)
    blocks = positions * BLOCKS // extent == np.arange(BLOCKS)[:, None]
    return slice(step // 2, None, step), blocks.astype(np.float32)


def _block_brightness(pixels: Pixels) -> Floats:
    """The brightness of each block, normalised to a sum of 1 so that exposure cancels."""
    (rows, down), (columns, across) = map(_sampling, pixels.shape[:2])
    samples = pixels[rows, columns, min(1, pixels.shape[2] - 1)].astype(np.float32)
    blocks: Floats = down @ samples @ across.T
    return blocks / (float(blocks.sum()) + 1e-6)


class CutDetector:
    def __init__(self) -> None:
        self._last: Floats | None = None
        self._change = 0.0

    def is_cut(self, pixels: Pixels) -> bool:
        """Call once for each frame, with its luma or its RGB."""
        last, self._last = self._last, _block_brightness(pixels)
        if last is None:
            return True
        change = float(np.abs(self._last - last).sum())
        cut = change > max(MIN_CHANGE, MIN_RATIO * self._change)
        # Decays gradually, so that a pan with duplicated frames does not look like a cut.
        self._change = max(change, self._change / 2)
        return cut
