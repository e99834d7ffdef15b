"""Takes a batch of images apart."""

import os
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import Any

import numpy as np

from fagans_fast.image.memory import apart_from
from fagans_fast.image.validation import check_out
from fagans_fast.io.sources import is_cuda_array

# Of arrays on the host. A group's copies lie on the GPU together.
MOST_BYTES = 2**28


def groups(images: Any, outs: Any, most: int) -> Iterator[list[tuple[Any, Any]]]:
    """Each image with its `out`, up to `most` at a time. An array on the GPU stays whole."""
    if is_cuda_array(images) or isinstance(images, np.ndarray):
        if len(images.shape) != 4:
            raise ValueError(f"images has shape {tuple(images.shape)}; a batch has four axes")
    elif not isinstance(images, Iterable) or isinstance(images, str | bytes | bytearray):
        raise TypeError(f"images must be a list or an array of images, not {type(images).__name__}")
    if is_cuda_array(images):
        yield [(images, outs)]
        return
    # Anything else may fill one buffer again and again, as a camera does.
    lazy = not isinstance(images, list | tuple | np.ndarray)
    if lazy and outs is not None:
        raise TypeError(f"with out, images must be a list or an array, not {type(images).__name__}")
    group: list[tuple[Any, Any]] = []
    size = 0
    for image, out in ((i, None) for i in images) if outs is None else _pairs(images, outs):
        fleeting = lazy and most > 1 and not isinstance(image, str | bytes | os.PathLike)
        copied = fleeting and isinstance(image, np.ndarray)
        group.append((image.copy() if copied else image, out))
        if not is_cuda_array(image):
            # What a file holds is not known yet, so it counts as a large photo.
            size += image.nbytes if isinstance(image, np.ndarray) else MOST_BYTES // 16
        if len(group) == most or size >= MOST_BYTES or (fleeting and not copied):
            yield group
            group, size = [], 0
    if group:
        yield group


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
