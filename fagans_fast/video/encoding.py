"""The output's video track: its encoder, and all that it takes over from the input's."""

import os
from collections import deque
from typing import Any

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from fagans_fast.video.containers import VideoError
from fagans_fast.video.job import VideoJob
from fagans_fast.video.planes import BT709, LIMITED, converted, nearest_format
from fagans_fast.video.reading import Packet, Source, failing

ENCODERS = {
    "h264": "libx264",
    "hevc": "libx265",
    "h265": "libx265",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
}
LOSSLESS = ("ffv1", "ffvhuff", "huffyuv", "magicyuv", "png", "qtrle", "utvideo")
MPEG = ("mpeg1video", "mpeg2video")
FINEST = {"qmin": "2", "qmax": "2", "b": "100M"}
# Settings at which the loss does not show. Any other encoder gets FINEST.
SETTINGS = {
    "libx264": {"crf": "16"},
    "libx265": {"crf": "16", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "15", "b": "0", "cpu-used": "3", "row-mt": "1"},
    "libsvtav1": {"crf": "16"},
    "prores_ks": {},
    **{name: {} for name in LOSSLESS},
}
HIGHEST_CRF = {"libx264": 51, "libx265": 51}
NEEDS_WHOLE_BLOCKS = ("libx264", "libx265")


def _encoder(name: str) -> av.Codec:
    try:
        codec = av.Codec(ENCODERS.get(name, name), "w")
    except ValueError:
        codec = None
    if codec is None or codec.type != "video":
        raise VideoError(f"there is no video encoder {name!r}: try {', '.join(ENCODERS)} or ffv1")
    return codec


def choose_encoder(source: Source, order: VideoJob, container: OutputContainer) -> av.Codec:
    """The input's own codec, if that is a good one and the container holds it."""
    if order.codec:
        return _encoder(order.codec)
    own = source.video.codec_context.codec.canonical_name
    if order.kind.demuxer == "mpeg" and own in MPEG:
        return _encoder(own)
    held = container.supported_codecs if order.kind.demuxer in ("mov", "matroska") else None
    if order.kind.muxer == "webm":  # It claims all that Matroska holds.
        return _encoder(own if own == "av1" else "vp9")
    if own in (*ENCODERS, *LOSSLESS) and (held is None or _encoder(own).name in held):
        return _encoder(own)
    return _encoder("h264")


class _FrameClock:
    """MPEG-1 and MPEG-2 encoders count whole frames, so the timestamps go round them."""

    def __init__(self, source: Source) -> None:
        self._source, self._count = source, 0
        self._waiting: deque[int] = deque()

    def count(self, frame: av.VideoFrame) -> None:
        self._waiting.append(frame.pts or 0)
        frame.pts, frame.duration, frame.time_base = self._count, 1, 1 / self._source.rate
        self._count += 1

    def restore(self, packet: Packet) -> Packet:
        packet.time_base, packet.duration = self._source.time_base, self._source.step
        packet.pts = packet.dts = self._waiting.popleft()
        return packet


class VideoTrack:
    def __init__(
        self, container: OutputContainer, source: Source, order: VideoJob, size: tuple[int, int]
    ) -> None:
        os.environ.setdefault("SVT_LOG", "1")  # It would print its settings.
        codec, first = choose_encoder(source, order, container), source.first
        options = dict(SETTINGS.get(codec.name, FINEST))
        if order.crf is not None:
            if "crf" not in options:
                raise VideoError(f"{codec.name} takes no --crf: choose another --codec")
            if order.crf > (highest := HIGHEST_CRF.get(codec.name, 63)):
                raise VideoError(f"--crf must be at most {highest} for {codec.name}")
            options["crf"] = f"{order.crf if codec.name in HIGHEST_CRF else round(order.crf):g}"
        if first.interlaced_frame and codec.name in ("libx264", "mpeg2video", "prores_ks"):
            options["flags"] = "+ildct+ilme"
        try:
            stream: Any = container.add_stream(
                codec.name, source.rate, options, time_base=source.time_base
            )
        except ValueError:
            raise VideoError(f"a {order.kind.suffix} file cannot hold {codec.name}") from None
        self.stream: VideoStream = stream
        self._format = _pixel_format(codec, first.format, size, order)
        self._size = size

        context = self.stream.codec_context
        context.width, context.height = size
        context.pix_fmt = self._format
        context.thread_type, context.thread_count = "AUTO", order.codec_threads
        context.color_primaries, context.color_trc = first.color_primaries, first.color_trc
        context.colorspace, context.color_range = first.colorspace, first.color_range
        if (first.format.is_rgb or first.format.has_palette) and self._format.startswith("yuv"):
            context.colorspace, context.color_range = BT709, LIMITED
        context.field_order = source.video.codec_context.field_order
        if aspect := source.video.sample_aspect_ratio:
            context.sample_aspect_ratio = aspect
        self.stream.set_display_matrix(source.display_matrix)
        if codec.name == "libx265" and order.kind.demuxer == "mov":
            context.codec_tag = "hvc1"  # Apple's players take no other.
        self._clock = _FrameClock(source) if codec.name in MPEG else None
        if self._clock:
            context.time_base, context.max_b_frames = 1 / source.rate, 0
        with failing(f"{codec.name} cannot encode this video"):
            context.open()

    def encode(self, frame: av.VideoFrame | None) -> list[Packet]:
        if frame is not None:
            frame = converted(frame, self._format, *self._size)
            frame.pict_type = av.video.frame.PictureType.NONE  # Or the input's would be forced.
            if self._clock:
                self._clock.count(frame)
        packets = self.stream.encode(frame)
        return [*map(self._clock.restore, packets)] if self._clock else packets


def _pixel_format(
    codec: av.Codec, own: av.VideoFormat, size: tuple[int, int], order: VideoJob
) -> str:
    choices = list(codec.video_formats or [own])
    if codec.name in NEEDS_WHOLE_BLOCKS:  # A frame with an odd side keeps it, and its full chroma.
        choices = [
            choice
            for choice in choices
            if not (
                size[0] % (4 // choice.chroma_width(4)) or size[1] % (4 // choice.chroma_height(4))
            )
        ]
    chosen = av.VideoFormat(nearest_format(own.name, [choice.name for choice in choices]))
    if (bits := chosen.components[0].bits) < own.components[0].bits:
        order.note(f"the output has {bits} bits a sample, the most that {codec.name} takes")
    if own.components[-1].is_alpha and not chosen.components[-1].is_alpha:
        order.note(f"the output lacks the transparency, which {codec.name} cannot hold")
    return chosen.name
