"""The second network of the appearance branch, which removes pimples."""

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Floats
from fagans_fast.models.bundle import Bundle
from fagans_fast.models.network import Network

HEALER = "healer.onnx"
BLACK = 0.03
"""The core adds it before the logarithm, to keep deep shadows and their noise in bounds."""


def window_shape(factor: int) -> tuple[int, int, int]:
    """Of the part that the healer sees, in a crop of `factor` times the usual size."""
    left, top, right, bottom = _core.healer_window(factor * _core.CROP_SIZE)
    return 3, bottom - top, right - left


class SpotHealer:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        # One for the crop and one for the fine crop: the runtime is slower with dynamic axes.
        self._networks = {}
        for factor in (1, 2):
            shape = _, rows, columns = window_shape(factor)
            network = Network(bundle, HEALER, threads, rows=rows, columns=columns)
            self._networks[factor] = network.expect({"log_crop": shape}, {"healing": shape})

    def __call__(self, crop: Floats, exposure: float) -> Floats:
        """A log gain of the crop's shape."""
        log = _core.healer_input(crop, exposure)
        ((gain,),) = self._networks[crop.shape[1] // _core.CROP_SIZE](log_crop=log[None])
        left, top, right, bottom = _core.healer_window(crop.shape[1])
        healing = np.zeros_like(crop)
        healing[:, top:bottom, left:right] = (
            gain.mean(0) if np.array_equal(log[0], log[1]) else gain
        )
        return healing
