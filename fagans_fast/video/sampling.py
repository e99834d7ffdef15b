"""Samples frames evenly from a video. It does not seek, because MPEG streams have no index."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import av

from fagans_fast.video.packets import Packet, track_index
from fagans_fast.video.reading import Source, ffmpeg_errors

ROUNDING_MARGIN = 0.002
"""In seconds. Containers round timestamps, so this keeps a sample off the boundary of two frames.
"""


class SamplePoint(NamedTuple):
    time: float
    """After the first frame, in the video's time base."""
    key_frame: int
    """The number of the packet from which it can be decoded."""


def _video_packets(source: Source) -> Iterator[Packet]:
    return (packet for packet in source.packets() if track_index(packet) == source.video.index)


def sample_points(source: Source, count: int) -> list[SamplePoint]:
    """The midpoints of `count` equal parts of the duration."""
    times, keys, last_duration = [], [], 0
    with ffmpeg_errors("the video is damaged"):
        for number, packet in enumerate(_video_packets(source)):
            time = packet.dts if packet.pts is None else packet.pts
            if time is not None and not packet.is_discard:
                times.append(time)
                last_duration = packet.duration or source.step
                if packet.is_keyframe:
                    keys.append((time, number))
    start = min(times, default=0)
    length = max(times, default=0) + last_duration - start
    found = []
    for part in range(count):
        middle = length * (part + 0.5) / count + ROUNDING_MARGIN / source.time_base
        earlier = bisect_right(keys, start + middle, key=lambda key: key[0])
        found.append(SamplePoint(middle, keys[earlier - 1][1] if earlier else 0))
    return found


def frames_at(source: Source, wanted: list[SamplePoint]) -> Iterator[av.VideoFrame]:
    waiting = deque(wanted)
    previous: av.VideoFrame | None = None

    def needed() -> Iterator[Packet]:
        nonlocal previous
        for number, packet in enumerate(_video_packets(source)):
            if not waiting:
                return
            if number >= waiting[0].key_frame:
                yield packet
            else:
                source.video.codec_context.flush_buffers()
                previous = None

    start = source.first.best_effort_timestamp or 0
    for frame in source.contents(needed()):
        assert isinstance(frame, av.VideoFrame)
        while waiting and (frame.pts or 0) - start > waiting[0].time:
            waiting.popleft()
            yield previous or frame
        previous = frame
    yield from [previous or source.first] * len(waiting)
