"""Splits a batch of images into groups that are worked on together, and joins the results."""

import os
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from fagans_fast.image.memory import apart_from, is_cuda_array
from fagans_fast.image.validation import check_out

# Of arrays on the host. A group's copies lie on the GPU together.
MAX_BYTES = 2**28


class Item(NamedTuple):
    """An image as the caller gave it, and the array to render it into, if any."""

    image: Any
    out: Any = None


class Batch:
    """A list of images, an iterator over them, or an array whose first axis counts them."""

    def __init__(self, images: Any, out: Any = None, *, writes: bool) -> None:
        if is_cuda_array(images) or isinstance(images, np.ndarray):
            if len(images.shape) != 4:
                raise ValueError(f"images has shape {tuple(images.shape)}; a batch has four axes")
        elif not isinstance(images, Iterable) or isinstance(images, str | bytes | bytearray):
            raise TypeError(
                f"images must be a list or an array of images, not {type(images).__name__}"
            )
        if writes and out is None and isinstance(images, np.ndarray):
            out = np.empty(images.shape, images.dtype)
        self._images, self._out = images, out

    def groups(self, size: int) -> Iterator[list[Item]]:
        """Up to `size` items at a time. An array on the GPU stays one item."""
        images, outs = self._images, self._out
        if is_cuda_array(images):
            yield [Item(images, outs)]
            return
        # An iterator may yield the same buffer again and again, as a camera does.
        lazy = not isinstance(images, list | tuple | np.ndarray)
        if lazy and outs is not None:
            raise TypeError(
                f"with out, images must be a list or an array, not {type(images).__name__}"
            )
        group: list[Item] = []
        total = 0
        for image, out in map(Item, images) if outs is None else _pairs(images, outs):
            reused = lazy and size > 1 and not isinstance(image, str | bytes | os.PathLike)
            copied = reused and isinstance(image, np.ndarray)
            group.append(Item(image.copy() if copied else image, out))
            if not is_cuda_array(image):
                # What a file holds is not known yet, so it counts as a large photo.
                total += image.nbytes if isinstance(image, np.ndarray) else MAX_BYTES // 16
            if len(group) == size or total >= MAX_BYTES or (reused and not copied):
                yield group
                group, total = [], 0
        if group:
            yield group

    def joined(self, results: list[Any]) -> Any:
        """The items' results, in the form that the images came in."""
        if is_cuda_array(self._images):
            return results[0]
        return results if self._out is None else self._out


def _pairs(images: Any, outs: Any) -> Iterable[tuple[Any, Any]]:
    """All are checked before any is written."""
    if length_hint(outs, -1) != len(images):
        raise ValueError("out must hold one array for each image")
    images, outs = list(images), list(outs)
    for image, out in zip(images, outs, strict=True):
        if not is_cuda_array(image):
            check_out(out, image)
        elif not is_cuda_array(out):
            raise TypeError("out must be on the GPU, as the image is")
    return zip(apart_from(outs, images), outs, strict=True)
