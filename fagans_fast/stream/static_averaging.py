"""Keeps a sensor's noise from shaking the edit of a face that does not move."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from fagans_fast import _core
from fagans_fast.render.layers import Layer, changed_boxes
from fagans_fast.stream.frames import Frame

FLOAT_STEP = 2.0**-20


class StaticAverager:
    def __init__(self) -> None:
        self._planes: dict[object, _core.StillEdit] = defaultdict(_core.StillEdit)

    @contextmanager
    def holding(self, frame: Frame, layers: Sequence[Layer]) -> Iterator[None]:
        """Goes round the drawing of a frame. `layers` are those of its still faces, as stored."""
        if not layers:
            self._planes.clear()
            yield
            return
        coding, (height, width, _) = frame.coding, frame.planes[0].shape
        boxes = changed_boxes(layers, width, height)
        held = [(plane, self._planes[i, plane.dtype]) for i, plane in enumerate(frame.planes[:3])]
        for index, (plane, still) in enumerate(held):
            x, y = coding.subsampling if coding and index else (1, 1)
            scaled = [(box[0] // x, box[1] // y, -(-box[2] // x), -(-box[3] // y)) for box in boxes]
            still.record(plane, scaled, threads=frame.threads)
        yield
        for plane, still in held:
            if coding:
                step, largest = 2**coding.unused_bits, (2**coding.bits - 1) << coding.unused_bits
            elif plane.dtype.kind == "f":
                step, largest = FLOAT_STEP, 1
            else:
                step, largest = 1, np.iinfo(plane.dtype).max
            still.average(plane, step=step, largest=largest, threads=frame.threads)
