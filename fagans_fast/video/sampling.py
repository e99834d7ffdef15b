"""A few frames from all over a video. Seeking would miss in MPEG streams, which have no index."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import av

from fagans_fast.video.reading import Packet, Source, failing

SLACK = 0.002
"""Seconds. Containers round their times, and a moment on a frame's edge must fall on one side."""


class Moment(NamedTuple):
    time: float
    """After the first frame, in the video's time base."""
    key_frame: int
    """The number of the packet from which it can be decoded."""


def _own_packets(source: Source) -> Iterator[Packet]:
    return (packet for packet in source.packets() if packet.stream.index == source.video.index)


def moments(source: Source, count: int) -> list[Moment]:
    """The middles of `count` equal parts."""
    times, keys, last_duration = [], [], 0
    with failing("the video is damaged"):
        for number, packet in enumerate(_own_packets(source)):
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
        middle = length * (part + 0.5) / count + SLACK / source.time_base
        earlier = bisect_right(keys, start + middle, key=lambda key: key[0])
        found.append(Moment(middle, keys[earlier - 1][1] if earlier else 0))
    return found


def frames_at(source: Source, wanted: list[Moment]) -> Iterator[av.VideoFrame]:
    waiting = deque(wanted)
    shown: av.VideoFrame | None = None

    def needed() -> Iterator[Packet]:
        nonlocal shown
        for number, packet in enumerate(_own_packets(source)):
            if not waiting:
                return
            if number >= waiting[0].key_frame:
                yield packet
            else:
                source.video.codec_context.flush_buffers()
                shown = None

    start = source.first.best_effort_timestamp or 0
    for frame in source.contents(needed()):
        assert isinstance(frame, av.VideoFrame)
        while waiting and (frame.pts or 0) - start > waiting[0].time:
            waiting.popleft()
            yield shown or frame
        shown = frame
    yield from [shown or source.first] * len(waiting)
