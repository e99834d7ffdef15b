"""Retouches a video file."""

from contextlib import ExitStack
from typing import IO

import av
import numpy as np

from fagans_fast.errors import ImageError
from fagans_fast.image.photo import Photo
from fagans_fast.video import mark, reading, sampling, writing
from fagans_fast.video.containers import Kind
from fagans_fast.video.job import VideoJob
from fagans_fast.video.planes import Viewer, arrays, converted, quarter_turns


class _SideBySide:
    """Before on the left, as the video is shown. Both are stored as the video is."""

    def __init__(self, source: reading.Source) -> None:
        across = quarter_turns(source)[0]
        self._axis, self._backwards = int(across[0] != 0), across.sum() < 0
        width, height = source.first.width, source.first.height
        self.size = (2 * width, height) if self._axis else (width, 2 * height)

    def begin(self, before: av.VideoFrame) -> av.VideoFrame:
        both = av.VideoFrame(*self.size, before.format.name)
        for name in ("pts", "duration", "time_base", "color_range", "colorspace"):
            setattr(both, name, getattr(before, name))
        self.paste(both, before, right=False)
        return both

    def paste(self, both: av.VideoFrame, half: av.VideoFrame, *, right: bool) -> None:
        for whole, part in zip(arrays(both), arrays(half), strict=True):
            whole, part = np.moveaxis(whole, self._axis, 0), np.moveaxis(part, self._axis, 0)
            whole[np.s_[-len(part) :] if right != self._backwards else np.s_[: len(part)]] = part


def has_mark(file: IO[bytes], kind: Kind) -> bool:
    """Whether we retouched it. False for a file that cannot be read."""
    try:
        return mark.is_in(*reading.opening(file, kind))
    except ImageError:
        return False


def retouch(file: IO[bytes], kind: Kind, order: VideoJob) -> None:
    _write(file, kind, order)
    if not (order.changed or order.strip_metadata or has_mark(file, kind)):
        for output in filter(None, (order.output, order.comparison)):
            mark.withdraw(output, order.kind)


def _write(file: IO[bytes], kind: Kind, order: VideoJob) -> None:
    with ExitStack() as stack:
        source = stack.enter_context(
            reading.opened(file, kind, order.max_megapixels, order.codec_threads)
        )
        viewer, pair = Viewer(source, order.threads), _SideBySide(source)
        size, length, start = (source.first.width, source.first.height), source.length, None
        output = stack.enter_context(writing.created(order.output, source, order, size))
        comparison = order.comparison and stack.enter_context(
            writing.created(order.comparison, source, order, pair.size)
        )
        for item in source.contents():
            if not isinstance(item, av.VideoFrame):
                index = item.stream.index
                for file_out in (output, comparison) if comparison else (output,):
                    file_out.carry(index, item)
                continue
            if (item.width, item.height) != size:
                order.note("the video changes its size, and the output keeps the first")
            frame = converted(item, viewer.format, *size)
            frame.make_writable()  # The decoder predicts later frames from its own.
            both = pair.begin(frame) if comparison else None
            start = frame.time if start is None else start
            pictures = viewer.pictures(frame)
            for number, picture in enumerate(pictures):
                later = number / len(pictures) * float(frame.duration * source.time_base)
                order.retouch(picture, frame.time - start + later, length)
            if comparison and both:
                pair.paste(both, frame, right=True)
                comparison.show(both)
            output.show(frame)


def _photo(source: reading.Source, frame: av.VideoFrame) -> Photo:
    viewer, first = Viewer(source, 1), source.first
    return viewer.pictures(converted(frame, viewer.format, first.width, first.height))[0].photo


def first_picture(file: IO[bytes], kind: Kind, max_megapixels: float) -> Photo:
    with reading.opened(file, kind, max_megapixels, 1) as source:
        return _photo(source, source.first)


def sample_frames(file: IO[bytes], kind: Kind, max_megapixels: float, count: int) -> list[Photo]:
    """What is shown in the middles of `count` equal parts of its length."""
    with reading.opened(file, kind, max_megapixels, 1) as source:
        moments = sampling.moments(source, count)
    with reading.opened(file, kind, max_megapixels, 1) as source:
        return [_photo(source, frame) for frame in sampling.frames_at(source, moments)]
