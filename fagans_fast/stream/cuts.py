"""Tells a cut from movement and from a change of light."""

import numpy as np

from fagans_fast.arrays import Floats, Pixels

BLOCKS, SAMPLES = 12, 4
"""Across and down the frame, and across and down each block."""
# The mean change of the blocks, as a share of their mean. A cut changes this much at least, and
# this many times as much as the frame before it did, which a pan does not.
LEAST_CHANGE, SUDDEN = 0.12, 3


def _sketch(pixels: Pixels) -> Floats:
    rows, columns = (
        (np.arange(BLOCKS * SAMPLES) * 2 + 1) * extent // (2 * BLOCKS * SAMPLES)
        for extent in pixels.shape[:2]
    )
    samples = pixels[rows[:, None], columns, min(1, pixels.shape[2] - 1)].astype(np.float32)
    blocks: Floats = samples.reshape(BLOCKS, SAMPLES, BLOCKS, SAMPLES).sum((1, 3))
    return blocks / (blocks.sum() + 1e-6)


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
        cut = change > max(LEAST_CHANGE, SUDDEN * self._change)
        # Doubled frames must not make a pan look sudden.
        self._change = max(change, self._change / 2)
        return cut
