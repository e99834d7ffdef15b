"""Checks a GIF's blocks, and writes a GIF frame by frame.

Pillow's own way would merge frames, and choose all colours anew.
"""

from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from fagans_fast.base.arrays import Pixels
from fagans_fast.io import xmp

UNDRAWN = 255
"""The index that leaves a pixel as it was."""
AT_ONCE = 256
"""Colours. A larger product would wake BLAS's threads, which then spin."""
LEAVE, CLEAR = 1, 2
# XMP is not cut into sub-blocks. Wherever in this ramp a reader lands, it is led to the end.
XMP_START, XMP_END = b"!\xff\x0bXMP DataXMP", bytes([1, *range(255, -1, -1), 0])


def read_xmp(gif: bytes) -> bytes | None:
    """Walks all blocks, since Pillow takes a GIF that ends between two frames for a shorter one."""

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


def _codes(rgba: Pixels) -> Pixels:
    return np.ascontiguousarray(rgba).view("<u4")[..., 0]


def _colours(codes: Pixels) -> Pixels:
    return codes.astype("<u4")[:, None].view(np.uint8)[:, :3]


def _indexed(codes: Pixels, retouched: Pixels, room: int) -> tuple[Pixels, Pixels]:
    """A palette and indices. Pixels that are not retouched have the first claim to its room."""
    distinct, places = np.unique(codes, return_inverse=True)
    if len(distinct) <= room:
        return _colours(distinct), places
    uses = np.bincount(places[~retouched], minlength=len(distinct))
    kept = uses > 0
    kept[np.argsort(-uses)[room:]] = False
    palette = _colours(distinct[kept])
    if spare := room - len(palette):
        rest = Image.fromarray(_colours(codes[~kept[places]])[None]).quantize(spare)
        palette = np.vstack([palette, np.array(rest.getpalette(), np.uint8).reshape(-1, 3)[:spare]])
    choices = palette.astype(np.float32)
    lengths, wanted = np.square(choices).sum(1), _colours(distinct).astype(np.float32)
    nearest = [
        (lengths - 2 * wanted[i : i + AT_ONCE] @ choices.T).argmin(1)
        for i in range(0, len(wanted), AT_ONCE)
    ]
    return palette, np.concatenate(nearest)[places]


class GifWriter:
    def __init__(self, file: IO[bytes], info: dict[str, Any], *, see_through: bool) -> None:
        self._file, self._info, self._see_through = file, info, see_through
        self._last: Pixels | None = None
        self._mark = b""

    def mark(self) -> None:
        """As retouched. It stands before the next frame."""
        self._mark = XMP_START + xmp.marked(None) + XMP_END

    def add(self, rgba: Pixels, original: Pixels, milliseconds: int) -> None:
        codes = _codes(rgba)
        drawn = rgba[..., 3] >= 128
        if self._last is not None and not self._see_through:
            drawn &= codes != self._last
        whole, retouched = bool(drawn.all()) and not self._see_through, codes != _codes(original)
        palette, indices = _indexed(codes[drawn] & 0xFFFFFF, retouched[drawn], UNDRAWN + whole)
        plane = np.full(codes.shape, UNDRAWN, np.uint8)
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
            options["transparency"] = UNDRAWN
        self._file.writelines(
            GifImagePlugin.getdata(
                image, duration=milliseconds, include_color_table=True, **options
            )
        )
        self._last = codes

    def finish(self) -> None:
        self._file.write(b";")
