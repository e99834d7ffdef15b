"""Retouches a video file."""

from contextlib import ExitStack
from typing import IO

import av
import numpy as np

from fagans_fast.errors import ImageError
from fagans_fast.image.photo import Photo
from fagans_fast.video import mark, reading, sampling, writing
from fagans_fast.video.containers import ContainerFormat
from fagans_fast.video.job import VideoJob
from fagans_fast.video.packets import track_index
from fagans_fast.video.planes import FrameAdapter, convert_frame, display_rotation, plane_views


class _SideBySide:
    """Builds comparison frames in the video's stored orientation, so "before" displays left."""

    def __init__(self, source: reading.Source) -> None:
        across = display_rotation(source)[0]
        self._axis, self._reversed = int(across[0] != 0), across.sum() < 0
        width, height = source.first.width, source.first.height
        self.size = (2 * width, height) if self._axis else (width, 2 * height)

    def begin(self, before: av.VideoFrame) -> av.VideoFrame:
        both = av.VideoFrame(*self.size, before.format.name)
        for name in ("pts", "duration", "time_base", "color_range", "colorspace"):
            setattr(both, name, getattr(before, name))
        self.paste(both, before, right=False)
        return both

    def paste(self, both: av.VideoFrame, half: av.VideoFrame, *, right: bool) -> None:
        for whole, part in zip(plane_views(both), plane_views(half), strict=True):
            whole, part = np.moveaxis(whole, self._axis, 0), np.moveaxis(part, self._axis, 0)
            whole[np.s_[-len(part) :] if right != self._reversed else np.s_[: len(part)]] = part


def has_mark(file: IO[bytes], kind: ContainerFormat) -> bool:
    """Whether the file has our mark. False if it cannot be read."""
    try:
        return mark.is_present(*reading.read_tags_and_first_packet(file, kind))
    except ImageError:
        return False


def retouch(file: IO[bytes], kind: ContainerFormat, job: VideoJob) -> None:
    _write(file, kind, job)
    if not (job.changed or job.strip_metadata or has_mark(file, kind)):
        for output in filter(None, (job.output, job.comparison)):
            mark.remove(output, job.kind)


def _write(file: IO[bytes], kind: ContainerFormat, job: VideoJob) -> None:
    with ExitStack() as stack:
        source = stack.enter_context(
            reading.open_video(file, kind, job.max_megapixels, job.codec_threads)
        )
        adapter, side_by_side = FrameAdapter(source, job.threads), _SideBySide(source)
        size, length, start = (source.first.width, source.first.height), source.length, None
        output = stack.enter_context(writing.create_output(job.output, source, job, size))
        comparison = job.comparison and stack.enter_context(
            writing.create_output(job.comparison, source, job, side_by_side.size)
        )
        for item in source.contents():
            if not isinstance(item, av.VideoFrame):
                index = track_index(item)
                for file_out in (output, comparison) if comparison else (output,):
                    file_out.write_packet(index, item)
                continue
            if (item.width, item.height) != size:
                job.note("the video changes its size, and the output keeps the first")
            frame = convert_frame(item, adapter.format, *size)
            frame.make_writable()  # The decoder still needs its buffer as a reference frame.
            both = side_by_side.begin(frame) if comparison else None
            time = frame.time or 0.0
            start = time if start is None else start
            fields = adapter.wrap(frame)
            for number, field in enumerate(fields):
                offset = number / len(fields) * float(frame.duration * source.time_base)
                job.retouch(field, time - start + offset, length)
            if comparison and both:
                side_by_side.paste(both, frame, right=True)
                comparison.write_frame(both)
            output.write_frame(frame)


def _as_photo(source: reading.Source, frame: av.VideoFrame) -> Photo:
    adapter, first = FrameAdapter(source, 1), source.first
    return adapter.wrap(convert_frame(frame, adapter.format, first.width, first.height))[0].photo


def first_frame(file: IO[bytes], kind: ContainerFormat, max_megapixels: float) -> Photo:
    with reading.open_video(file, kind, max_megapixels, 1) as source:
        return _as_photo(source, source.first)


def sample_frames(
    file: IO[bytes], kind: ContainerFormat, max_megapixels: float, count: int
) -> list[Photo]:
    """The frames at the midpoints of `count` equal parts of the duration."""
    with reading.open_video(file, kind, max_megapixels, 1) as source:
        points = sampling.sample_points(source, count)
    with reading.open_video(file, kind, max_megapixels, 1) as source:
        return [_as_photo(source, frame) for frame in sampling.frames_at(source, points)]
