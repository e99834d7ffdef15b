"""Opens and decodes a video. Damage raises `VideoError` and is never concealed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from fagans_fast.io.format_detection import NotAnImageError, check_size
from fagans_fast.video.containers import ContainerFormat, VideoError
from fagans_fast.video.packets import Packet, track_index
from fagans_fast.video.timeline import Timeline
from fagans_fast.video.truncation import check_not_truncated

HDR_TRANSFERS = {16: "PQ (HDR10)", 18: "HLG"}
DEFAULT_RATE = Fraction(25)
# MPEG streams have no list of tracks, and a track may start late. So the whole file is probed,
# without buffering.
PROBE_WHOLE_FILE = {"probesize": str(2**62), "analyzeduration": str(2**62), "fflags": "+nobuffer"}
# Their timestamps may jump, too.
MPEG_DEMUXER_OPTIONS = {
    "mpeg": PROBE_WHOLE_FILE,
    "mpegts": PROBE_WHOLE_FILE | {"scan_all_pmts": "1"},
}
# Keeps the bytes of tags that are not UTF-8. PyAV 19 always does, and no longer takes the option.
TAG_OPTIONS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
)


@contextmanager
def ffmpeg_errors(what: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise VideoError(f"{what}: {error.strerror}") from error


def _demux(container: InputContainer) -> Iterator[Packet]:
    try:
        yield from container.demux()
    except IndexError:  # PyAV raises this for a track that appears after the file was opened.
        raise VideoError("the video is damaged: a track comes out of nowhere") from None


def _pixel_count(video: VideoStream) -> int:
    decoder = video.codec_context
    return decoder.width * decoder.height if decoder else 0


@contextmanager
def _open_container(
    file: IO[bytes], kind: ContainerFormat, threads: int, options: dict[str, str] | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    file.seek(0)
    # A fixed demuxer keeps a file from being read as a playlist, which would open other files.
    with ffmpeg_errors("the video is damaged"):
        container = av.open(
            file,
            "r",
            format=kind.demuxer,
            container_options=options,
            **TAG_OPTIONS,
        )
    with container:
        videos = [
            s for s in container.streams.video if not s.disposition & Disposition.attached_pic
        ]
        if not videos and container.streams.audio:
            raise NotAnImageError("this file has sound, but no video")
        if not videos:
            raise VideoError("the video is damaged: it has no tracks")
        # A track of thumbnails may come first.
        video = max(videos, key=lambda stream: (stream.frames != 1, _pixel_count(stream)))
        if video.codec_context is None:
            raise VideoError("there is no decoder for the video's codec")
        decoder = video.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        decoder.options = {"err_detect": "crccheck"}
        yield container, video


def _decodable_packets(container: InputContainer, video: VideoStream) -> Iterator[Packet]:
    """Skips video packets before the first key frame, as at the start of a recorded broadcast."""
    started = False
    for packet in _demux(container):
        if track_index(packet) == video.index:
            started = started or packet.is_keyframe
            if not started:
                continue
        yield packet


def read_tags_and_first_packet(
    file: IO[bytes], kind: ContainerFormat
) -> tuple[dict[str, str], Packet]:
    """The video track's tags and its first packet, with nothing decoded or checked."""
    with (
        _open_container(file, kind, 1) as (container, video),
        ffmpeg_errors("the video is damaged"),
    ):
        video_packets = (p for p in _demux(container) if track_index(p) == video.index)
        return dict(video.metadata), next(video_packets, av.Packet())


@dataclass(frozen=True)
class Source:
    container: InputContainer
    video: VideoStream
    first: av.VideoFrame
    """Has what the container may lack: the pixel format, the colour tags and the rotation."""
    timeline: Timeline | None = None

    @property
    def rate(self) -> Fraction:
        rate = self.video.average_rate or self.video.guessed_rate or DEFAULT_RATE
        return Fraction(rate.numerator, rate.denominator)

    @property
    def time_base(self) -> Fraction:
        base = self.video.time_base or 1 / self.rate
        return Fraction(base.numerator, base.denominator)

    @property
    def step(self) -> int:
        """The mean frame duration, in the time base."""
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
        """All packets, with any jumps in their timestamps removed."""
        for packet in _decodable_packets(self.container, self.video):
            at_jump = self.timeline and self.timeline.shift_packet(packet)
            if packet.is_corrupt and not at_jump:
                raise av.InvalidDataError(0, "a packet is incomplete")
            yield packet

    def contents(self, packets: Iterable[Packet] = ()) -> Iterator["av.VideoFrame | Packet"]:
        """Decoded video frames with increasing timestamps, among the packets of the other tracks.

        `packets` defaults to all of the file's.
        """
        last = None
        try:
            for packet in packets or self.packets():
                if track_index(packet) != self.video.index:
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
def open_video(
    file: IO[bytes], kind: ContainerFormat, max_megapixels: float, threads: int
) -> Iterator[Source]:
    check_not_truncated(file, kind)
    with _open_container(file, kind, 1) as (container, video):
        check_size(video.codec_context.width, video.codec_context.height, max_megapixels)
        with ffmpeg_errors("the video is damaged"):
            video_packets = (
                p for p in _decodable_packets(container, video) if track_index(p) == video.index
            )
            first = next(
                (frame for packet in video_packets for frame in video.decode(packet)), None
            )
    if first is None:
        raise VideoError("the video has no frames: it is damaged or cut short")
    dolby = "Dolby Vision" if first.side_data.get("DOVI_RPU_BUFFER") is not None else None
    if name := HDR_TRANSFERS.get(first.color_trc, dolby):
        raise VideoError(f"this is HDR video, in {name}: only SDR is supported")
    timeline = None
    if options := MPEG_DEMUXER_OPTIONS.get(kind.demuxer or ""):
        with (
            _open_container(file, kind, 1, options) as (container, video),
            ffmpeg_errors("the video is damaged"),
        ):
            audio_tracks = {sound.index for sound in container.streams.audio}
            step = Source(container, video, first).step
            timeline = Timeline(
                _decodable_packets(container, video), video.index, audio_tracks, step
            )
    with _open_container(file, kind, threads, options) as (container, video):
        yield Source(container, video, first, timeline)
