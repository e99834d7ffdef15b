"""Retouches an animated GIF or WebP."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image, WebPImagePlugin

from fagans_fast.base.arrays import Pixels
from fagans_fast.errors import ImageError
from fagans_fast.image.colour import colour_space
from fagans_fast.image.photo import Photo
from fagans_fast.io import exif, xmp
from fagans_fast.io.embedded import holds_picture
from fagans_fast.io.format_detection import check_size
from fagans_fast.io.tags import Tags
from fagans_fast.stream.frames import Frame
from fagans_fast.video import gif, webp
from fagans_fast.video.containers import GIF, WEBP, Kind, VideoError
from fagans_fast.video.job import VideoJob

# Browsers show a frame that claims 10 milliseconds or less for 100.
SHORTEST, INSTEAD = 10, 100


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, EOFError, LookupError, struct.error) as error:
        raise VideoError(f"the animation is damaged or cut short: {error}") from error
    except Image.DecompressionBombError as error:
        raise VideoError(f"the animation is too large: {error}") from error


class _Animation:
    def __init__(self, file: IO[bytes], kind: Kind, max_megapixels: float) -> None:
        file.seek(0)
        data = file.read()
        file.seek(0)
        self._limit = max_megapixels
        with _reading():
            reader = GifImagePlugin.GifImageFile if kind is GIF else WebPImagePlugin.WebPImageFile
            self._image = reader(file)
            self.lossless = kind is GIF or webp.is_lossless(data)
            packet = gif.read_xmp(data) if kind is GIF else self._image.info.get("xmp")
        info = self.info = dict(self._image.info)
        tags = info.get("exif", b"").removeprefix(exif.PREFIX)
        self.tags = Tags(info.get("icc_profile") or None, tags or None, packet or None)
        self.marked = bool(packet and xmp.has_mark(packet))
        self.space = colour_space(self.tags.icc, 4)
        loop = info.get("loop")
        # A GIF counts the repeats, and a WebP the plays. For both, 0 is for ever.
        self.plays = 1 if loop is None else min(loop + (kind is GIF and loop > 0), 2**16 - 1)

    def frames(self) -> Iterator[tuple[Pixels, int]]:
        """Each whole, as RGBA, with its milliseconds."""
        with _reading():
            count = self._image.n_frames
        for index in range(count):
            with _reading():
                self._image.seek(index)
                check_size(*self._image.size, self._limit)
                rgba = np.array(self._image.convert("RGBA"))
            yield rgba, round(self._image.info.get("duration", 0))


def _shown_for(milliseconds: int) -> float:
    return (milliseconds if milliseconds > SHORTEST else INSTEAD) / 1000


def _writer(
    file: IO[bytes], source: _Animation, order: VideoJob, see_through: bool
) -> gif.GifWriter | webp.WebpWriter:
    if order.kind is WEBP:
        tags = source.tags.stripped() if order.strip_metadata else source.tags
        return webp.WebpWriter(
            file, tags, source.plays, see_through=see_through, lossless=source.lossless
        )
    has_tags = source.tags.exif or source.tags.xmp not in (None, xmp.marked(None))
    if source.space or (has_tags and not order.strip_metadata):
        order.note("the output lacks the colour profile and the tags, which a GIF cannot hold")
    info = {} if source.plays == 1 else {"loop": max(source.plays - 1, 0)}
    if "comment" in source.info and not order.strip_metadata:
        if holds_picture(source.info["comment"]):
            order.note("the output lacks the comment, an unretouched picture")
        else:
            info["comment"] = source.info["comment"]
    return gif.GifWriter(file, info, see_through=see_through)


def has_mark(file: IO[bytes], kind: Kind) -> bool:
    """Whether we retouched it. False for a file that cannot be read."""
    try:
        return _Animation(file, kind, math.inf).marked
    except ImageError:
        return False


def retouch(file: IO[bytes], kind: Kind, order: VideoJob) -> None:
    source = _Animation(file, kind, order.max_megapixels)
    see_through, length, seconds = False, 0.0, 0.0
    for rgba, milliseconds in source.frames():
        see_through |= bool(rgba[..., 3].min() < 255)
        length += _shown_for(milliseconds)
    output = _writer(order.output, source, order, see_through)
    comparison = _writer(order.comparison, source, order, see_through) if order.comparison else None
    unmarked = not order.strip_metadata
    for before, milliseconds in source.frames():
        after = before.copy()
        planes = [after if see_through else after[..., :3]]
        order.retouch(Frame(planes, order.threads, space=source.space), seconds, length)
        seconds += _shown_for(milliseconds)
        if unmarked and (order.changed or source.marked):
            unmarked = False
            for writer in filter(None, (output, comparison)):
                writer.mark()
        output.add(after, before, milliseconds)
        if comparison:
            comparison.add(np.hstack([before, after]), np.hstack([before, before]), milliseconds)
    output.finish()
    if comparison:
        comparison.finish()


def first_picture(file: IO[bytes], kind: Kind, max_megapixels: float) -> Photo:
    source = _Animation(file, kind, max_megapixels)
    return Photo(next(source.frames())[0], space=source.space)


def sample_frames(file: IO[bytes], kind: Kind, max_megapixels: float, count: int) -> list[Photo]:
    """What is shown in the middles of `count` equal parts of its length."""
    source = _Animation(file, kind, max_megapixels)
    ends = np.cumsum([_shown_for(milliseconds) for _, milliseconds in source.frames()])
    wanted = np.searchsorted(ends, ends[-1] * (np.arange(count) + 0.5) / count, "right").tolist()
    return [
        Photo(rgba, space=source.space)
        for number, (rgba, _) in enumerate(source.frames())
        for _ in range(wanted.count(number))
    ]
