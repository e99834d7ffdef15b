"""Opens a video, and decodes it without glossing over damage."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from fagans_fast.io.format_detection import NotAnImageError, check_size
from fagans_fast.video.containers import Kind, VideoError
from fagans_fast.video.timeline import Timeline
from fagans_fast.video.truncation import check_framing

Packet: TypeAlias = "av.Packet[Any]"

HDR_TRANSFERS = {16: "PQ (HDR10)", 18: "HLG"}
USUAL_RATE = Fraction(25)
MAY_JUMP = ("mpeg", "mpegts")
# These have no list of tracks, and one may start late. So all is searched, and none of it is kept.
EVERY_TRACK = {
    "probesize": str(2**62),
    "analyzeduration": str(2**62),
    "fflags": "+nobuffer",
    "scan_all_pmts": "1",
}


@contextmanager
def failing(what: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise VideoError(f"{what}: {error.strerror}") from error


def _demuxed(container: InputContainer) -> Iterator[Packet]:
    try:
        yield from container.demux()
    except IndexError:  # PyAV's answer to a track that was not there when it opened the file.
        raise VideoError("the video is damaged: a track comes out of nowhere") from None


@contextmanager
def _opened(
    file: IO[bytes], kind: Kind, threads: int, options: dict[str, str] | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    file.seek(0)
    # With its format named, no file can pass for a playlist and have other files opened.
    with failing("the video is damaged"):
        container = av.open(
            file,
            "r",
            format=kind.demuxer,
            container_options=options,
            metadata_errors="surrogateescape",
        )
    with container:
        moving = [
            s for s in container.streams.video if not s.disposition & Disposition.attached_pic
        ]
        if not moving and container.streams.audio:
            raise NotAnImageError("this file has sound, but no video")
        if not moving:
            raise VideoError("the video is damaged: it has no tracks")
        # A track of thumbnails may come first.
        video = max(
            moving, key=lambda s: (s.frames != 1, s.width * s.height if s.codec_context else 0)
        )
        if video.codec_context is None:
            raise VideoError("there is no decoder for the video's codec")
        video.thread_type, video.thread_count = "AUTO", threads
        video.codec_context.options = {"err_detect": "crccheck"}
        yield container, video


def _packets(container: InputContainer, video: VideoStream) -> Iterator[Packet]:
    """A broadcast's recording may start between key frames, with pictures that none can show."""
    started = False
    for packet in _demuxed(container):
        if packet.stream.index == video.index:
            started = started or packet.is_keyframe
            if not started:
                continue
        yield packet


def opening(file: IO[bytes], kind: Kind) -> tuple[dict[str, str], Packet]:
    """The video track's tags and its first packet, with nothing decoded or checked."""
    with _opened(file, kind, 1) as (container, video), failing("the video is damaged"):
        own = (p for p in _demuxed(container) if p.stream.index == video.index)
        return dict(video.metadata), next(own, av.Packet())


@dataclass(frozen=True)
class Source:
    container: InputContainer
    video: VideoStream
    first: av.VideoFrame
    """Tells what the container may not: the pixel format, the colours and the rotation."""
    timeline: Timeline | None = None

    @property
    def rate(self) -> Fraction:
        return self.video.average_rate or self.video.guessed_rate or USUAL_RATE

    @property
    def time_base(self) -> Fraction:
        return self.video.time_base or 1 / self.rate

    @property
    def step(self) -> int:
        """From one frame to the next, on average."""
        return max(round(1 / (self.rate * self.time_base)), 1)

    @property
    def length(self) -> float | None:
        if self.timeline and self.timeline.length:
            return self.timeline.length
        return self.container.duration / av.time_base if self.container.duration else None

    def side_data(self, name: str) -> Any:
        return self.first.side_data.get(name)

    @property
    def display_matrix(self) -> list[int] | None:
        matrix = self.side_data("DISPLAYMATRIX")
        return None if matrix is None else np.frombuffer(bytes(matrix), np.int32).tolist()

    def packets(self) -> Iterator[Packet]:
        """Their times never jump."""
        for packet in _packets(self.container, self.video):
            at_jump = self.timeline and self.timeline.move(packet)
            if packet.is_corrupt and not at_jump:
                raise av.InvalidDataError(0, "a packet is incomplete")
            yield packet

    def contents(self, packets: Iterable[Packet] = ()) -> Iterator["av.VideoFrame | Packet"]:
        """The video's frames, with rising timestamps, among the packets of all other tracks.

        By default from all the packets.
        """
        last = None
        try:
            for packet in packets or self.packets():
                if packet.stream.index != self.video.index:
                    if packet.size:
                        yield packet
                    continue
                for frame in self.video.decode(packet):
                    if frame.is_corrupt:
                        raise av.InvalidDataError(0, "a frame is incomplete")
                    time = frame.best_effort_timestamp
                    if time is None or (last is not None and time <= last):
                        time = 0 if last is None else last + (self.step if time is None else 1)
                    frame.pts = last = time
                    frame.time_base = self.time_base
                    yield frame
        except av.FFmpegError as error:
            start = self.first.best_effort_timestamp or 0
            seconds = float(((last or start) - start) * self.time_base)
            raise VideoError(
                f"the video is damaged or cut short after {seconds:.1f} s: {error.strerror}"
            ) from error


@contextmanager
def opened(file: IO[bytes], kind: Kind, max_megapixels: float, threads: int) -> Iterator[Source]:
    check_framing(file, kind)
    with _opened(file, kind, 1) as (container, video):
        check_size(video.width, video.height, max_megapixels)
        with failing("the video is damaged"):
            own = (p for p in _packets(container, video) if p.stream.index == video.index)
            first = next((frame for packet in own for frame in video.decode(packet)), None)
    if first is None:
        raise VideoError("the video has no frames: it is damaged or cut short")
    dolby = "Dolby Vision" if first.side_data.get("DOVI_RPU_BUFFER") is not None else None
    if name := HDR_TRANSFERS.get(first.color_trc, dolby):
        raise VideoError(f"this is HDR video, in {name}: only SDR is supported")
    timeline, options = None, None
    if kind.demuxer in MAY_JUMP:
        options = EVERY_TRACK
        with _opened(file, kind, 1, options) as (container, video), failing("the video is damaged"):
            sounds = {sound.index for sound in container.streams.audio}
            step = Source(container, video, first).step
            timeline = Timeline(_packets(container, video), video.index, sounds, step)
    with _opened(file, kind, threads, options) as (container, video):
        yield Source(container, video, first, timeline)
