"""Makes and reads frames and video files for tests and benchmarks."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from tests.support.photos import DATA, frozen, portrait, resized

RATE = 30
SAMPLE_RATE = 48_000


@cache
def small():
    """The portrait at 240 x 256, its face 110 pixels tall."""
    return frozen(resized(portrait(), 0.5))


def shifted(image, x, y=0.0, size=None):
    matrix = np.array([[1.0, 0, x], [0, 1, y]])
    size = size or image.shape[1::-1]
    return cv2.warpAffine(
        image, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def swaying(count, image=None):
    image = small() if image is None else image
    return [shifted(image, 6 * np.sin(i / 4), 3 * np.sin(i / 7)) for i in range(count)]


def compose_heads(*heads, width=720):
    """Pastes each (image, x) as a soft-edged head on plain grey. Later ones are in front."""
    canvas = np.full((256, width, 3), 150, np.float32)
    outline = cv2.ellipse(np.zeros((256, 240), "f"), (120, 118), (62, 88), 0, 0, 360, 1, -1)
    for image, x in heads:
        alpha = shifted(cv2.blur(outline, (3, 3)), x, size=(width, 256)).clip(0, 1)[..., None]
        canvas += alpha * (shifted(image, x, size=(width, 256)) - canvas)
    return canvas.round().astype(np.uint8)


def run_stream(stream, frames, start=0):
    """Returns each frame's output minus its input, and each frame's faces."""
    changes, faces = [], []
    for number, frame in enumerate(frames, start):
        changes.append(stream(frame, number / RATE).astype(np.float32) - frame)
        faces.append(stream.faces)
    return np.array(changes), faces


def flicker(changes):
    """The mean change from frame to frame of output minus input."""
    return np.abs(np.diff(changes, axis=0)).mean()


def read_clip(name):
    with av.open(str(DATA / "video" / name)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def nv12(rgb, matrix="ITU601"):
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb))
    return frame.reformat(format="nv12", dst_colorspace=matrix, dst_color_range=1).to_ndarray()


def write_video(
    path,
    frames,
    *,
    codec="libx264",
    pixel_format="yuv420p",
    times=None,
    sounds=(),
    subtitles=None,
    prepare=None,
    options=None,
    container_options=None,
):
    """`times` are in milliseconds. Each sound clicks after 0.2 s. `prepare` gets the container."""
    if options is None:
        options = {"crf": "10", "preset": "veryfast"} if codec == "libx264" else {}
    base = Fraction(1, 1000 if times else RATE)
    with av.open(str(path), "w", container_options=container_options or {}) as container:
        video = container.add_stream(codec, RATE, options, time_base=base, pix_fmt=pixel_format)
        tracks = [container.add_stream(name, SAMPLE_RATE, layout="mono") for name in sounds]
        text = (
            container.add_mux_stream("subrip", time_base=Fraction(1, 1000)) if subtitles else None
        )
        for number, rgb in enumerate(frames):
            if number == 0:
                video.codec_context.height, video.codec_context.width = rgb.shape[:2]
                if prepare:
                    prepare(container)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb))
            frame.pts, frame.time_base = times[number] if times else number, base
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        for pitch, track in enumerate(tracks, 1):
            wave = 0.02 * np.sin(np.arange(int(frame.time * SAMPLE_RATE)) * pitch / 20)
            wave[SAMPLE_RATE // 5 :][:24] = 0.9
            sound = av.AudioFrame.from_ndarray(wave[None].astype("f"), "flt", "mono")
            sound.sample_rate, sound.pts, sound.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
            container.mux([*track.encode(sound), *track.encode(None)])
        for start, line in (subtitles or {}).items():
            packet = av.Packet(line.encode())
            packet.stream, packet.time_base = text, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = start, start, 80
            container.mux(packet)


def decode_frames(path, **which):
    with av.open(str(path)) as container:
        return list(container.decode(**which or {"video": 0}))


def read_rgb(path):
    return np.array([frame.to_ndarray(format="rgb24") for frame in decode_frames(path)], np.float32)


def packets(path, kind):
    """For each track of that kind: its codec, and its packets' times and bytes."""
    with av.open(str(path)) as container:
        tracks = {s.index: (s.codec_context.name, []) for s in container.streams if s.type == kind}
        for packet in container.demux():
            if packet.size and packet.stream.index in tracks:
                time = round(float(packet.pts * packet.time_base), 3)
                tracks[packet.stream.index][1].append((time, bytes(packet)))
        return list(tracks.values())
