"""Writes a GIF frame by frame. Pillow's own way would merge frames, and choose all colours anew."""

from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from fagans_fast.arrays import Pixels

UNDRAWN = 255
"""The index that leaves a pixel as it was."""
AT_ONCE = 256
"""Colours. A larger product would wake BLAS's threads, which then spin."""
LEAVE, CLEAR = 1, 2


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
