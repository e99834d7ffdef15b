"""Chooses the video encoder, and gives it the input's pixel format, colour tags and rotation."""

import os
from collections import deque
from typing import Any

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

from fagans_fast.video.containers import VideoError
from fagans_fast.video.job import VideoJob
from fagans_fast.video.packets import Packet
from fagans_fast.video.planes import BT709, LIMITED, convert_frame, nearest_format
from fagans_fast.video.reading import Source, ffmpeg_errors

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
FINEST_QUANTISER = {"qmin": "2", "qmax": "2", "b": "100M"}
# Visually lossless settings. Any other encoder gets FINEST_QUANTISER.
SETTINGS = {
    "libx264": {"crf": "16"},
    "libx265": {"crf": "16", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "15", "b": "0", "cpu-used": "3", "row-mt": "1"},
    "libsvtav1": {"crf": "16"},
    "prores_ks": {},
    **{name: {} for name in LOSSLESS},
}
MAX_CRF = {"libx264": 51, "libx265": 51}
NEEDS_WHOLE_CHROMA_BLOCKS = ("libx264", "libx265")


def _encoder(name: str) -> av.Codec:
    try:
        codec = av.Codec(ENCODERS.get(name, name), "w")
    except ValueError:
        codec = None
    if codec is None or codec.type != "video":
        raise VideoError(f"there is no video encoder {name!r}: try {', '.join(ENCODERS)} or ffv1")
    return codec


def choose_encoder(source: Source, job: VideoJob, container: OutputContainer) -> av.Codec:
    """The requested codec; else the input's, if it is supported here and fits the container."""
    if job.codec:
        return _encoder(job.codec)
    input_codec = source.video.codec_context.codec.canonical_name
    if job.kind.demuxer == "mpeg" and input_codec in MPEG:
        return _encoder(input_codec)
    supported = container.supported_codecs if job.kind.demuxer in ("mov", "matroska") else None
    if job.kind.muxer == "webm":  # The WebM muxer reports all of Matroska's codecs.
        return _encoder(input_codec if input_codec == "av1" else "vp9")
    if input_codec in (*ENCODERS, *LOSSLESS) and (
        supported is None or _encoder(input_codec).name in supported
    ):
        return _encoder(input_codec)
    return _encoder("h264")


class _FrameClock:
    """MPEG-1 and MPEG-2 encoders need frame numbers. This swaps the timestamps out and back in."""

    def __init__(self, source: Source) -> None:
        self._source, self._count = source, 0
        self._timestamps: deque[int] = deque()

    def renumber(self, frame: av.VideoFrame) -> None:
        self._timestamps.append(frame.pts or 0)
        frame.pts, frame.duration, frame.time_base = self._count, 1, 1 / self._source.rate
        self._count += 1

    def restore(self, packet: Packet) -> Packet:
        packet.time_base, packet.duration = self._source.time_base, self._source.step
        packet.pts = packet.dts = self._timestamps.popleft()
        return packet


class VideoTrack:
    def __init__(
        self, container: OutputContainer, source: Source, job: VideoJob, size: tuple[int, int]
    ) -> None:
        os.environ.setdefault("SVT_LOG", "1")  # It would print its settings.
        codec, first = choose_encoder(source, job, container), source.first
        options = dict(SETTINGS.get(codec.name, FINEST_QUANTISER))
        if job.crf is not None:
            if "crf" not in options:
                raise VideoError(f"{codec.name} takes no --crf: choose another --codec")
            if job.crf > (highest := MAX_CRF.get(codec.name, 63)):
                raise VideoError(f"--crf must be at most {highest} for {codec.name}")
            options["crf"] = f"{job.crf if codec.name in MAX_CRF else round(job.crf):g}"
        if first.interlaced_frame and codec.name in ("libx264", "mpeg2video", "prores_ks"):
            options["flags"] = "+ildct+ilme"
        try:
            stream: Any = container.add_stream(
                codec.name, source.rate, options, time_base=source.time_base
            )
        except ValueError:
            raise VideoError(f"a {job.kind.suffix} file cannot hold {codec.name}") from None
        self.stream: VideoStream = stream
        self._format = _pixel_format(codec, first.format, size, job)
        self._size = size

        context = self.stream.codec_context
        context.width, context.height = size
        context.pix_fmt = self._format
        context.thread_type, context.thread_count = "AUTO", job.codec_threads
        context.color_primaries, context.color_trc = first.color_primaries, first.color_trc
        context.colorspace, context.color_range = first.colorspace, first.color_range
        if (first.format.is_rgb or first.format.has_palette) and self._format.startswith("yuv"):
            context.colorspace, context.color_range = BT709, LIMITED
        context.field_order = source.video.codec_context.field_order
        if aspect := source.video.sample_aspect_ratio:
            context.sample_aspect_ratio = aspect
        self.stream.set_display_matrix(source.display_matrix)
        if codec.name == "libx265" and job.kind.demuxer == "mov":
            context.codec_tag = "hvc1"  # Apple's players accept no other tag.
        self._clock = _FrameClock(source) if codec.name in MPEG else None
        if self._clock:
            context.time_base, context.max_b_frames = 1 / source.rate, 0
        with ffmpeg_errors(f"{codec.name} cannot encode this video"):
            context.open()

    def encode(self, frame: av.VideoFrame | None) -> list[Packet]:
        if frame is not None:
            frame = convert_frame(frame, self._format, *self._size)
            frame.pict_type = av.video.frame.PictureType.NONE  # Or it forces the input's types.
            if self._clock:
                self._clock.renumber(frame)
        packets = self.stream.encode(frame)
        return [*map(self._clock.restore, packets)] if self._clock else packets


def _pixel_format(
    codec: av.Codec, original: av.VideoFormat, size: tuple[int, int], job: VideoJob
) -> str:
    choices = list(codec.video_formats or [original])
    if (
        codec.name in NEEDS_WHOLE_CHROMA_BLOCKS
    ):  # An odd size is kept, by not subsampling the chroma.
        choices = [
            choice
            for choice in choices
            if not (
                size[0] % (4 // choice.chroma_width(4)) or size[1] % (4 // choice.chroma_height(4))
            )
        ]
    chosen = av.VideoFormat(nearest_format(original.name, [choice.name for choice in choices]))
    if (bits := chosen.components[0].bits) < original.components[0].bits:
        job.note(f"the output has {bits} bits a sample, the most that {codec.name} takes")
    if original.components[-1].is_alpha and not chosen.components[-1].is_alpha:
        job.note(f"the output lacks the transparency, which {codec.name} cannot hold")
    return chosen.name
