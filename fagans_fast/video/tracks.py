"""Sound, subtitles and whatever else goes with the pictures: copied wherever that can be."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer
from av.stream import AttachmentStream, Discard, Disposition, Stream

from fagans_fast.io.embedded import holds_picture
from fagans_fast.video.attachments import is_no_picture
from fagans_fast.video.containers import VideoError
from fagans_fast.video.job import VideoJob
from fagans_fast.video.reading import Packet

# What a track becomes if its own codec does not fit, by muxer.
SOUND = {"mp4": "aac", "mov": "aac", "matroska": "flac", "webm": "libopus"}
SUBTITLES = {"mp4": "mov_text", "mov": "mov_text", "matroska": "ass", "webm": "webvtt"}
TEXT = ("ass", "ssa", "subrip", "srt", "mov_text", "webvtt", "text")
BITS_A_CHANNEL, OPUS_RATE = 128_000, 48_000
MILLISECOND = Fraction(1, 1000)


class Copy:
    def __init__(self, container: OutputContainer, source: Stream) -> None:
        self.stream: Any = container.add_stream_from_template(source)

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        """Takes None at the end."""
        if packet is not None:
            packet.stream = self.stream
            yield packet


class _Data(Copy):
    """It ends where a picture starts, since that may span any number of packets."""

    def __init__(self, container: OutputContainer, source: Stream, order: VideoJob) -> None:
        super().__init__(container, source)
        self._order, self._ended = order, False
        self._note = (
            f"the output lacks track {source.index + 1} from its first unretouched picture on"
        )

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        self._ended = self._ended or (packet is not None and holds_picture(bytes(packet)))
        if self._ended:
            self._order.note(self._note)
        else:
            yield from super().convert(packet)


class _Sound(Copy):
    def __init__(self, container: OutputContainer, source: Any, codec: str) -> None:
        self._source = source
        rate = OPUS_RATE if codec == "libopus" else source.rate
        # An encoder needs to know where the channels stand, which plain PCM does not say.
        known = "channels" not in source.layout.name
        layout = source.layout.name if known else f"{source.layout.nb_channels}c"
        bit_rate = BITS_A_CHANNEL * source.layout.nb_channels
        self.stream = container.add_stream(codec, rate, layout=layout, bit_rate=bit_rate)

    def convert(self, packet: "Packet | None") -> Iterator[Packet]:
        for frame in self._source.decode(packet):
            yield from self.stream.encode(frame)
        if packet is None:
            yield from self.stream.encode(None)


class _Subtitles(Copy):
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


def _fits(muxer: str, add: Callable[[OutputContainer], Copy]) -> bool:
    """Only writing a header tells for sure."""
    with suppress(ValueError, av.FFmpegError), av.open(io.BytesIO(), "w", format=muxer) as trial:
        add(trial)
        trial.start_encoding()
        return True
    return False


def carry_over(container: OutputContainer, source: Stream, order: VideoJob) -> Copy | None:
    """The track in the output, if it has a place there. Any loss is noted or refused."""
    muxer, what = container.format.name, f"track {source.index + 1}"
    if source.type == "video":
        cover = source.disposition & Disposition.attached_pic
        order.note(f"the output lacks {'the cover' if cover else what}, an unretouched picture")
        return None
    if source.type == "data" and (order.strip_metadata or _is_remade(source)):
        return None
    if isinstance(source, AttachmentStream) and muxer == "matroska":
        if is_no_picture(source.data, source.metadata.get("mimetype", "")):
            return Copy(container, source)
        name = source.metadata.get("filename", "")
        order.note(f"the output lacks the attachment {name!r}, which may be an unretouched picture")
        return None
    if source.type not in ("audio", "subtitle") or source.codec_context is None:
        if source.type == "data" and source.name and _fits(muxer, lambda t: Copy(t, source)):
            return _Data(container, source, order)
        order.note(f"the output lacks {what} ({source.type}), which cannot be copied")
        return None
    if _fits(muxer, lambda trial: Copy(trial, source)):
        return Copy(container, source)

    name = source.codec_context.codec.canonical_name
    kind, codecs = (_Sound, SOUND) if source.type == "audio" else (_Subtitles, SUBTITLES)
    codec = codecs.get(muxer) if source.type == "audio" or name in TEXT else None
    if codec is None or not _fits(muxer, lambda trial: kind(trial, source, codec)):
        raise VideoError(f"a {order.kind.suffix} file cannot hold {what} ({name}): write .mkv")
    order.note(
        f"{what} is converted to {codec}, since a {order.kind.suffix} file cannot hold {name}"
    )
    return kind(container, source, codec)


def _is_remade(source: Stream) -> bool:
    """The muxer makes QuickTime's tracks of chapters and of the timecode anew."""
    return source.discard == Discard.all or (not source.name and "timecode" in source.metadata)
