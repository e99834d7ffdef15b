"""Copies audio, subtitle, data and attachment tracks, or transcodes those that do not fit."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.stream import AttachmentStream, Discard, Disposition, Stream

from fagans_fast.io.embedded import contains_image
from fagans_fast.video.attachments import is_no_picture
from fagans_fast.video.containers import VideoError
from fagans_fast.video.job import VideoJob
from fagans_fast.video.packets import Packet

# By muxer: the codec to transcode to, if the container cannot hold the track's own.
AUDIO_CODECS = {"mp4": "aac", "mov": "aac", "matroska": "flac", "webm": "libopus"}
SUBTITLE_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "ass", "webm": "webvtt"}
TEXT_SUBTITLES = ("ass", "ssa", "subrip", "srt", "mov_text", "webvtt", "text")
BIT_RATE_PER_CHANNEL, OPUS_RATE = 128_000, 48_000
MILLISECOND = Fraction(1, 1000)


class TrackCopier:
    def __init__(self, container: OutputContainer, source: Stream) -> None:
        self.stream: Any = container.add_stream_from_template(source)

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        """Pass None at the end to flush."""
        if packet is not None:
            packet.stream = self.stream
            yield packet


class _DataCopier(TrackCopier):
    """Copies a data track up to its first embedded picture, which may span many packets."""

    def __init__(self, container: OutputContainer, source: Stream, job: VideoJob) -> None:
        super().__init__(container, source)
        self._order, self._ended = job, False
        self._note = (
            f"the output lacks track {source.index + 1} from its first unretouched picture on"
        )

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        self._ended = self._ended or (packet is not None and contains_image(bytes(packet)))
        if self._ended:
            self._order.note(self._note)
        else:
            yield from super().convert(packet)


class _AudioTranscoder(TrackCopier):
    def __init__(self, container: OutputContainer, source: Any, codec: str) -> None:
        self._source, decoder = source, source.codec_context
        rate = OPUS_RATE if codec == "libopus" else decoder.rate
        # An encoder needs a channel layout, which plain PCM lacks.
        known = "channels" not in decoder.layout.name
        layout = decoder.layout.name if known else f"{decoder.layout.nb_channels}c"
        bit_rate = BIT_RATE_PER_CHANNEL * decoder.layout.nb_channels
        self.stream = container.add_stream(codec, rate, layout=layout, bit_rate=bit_rate)

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        for frame in self._source.decode(packet):
            yield from self.stream.encode(frame)
        if packet is None:
            yield from self.stream.encode(None)


class _SubtitleTranscoder(TrackCopier):
    def __init__(self, container: OutputContainer, source: Any, codec: str) -> None:
        self._decoder = source.codec_context
        self._decoder.open(strict=False)
        self.stream = container.add_stream(codec)
        self.stream.time_base = self.stream.codec_context.time_base = MILLISECOND
        self.stream.codec_context.subtitle_header = self._decoder.subtitle_header

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        if packet is not None and (lines := self._decoder.decode2(packet)):
            coded = self.stream.codec_context.encode_subtitle(lines)
            coded.stream, coded.time_base = self.stream, packet.time_base
            coded.pts, coded.dts, coded.duration = packet.pts, packet.pts, packet.duration
            yield coded


def _fits(muxer: str, add: Callable[[OutputContainer], TrackCopier]) -> bool:
    """Whether the muxer accepts the track. The only reliable test is to write a header."""
    with suppress(ValueError, av.FFmpegError), av.open(io.BytesIO(), "w", format=muxer) as probe:
        add(probe)
        probe.start_encoding()
        return True
    return False


def add_track(container: OutputContainer, source: Stream, job: VideoJob) -> TrackCopier | None:
    """Adds the track to the output. Returns None if it is dropped. A loss adds a note or raises."""
    muxer, what = container.format.name, f"track {source.index + 1}"
    if source.type == "video":
        cover = source.disposition & Disposition.attached_pic
        job.note(f"the output lacks {'the cover' if cover else what}, an unretouched picture")
        return None
    if source.type == "data" and (job.strip_metadata or _is_written_by_muxer(source)):
        return None
    if isinstance(source, AttachmentStream) and muxer == "matroska":
        if is_no_picture(source.data, source.metadata.get("mimetype", "")):
            return TrackCopier(container, source)
        name = source.metadata.get("filename", "")
        job.note(f"the output lacks the attachment {name!r}, which may be an unretouched picture")
        return None
    if source.type not in ("audio", "subtitle") or source.codec_context is None:
        if source.type == "data" and source.name and _fits(muxer, lambda t: TrackCopier(t, source)):
            return _DataCopier(container, source, job)
        job.note(f"the output lacks {what} ({source.type}), which cannot be copied")
        return None
    if _fits(muxer, lambda probe: TrackCopier(probe, source)):
        return TrackCopier(container, source)

    name = source.codec_context.codec.canonical_name
    transcoder, codecs = (
        (_AudioTranscoder, AUDIO_CODECS)
        if source.type == "audio"
        else (_SubtitleTranscoder, SUBTITLE_CODECS)
    )
    codec = codecs.get(muxer) if source.type == "audio" or name in TEXT_SUBTITLES else None
    if codec is None or not _fits(muxer, lambda probe: transcoder(probe, source, codec)):
        raise VideoError(f"a {job.kind.suffix} file cannot hold {what} ({name}): write .mkv")
    job.note(f"{what} is converted to {codec}, since a {job.kind.suffix} file cannot hold {name}")
    return transcoder(container, source, codec)


def _is_written_by_muxer(source: Stream) -> bool:
    """The muxer writes QuickTime's chapter and timecode tracks itself."""
    return source.discard == Discard.all or (not source.name and "timecode" in source.metadata)
