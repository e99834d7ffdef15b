"""Reads a GIF's XMP, and writes a GIF frame by frame.

Pillow's writer would merge identical frames and requantise every colour.
"""

from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from fagans_fast.base.arrays import Pixels
from fagans_fast.io import xmp

TRANSPARENT_INDEX = 255
"""The palette index that leaves the previous frame's pixel visible."""
BATCH_SIZE = 256
"""Colours for each matrix product. A larger one would wake BLAS's threads, which then spin."""
LEAVE, CLEAR = 1, 2  # Disposal methods.
# XMP is not split into sub-blocks. Its trailer of descending bytes leads a reader of sub-blocks to
# the end, wherever it lands.
XMP_START, XMP_END = b"!\xff\x0bXMP DataXMP", bytes([1, *range(255, -1, -1), 0])


def read_xmp(gif: bytes) -> bytes | None:
    """Raises EOFError if the GIF is truncated, which Pillow misses between two frames."""

    def table_size(flags: int) -> int:
        return 3 << (flags % 8 + 1) if flags >= 128 else 0

    found = None
    try:
        position = 13 + table_size(gif[10])
        while (block := gif[(start := position)]) != ord(";"):
            position += 11 + table_size(gif[position + 9]) if block == ord(",") else 2
            while size := gif[position]:
                position += 1 + size
            position += 1
            if gif.startswith(XMP_START, start):
                found = gif[start + len(XMP_START) : position].removesuffix(XMP_END)
    except IndexError:
        raise EOFError("it has no end") from None
    return found


def _pack(rgba: Pixels) -> Pixels:
    return np.ascontiguousarray(rgba).view("<u4")[..., 0]


def _unpack(packed: Pixels) -> Pixels:
    return packed.astype("<u4")[:, None].view(np.uint8)[:, :3]


def _quantise(packed: Pixels, retouched: Pixels, max_colours: int) -> tuple[Pixels, Pixels]:
    """A palette of at most `max_colours` colours, and indices. Unretouched pixels have priority."""
    distinct, indices = np.unique(packed, return_inverse=True)
    if len(distinct) <= max_colours:
        return _unpack(distinct), indices
    uses = np.bincount(indices[~retouched], minlength=len(distinct))
    kept = uses > 0
    kept[np.argsort(-uses)[max_colours:]] = False
    palette = _unpack(distinct[kept])
    if spare := max_colours - len(palette):
        rest = Image.fromarray(_unpack(packed[~kept[indices]])[None]).quantize(spare)
        palette = np.vstack([palette, np.array(rest.getpalette(), np.uint8).reshape(-1, 3)[:spare]])
    choices = palette.astype(np.float32)
    lengths, wanted = np.square(choices).sum(1), _unpack(distinct).astype(np.float32)
    nearest = [
        (lengths - 2 * wanted[i : i + BATCH_SIZE] @ choices.T).argmin(1)
        for i in range(0, len(wanted), BATCH_SIZE)
    ]
    return palette, np.concatenate(nearest)[indices]


class GifWriter:
    def __init__(self, file: IO[bytes], info: dict[str, Any], *, transparent: bool) -> None:
        self._file, self._info, self._see_through = file, info, transparent
        self._last: Pixels | None = None
        self._mark = b""

    def mark(self) -> None:
        """Marks the file as retouched. The XMP block is written before the next frame."""
        self._mark = XMP_START + xmp.marked(None) + XMP_END

    def add(self, rgba: Pixels, original: Pixels, milliseconds: int) -> None:
        packed = _pack(rgba)
        drawn = rgba[..., 3] >= 128
        if self._last is not None and not self._see_through:
            drawn &= packed != self._last
        whole, retouched = bool(drawn.all()) and not self._see_through, packed != _pack(original)
        palette, indices = _quantise(
            packed[drawn] & 0xFFFFFF, retouched[drawn], TRANSPARENT_INDEX + whole
        )
        plane = np.full(packed.shape, TRANSPARENT_INDEX, np.uint8)
        plane[drawn] = indices
        image = Image.fromarray(plane)
        image.putpalette(palette.tobytes().ljust(768, b"\0"))
        if self._last is None:
            image.info["version"] = b"89a"
            self._file.writelines(GifImagePlugin.getheader(image.copy(), info=self._info)[0])
        self._file.write(self._mark)
        self._mark = b""
        options: dict[str, Any] = {"disposal": CLEAR if self._see_through else LEAVE}
        if not whole:
            options["transparency"] = TRANSPARENT_INDEX
        self._file.writelines(
            GifImagePlugin.getdata(
                image, duration=milliseconds, include_color_table=True, **options
            )
        )
        self._last = packed

    def finish(self) -> None:
        self._file.write(b";")
