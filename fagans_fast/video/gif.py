"""Writes a GIF frame by frame. Pillow's own way would merge frames, and choose all colours anew."""

from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from fagans_fast.arrays import Pixels

COLOURS = 255
"""In a frame. The last index leaves a pixel as it was."""
FOR_FACES = 32
"""The least that are set aside for the colours that retouching makes."""
LEAVE, CLEAR = 1, 2


def _codes(rgba: Pixels) -> Pixels:
    return np.ascontiguousarray(rgba).view("<u4")[..., 0]


def _colours(codes: Pixels) -> Pixels:
    return codes.astype("<u4")[:, None].view(np.uint8)[:, :3]


def _indexed(codes: Pixels, retouched: Pixels) -> tuple[Pixels, Pixels]:
    """A palette and indices. Pixels that are not retouched keep their colours if those fit."""
    distinct, places = np.unique(codes, return_inverse=True)
    if len(distinct) <= COLOURS:
        return _colours(distinct), places
    kept = np.zeros(len(distinct), bool)
    kept[places[~retouched]] = True
    if kept.sum() > COLOURS:  # Frames with palettes of their own can show more, one over another.
        uses = np.bincount(places[~retouched], minlength=len(distinct))
        kept[np.argsort(-uses)[COLOURS - FOR_FACES :]] = False
    palette = _colours(distinct[kept])
    if spare := COLOURS - len(palette):
        rest = Image.fromarray(_colours(codes[~kept[places]])[None]).quantize(spare)
        palette = np.vstack([palette, np.array(rest.getpalette(), np.uint8).reshape(-1, 3)[:spare]])
    choices = palette.astype(np.float32)
    lengths, wanted = np.square(choices).sum(1), _colours(distinct).astype(np.float32)
    nearest = [
        (lengths - 2 * wanted[i : i + 4096] @ choices.T).argmin(1)
        for i in range(0, len(wanted), 4096)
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
        palette, indices = _indexed(codes[drawn] & 0xFFFFFF, (codes != _codes(original))[drawn])
        plane = np.full(codes.shape, COLOURS, np.uint8)
        plane[drawn] = indices
        image = Image.fromarray(plane)
        image.putpalette(palette.tobytes().ljust(768, b"\0"))
        if self._last is None:
            image.info["version"] = b"89a"
            self._file.writelines(GifImagePlugin.getheader(image.copy(), info=self._info)[0])
        options: dict[str, Any] = {"disposal": CLEAR if self._see_through else LEAVE}
        if not drawn.all() or self._see_through:
            options["transparency"] = COLOURS
        self._file.writelines(
            GifImagePlugin.getdata(
                image, duration=milliseconds, include_color_table=True, **options
            )
        )
        self._last = codes

    def finish(self) -> None:
        self._file.write(b";")
