"""The finer pass, which undoes spots."""

import numpy as np

from fagans_fast._core import CROP_SIZE
from fagans_fast.arrays import Floats
from fagans_fast.bundle import Bundle
from fagans_fast.network import Network

BLACK = 0.03
"""Added before the logarithm, to keep deep shadows and their noise in bounds."""
# The part of the crop that holds skin, even of a turned head.
ROWS, COLUMNS = (8, 216), (32, 192)


class SpotHealer:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        # One for the crop and one for the fine crop: the runtime is slower on sizes left open.
        self._networks = {
            factor: Network(
                bundle,
                "healer.onnx",
                threads,
                rows=factor * (ROWS[1] - ROWS[0]),
                columns=factor * (COLUMNS[1] - COLUMNS[0]),
            )
            for factor in (1, 2)
        }

    def __call__(self, crop: Floats, exposure: float) -> Floats:
        """A log gain of the crop's shape."""
        factor = crop.shape[1] // CROP_SIZE
        rows, columns = (slice(factor * start, factor * end) for start, end in (ROWS, COLUMNS))
        log = crop[:, rows, columns] * np.float32(exposure)
        np.minimum(log, 1, out=log)
        log += BLACK
        ((gain,),) = self._networks[factor](log_crop=np.log(log, out=log)[None])
        healing = np.zeros_like(crop)
        is_grey = np.array_equal(log[0], log[1])
        healing[:, rows, columns] = gain.mean(0) if is_grey else gain
        return healing
