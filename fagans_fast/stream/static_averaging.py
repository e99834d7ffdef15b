"""Averages the edit of a static face over frames, so that sensor noise does not make it flicker."""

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
        self._planes: dict[object, _core.StaticAverager] = defaultdict(_core.StaticAverager)

    @contextmanager
    def averaging(self, frame: Frame, layers: Sequence[Layer]) -> Iterator[None]:
        """Wraps the drawing of a frame. `layers` are its static faces', in stored coordinates."""
        if not layers:
            self._planes.clear()
            yield
            return
        coding, (height, width, _) = frame.coding, frame.planes[0].shape
        boxes = changed_boxes(layers, width, height)
        pairs = [(plane, self._planes[i, plane.dtype]) for i, plane in enumerate(frame.planes[:3])]
        for index, (plane, history) in enumerate(pairs):
            x, y = coding.subsampling if coding and index else (1, 1)
            scaled = [(box[0] // x, box[1] // y, -(-box[2] // x), -(-box[3] // y)) for box in boxes]
            history.record(plane, scaled, threads=frame.threads)
        yield
        for plane, history in pairs:
            if coding:
                step, largest = 2**coding.unused_bits, (2**coding.bits - 1) << coding.unused_bits
            elif plane.dtype.kind == "f":
                step, largest = FLOAT_STEP, 1
            else:
                step, largest = 1, np.iinfo(plane.dtype).max
            history.average(plane, step=step, max_value=largest, threads=frame.threads)
