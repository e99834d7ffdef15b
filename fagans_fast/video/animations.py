"""Retouches an animated GIF or WebP."""

import io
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
from fagans_fast.io.embedded import contains_image
from fagans_fast.io.format_detection import check_size
from fagans_fast.io.tags import Tags
from fagans_fast.stream.frames import Frame
from fagans_fast.video import gif, webp
from fagans_fast.video.containers import GIF, WEBP, ContainerFormat, VideoError
from fagans_fast.video.job import VideoJob

# Browsers show a frame that claims 10 milliseconds or less for 100.
MIN_DURATION, FALLBACK_DURATION = 10, 100


@contextmanager
def _converting_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, EOFError, LookupError, struct.error) as error:
        raise VideoError(f"the animation is damaged or cut short: {error}") from error
    except Image.DecompressionBombError as error:
        raise VideoError(f"the animation is too large: {error}") from error


def _read_xmp(data: bytes, kind: ContainerFormat) -> bytes | None:
    return gif.read_xmp(data) if kind is GIF else webp.read_xmp(data)


class _Animation:
    def __init__(self, file: IO[bytes], kind: ContainerFormat, max_megapixels: float) -> None:
        file.seek(0)
        data = file.read()
        self._max_megapixels = max_megapixels
        with _converting_errors():
            reader = GifImagePlugin.GifImageFile if kind is GIF else WebPImagePlugin.WebPImageFile
            self._image = reader(io.BytesIO(data))
            self.lossless = kind is GIF or webp.is_lossless(data)
            packet = _read_xmp(data, kind)
        info = self.info = dict(self._image.info)
        tags = info.get("exif", b"").removeprefix(exif.PREFIX)
        self.tags = Tags(info.get("icc_profile") or None, tags or None, packet or None)
        self.marked = xmp.has_mark(packet)
        self.space = colour_space(self.tags.icc, 4)
        loop = info.get("loop")
        # A GIF stores the number of repeats, and a WebP that of plays. In both, 0 means endless.
        self.plays = 1 if loop is None else min(loop + (kind is GIF and loop > 0), 2**16 - 1)

    def frames(self) -> Iterator[tuple[Pixels, int]]:
        """Each frame as full RGBA, with its duration in milliseconds."""
        with _converting_errors():
            count = self._image.n_frames
        for index in range(count):
            with _converting_errors():
                self._image.seek(index)
                check_size(*self._image.size, self._max_megapixels)
                rgba = np.array(self._image.convert("RGBA"))
            yield rgba, round(self._image.info.get("duration", 0))


def _display_seconds(milliseconds: int) -> float:
    return (milliseconds if milliseconds > MIN_DURATION else FALLBACK_DURATION) / 1000


def _make_writer(
    file: IO[bytes], source: _Animation, job: VideoJob, transparent: bool
) -> gif.GifWriter | webp.WebpWriter:
    if job.kind is WEBP:
        tags = source.tags.stripped() if job.strip_metadata else source.tags
        return webp.WebpWriter(
            file, tags, source.plays, transparent=transparent, lossless=source.lossless
        )
    has_tags = source.tags.exif or source.tags.xmp not in (None, xmp.marked(None))
    if source.space or (has_tags and not job.strip_metadata):
        job.note("the output lacks the colour profile and the tags, which a GIF cannot hold")
    info = {} if source.plays == 1 else {"loop": max(source.plays - 1, 0)}
    if "comment" in source.info and not job.strip_metadata:
        if contains_image(source.info["comment"]):
            job.note("the output lacks the comment, an unretouched picture")
        else:
            info["comment"] = source.info["comment"]
    return gif.GifWriter(file, info, transparent=transparent)


def has_mark(file: IO[bytes], kind: ContainerFormat) -> bool:
    """Whether the file has our mark. False if it cannot be read."""
    file.seek(0)
    try:
        with _converting_errors():
            return xmp.has_mark(_read_xmp(file.read(), kind))
    except ImageError:
        return False


def retouch(file: IO[bytes], kind: ContainerFormat, job: VideoJob) -> None:
    source = _Animation(file, kind, job.max_megapixels)
    transparent, length, seconds = False, 0.0, 0.0
    for rgba, milliseconds in source.frames():
        transparent |= bool(rgba[..., 3].min() < 255)
        length += _display_seconds(milliseconds)
    output = _make_writer(job.output, source, job, transparent)
    comparison = _make_writer(job.comparison, source, job, transparent) if job.comparison else None
    unmarked = not job.strip_metadata
    for before, milliseconds in source.frames():
        after = before.copy()
        planes = [after if transparent else after[..., :3]]
        job.retouch(Frame(planes, job.threads, space=source.space), seconds, length)
        seconds += _display_seconds(milliseconds)
        if unmarked and (job.changed or source.marked):
            unmarked = False
            for writer in filter(None, (output, comparison)):
                writer.mark()
        output.add(after, before, milliseconds)
        if comparison:
            comparison.add(np.hstack([before, after]), np.hstack([before, before]), milliseconds)
    output.finish()
    if comparison:
        comparison.finish()


def first_frame(file: IO[bytes], kind: ContainerFormat, max_megapixels: float) -> Photo:
    source = _Animation(file, kind, max_megapixels)
    return Photo(next(source.frames())[0], space=source.space)


def sample_frames(
    file: IO[bytes], kind: ContainerFormat, max_megapixels: float, count: int
) -> list[Photo]:
    """The frames at the midpoints of `count` equal parts of the duration."""
    source = _Animation(file, kind, max_megapixels)
    ends = np.cumsum([_display_seconds(milliseconds) for _, milliseconds in source.frames()])
    wanted = np.searchsorted(ends, ends[-1] * (np.arange(count) + 0.5) / count, "right").tolist()
    return [
        Photo(rgba, space=source.space)
        for number, (rgba, _) in enumerate(source.frames())
        for _ in range(wanted.count(number))
    ]
