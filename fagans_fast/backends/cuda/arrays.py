"""Arrays that are on the GPU already, borrowed through DLPack."""

import sys
from typing import Any

import numpy as np

from fagans_fast import _core
from fagans_fast.errors import DeviceError
from fagans_fast.image.memory import GPU_OVERLAP, Layout, is_cuda_array, overwritten
from fagans_fast.image.photo import DevicePhoto
from fagans_fast.image.validation import DTYPES, check_unit_range
from fagans_fast.io.sources import Source

CHANNELS = (1, 3, 4)
LIBRARIES = ("torch", "cupy")


def _images(layout: Layout) -> list[_core.DeviceImage]:
    shape, strides = layout.shape, layout.strides
    if len(shape) == 2:
        shape, strides = [*shape, 1], [*strides, 0]
    if len(shape) == 3:
        shape, strides = [1, *shape], [0, *strides]
    if len(shape) != 4 or not (shape[3] in CHANNELS or shape[1] in CHANNELS):
        raise ValueError(
            f"image has shape {tuple(layout.shape)}; on the GPU it must be HW, HWC, CHW, NHWC "
            "or NCHW, with 1, 3 or 4 channels"
        )
    axes = (1, 2, 3) if shape[3] in CHANNELS else (2, 3, 1)
    form = (
        np.dtype(layout.dtype),
        [shape[axis] for axis in axes],
        [strides[axis] for axis in axes],
    )
    return [_core.DeviceImage(layout.address + i * strides[0], *form) for i in range(shape[0])]


def _empty_like(array: Any) -> Any:
    packages = {kind.__module__.partition(".")[0] for kind in type(array).__mro__}
    for name in packages.intersection(LIBRARIES):
        return sys.modules[name].empty_like(array)
    raise TypeError(f"a {type(array).__name__} on the GPU needs an array of its kind as out")


class Borrowed:
    """An image or a batch of them, and the array for the result. It keeps both alive."""

    def __init__(
        self, array: Any, out: Any, runner: _core.Runner, device: int, *, writes: bool
    ) -> None:
        self._runner, self._device = runner, device
        self._capsules: list[object] = []
        source = target = self._borrow("image", array)
        if source.dtype not in (names := [dtype.name for dtype in DTYPES]):
            raise TypeError(f"image has dtype {source.dtype}; it must be one of {', '.join(names)}")
        self._images = _images(source)
        self._result = _empty_like(array) if writes and out is None else out
        if writes:
            target = self._borrow("out", self._result)
            _check_target(source, target)
        self._targets = _images(target)
        for image in self._images if source.dtype == "float32" else ():
            check_unit_range("a float32 image", np.array(runner.range(image)))

    def _borrow(self, name: str, array: Any) -> Layout:
        if not is_cuda_array(array):
            raise TypeError(f"{name} must be on the GPU, as the image is")
        if (index := array.__dlpack_device__()[1]) != self._device:
            raise DeviceError(
                f"{name} is on GPU {index}, but this Enhancer works on GPU {self._device}: make "
                "one while that GPU is the current device"
            )
        # The array's library makes our stream wait for the caller's current one.
        self._capsules.append(array.__dlpack__(stream=self._runner.stream or None))
        return Layout(*_core.read_dlpack(self._capsules[-1]))

    def result(self) -> Any:
        return self._result

    def sources(self, bgr: bool, threads: int) -> list[Source[DevicePhoto]]:
        def source(image: _core.DeviceImage, target: _core.DeviceImage) -> Source[DevicePhoto]:
            return Source(DevicePhoto(image, bgr, threads), lambda: target, self.result)

        return list(map(source, self._images, self._targets))


def _check_target(source: Layout, target: Layout) -> None:
    if (target.dtype, target.shape) != (source.dtype, source.shape):
        raise ValueError(
            f"out is {target.dtype} {tuple(target.shape)}, but image is {source.dtype} "
            f"{tuple(source.shape)}"
        )
    if overwritten([source], [target]):
        raise ValueError(GPU_OVERLAP)
