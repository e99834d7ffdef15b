"""Reads untrusted `.npz` files, and checks the shape and range of stored arrays."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int | str, ...]
"""A string is a named axis: any size above 0, equal wherever that name appears."""


@contextmanager
def open_npz(data: bytes, max_bytes: int) -> Iterator[Mapping[str, Any]]:
    """Yields the arrays by name, unpacked on access. Refuses pickles and zip bombs."""
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
            raise ValueError(f"its arrays are too large: they take over {max_bytes // 10**6} MB")
    with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
        yield arrays


def shape_matches(actual: tuple[int, ...], wanted: Shape, sizes: dict[str, int]) -> bool:
    """Whether a shape matches. `sizes` maps named axes to their sizes, and new ones are added."""
    return len(actual) == len(wanted) and all(
        0 < size == (sizes.setdefault(axis, size) if isinstance(axis, str) else axis)
        for size, axis in zip(actual, wanted, strict=True)
    )


def format_shape(shape: Shape, sizes: dict[str, int]) -> str:
    return f"({', '.join(str(sizes.get(str(axis), axis)) for axis in shape)})"


@dataclass(frozen=True)
class ArraySpec:
    shape: Shape
    # The defaults are far beyond any real value, yet keep squares and sums finite.
    low: float = -1e4
    high: float = 1e4
    whole: bool = False

    def checked(self, array: NDArray[Any], sizes: dict[str, int]) -> NDArray[Any]:
        """Returns the array as int64, float32 or float64, or raises ValueError with the cause."""
        wanted = format_shape(self.shape, sizes)
        if not shape_matches(array.shape, self.shape, sizes):
            raise ValueError(f"its shape must be {wanted}, not {array.shape}")
        if array.dtype.kind not in ("iu" if self.whole else "iuf"):
            raise ValueError(f"it must hold {'whole ' * self.whole}numbers, not {array.dtype}")
        for value in (array.min().item(), array.max().item()):
            if not self.low <= value <= self.high:
                raise ValueError(f"it must be from {self.low:g} to {self.high:g}, not {value}")
        if self.whole:
            return array.astype(np.int64)
        return array if array.dtype == np.float64 else array.astype(np.float32)
