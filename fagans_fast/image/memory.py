"""Where arrays lie in memory, so that no result is written over what is still needed."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Pixels

GPU_OVERLAP = "on the GPU, out must be the image itself, or lie apart from every image"


class Layout(NamedTuple):
    """Of an array on the host or on the GPU. The two share one space of addresses."""

    address: int
    shape: Sequence[int]
    strides: Sequence[int]
    dtype: str

    @classmethod
    def of(cls, array: Any) -> "Layout":
        if isinstance(array, np.ndarray):
            return cls(array.ctypes.data, array.shape, array.strides, array.dtype.str)
        # -1 is DLPack's word for waiting on no stream.
        return cls(*_core.read_dlpack(array.__dlpack__(stream=-1)))

    @property
    def sample_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize

    def span(self) -> tuple[int, int]:
        """The address of its first byte, and the one after its last."""
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        return (
            self.address + sum(reach for reach in reaches if reach < 0),
            self.address + sum(reach for reach in reaches if reach > 0) + self.sample_bytes,
        )

    def is_nested(self) -> bool:
        """Whether each axis steps over all the finer ones, so that no two samples overlap."""
        extent = self.sample_bytes
        for step, size in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if size > 1 and step < extent:
                return False
            extent += (size - 1) * step
        return True


def is_cuda_array(image: object) -> bool:
    """By DLPack's numbers for CUDA's memory and its managed memory."""
    device = getattr(image, "__dlpack_device__", None)
    return device is not None and device()[0] in (2, 13)


def overwritten(images: Sequence[Layout], outs: Sequence[Layout]) -> set[int]:
    """The images that share memory with any out, unless that is their own and the very same view.

    Outs that share memory are refused, since no result could be right.
    """
    count, found = len(outs), set()
    layouts = dict(enumerate(outs))
    layouts |= {count + i: image for i, image in enumerate(images) if image != outs[i]}
    for start, end, members in _clusters(layouts):
        written = [layouts[member] for member in members if member < count]
        if not written or (len(members) == 1 and written[0].is_nested()):
            continue
        # The tiles of one sheet interleave without overlapping, and comparing all their pairs would
        # take quadratic time. So the outs are marked on a map of that memory.
        marks = np.zeros(end - start, np.uint8)
        for out in written:
            view = _view(marks, start, out)
            view[...] = np.iinfo(view.dtype).max
        if np.count_nonzero(marks) < sum(math.prod(o.shape) * o.sample_bytes for o in written):
            raise ValueError("out overlaps itself: each result needs memory of its own")
        read = (member for member in members if member >= count)
        found |= {member - count for member in read if _view(marks, start, layouts[member]).any()}
    return found


def apart_from(outs: Sequence[Any], images: Sequence[Any]) -> list[Any]:
    """The images, with a copy in place of each that the outs would overwrite."""
    at_risk = overwritten([*map(Layout.of, images)], [*map(Layout.of, outs)])
    if not all(isinstance(images[index], np.ndarray) for index in at_risk):
        raise ValueError(GPU_OVERLAP)
    return [image.copy() if index in at_risk else image for index, image in enumerate(images)]


def _clusters(layouts: dict[int, Layout]) -> Iterator[tuple[int, int, list[int]]]:
    """Each stretch of memory in which spans overlap, and the layouts that lie in it."""
    spans = sorted((*each.span(), key) for key, each in layouts.items() if all(each.shape))
    start, end, members = 0, 0, list[int]()
    for low, high, key in spans:
        if low >= end:
            yield start, end, members
            start, members = low, []
        end = max(end, high)
        members.append(key)
    yield start, end, members


def _view(marks: Pixels, start: int, layout: Layout) -> Pixels:
    offset, dtype = layout.address - start, f"u{layout.sample_bytes}"
    return np.ndarray(layout.shape, dtype, marks, offset, layout.strides)
