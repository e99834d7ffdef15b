"""Takes a batch of images apart."""

from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import Any

import numpy as np

from fagans_fast.arrays import safe_from
from fagans_fast.sources import is_on_card

# Of arrays on the host. A group's copies lie on the GPU together.
MOST_BYTES = 2**28


def groups(images: Any, outs: Any, most: int) -> Iterator[list[tuple[Any, Any]]]:
    """Each image with its `out`, up to `most` at a time. An array on the GPU stays whole."""
    if is_on_card(images) or isinstance(images, np.ndarray):
        if len(images.shape) != 4:
            raise ValueError(f"images has shape {tuple(images.shape)}; a batch has four axes")
    elif not isinstance(images, Iterable) or isinstance(images, str | bytes | bytearray):
        raise TypeError(f"images must be a list or an array of images, not {type(images).__name__}")
    if is_on_card(images):
        yield [(images, outs)]
        return
    if outs is not None and length_hint(outs, -1) != length_hint(images, -2):
        raise ValueError("out must hold one array for each image")
    if isinstance(images, np.ndarray) and isinstance(outs, np.ndarray):
        images = safe_from(images, outs)
    group: list[tuple[Any, Any]] = []
    size = 0
    for index, image in enumerate(images):
        group.append((image, None if outs is None else outs[index]))
        if not is_on_card(image):
            # What a file holds is not known yet, so it counts as a large photo.
            size += image.nbytes if isinstance(image, np.ndarray) else MOST_BYTES // 16
        if len(group) == most or size >= MOST_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
