"""A retouched video or animation is recognised by its mark, and by sampled frames."""

import subprocess
import zlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from fagans_fast.video import animations, clips, containers
from tests.support.footage import decode_frames, small, swaying, write_video
from tests.support.samples import fagans as enhance
from tests.support.samples import needs_exiftool

CODECS = {"webm": "libvpx", "mpg": "mpeg1video", "vob": "mpeg2video", "m2ts": "libx265"}
VIDEOS = ["mp4", "mov", "mkv", "webm", "avi", "mpg", "vob", "ts", "m2ts"]
ANIMATIONS = ["gif", "webp"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fagans(line):
    return enhance(f"{line} --model classic")  # It loads the quickest.


def write(name, frames, **options):
    suffix = name.split(".")[-1]
    if suffix in ANIMATIONS:
        first, *rest = map(Image.fromarray, frames)
        first.save(name, save_all=True, append_images=rest, duration=40)
    else:
        write_video(name, frames, codec=CODECS.get(suffix, "libx264"), **options)


def call_reader(function, name, *arguments):
    with Path(name).open("rb") as file:
        kind = containers.identify(file.read(containers.HEADER_SIZE))
        return getattr(clips if kind.demuxer else animations, function)(file, kind, *arguments)


def remux(source, target, **tags):
    """As `ffmpeg -c copy` does it."""
    with av.open(source) as old, av.open(target, "w") as new:
        track = new.add_stream_from_template(old.streams.video[0])
        track.metadata.update(old.streams.video[0].metadata)
        new.metadata.update(old.metadata | tags)
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size:
                packet.stream, packet.time_base = track, Fraction(1, 30)
                packet.pts, packet.dts = number, number
                new.mux(packet)


@pytest.mark.parametrize("suffix", VIDEOS + ANIMATIONS)
def test_a_retouched_file_is_marked_unless_it_is_stripped(suffix):
    write(f"a.{suffix}", swaying(3))
    assert fagans(f"a.{suffix} -o b.{suffix}") == 0
    assert fagans(f"a.{suffix} -o bare.{suffix} --strip-metadata") == 0
    assert [call_reader("has_mark", f"{n}.{suffix}") for n in ("a", "b", "bare")] == [
        False,
        True,
        False,
    ]
    if suffix != "webp":  # FFmpeg cannot read it.
        assert len(decode_frames(f"b.{suffix}")) == 3
    if suffix in VIDEOS:
        remux(f"b.{suffix}", f"c.{suffix}", comment="For the album")
        assert call_reader("has_mark", f"c.{suffix}")


@needs_exiftool
@pytest.mark.parametrize("suffix", ["mp4", "gif", "webp"])
def test_the_mark_survives_a_new_comment(suffix):
    write(f"a.{suffix}", swaying(2))
    assert fagans(f"a.{suffix} -o b.{suffix}") == 0
    subprocess.run(["exiftool", "-q", "-Comment=Hi", "-Description=Hi", f"b.{suffix}"], check=True)
    assert call_reader("has_mark", f"b.{suffix}")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_the_mark_displaces_no_tag(suffix):
    def tag(container):
        container.metadata["comment"] = "Mine"
        container.streams.video[0].metadata.update(title="Camera 1", handler_name="Camera 1")

    write(f"a.{suffix}", swaying(2), prepare=tag)
    assert fagans(f"a.{suffix} -o b.{suffix}") == 0
    with av.open(f"b.{suffix}") as container:
        assert {k.lower(): v for k, v in container.metadata.items()}["comment"] == "Mine"
        assert "Camera 1 retouched by fagans_fast" in container.streams.video[0].metadata.values()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((s, s) for s in ("mov", "webm", "avi", "vob", "m2ts")),
        ("ts", "mkv"),
        ("avi", "mp4"),
        ("gif", "webp"),
        ("webp", "gif"),
    ],
)
def test_converting_neither_adds_nor_removes_the_mark(source, target):
    write(f"a.{source}", swaying(3))
    assert fagans(f"a.{source} -o marked.{source}") == 0
    coding = "--codec mpeg2video" if source in ("mpg", "vob") else "--crf 20" * (source in VIDEOS)
    for name in ("a", "marked"):
        line = f"{name}.{source} -o {name}2.{target} --strength 0 {coding}"
        assert fagans(line) == 0
        assert call_reader("has_mark", f"{name}2.{target}") == (name == "marked")
    if target == "mkv":
        data = Path("a2.mkv").read_bytes()
        start = data.rindex(b"\x12\x54\xc3\x67") + 4
        size = int.from_bytes(data[start : start + 2]) & 0x3FFF
        tags = data[start + 2 :][:size]
        assert zlib.crc32(tags[6:]).to_bytes(4, "little") == tags[2:6]


@pytest.mark.parametrize("suffix", ["mkv", "ts", "gif", "webp"])
def test_a_face_that_comes_late_gives_the_mark_too(suffix):
    write(f"a.{suffix}", [np.full_like(small(), 90 + i) for i in range(2)] + swaying(12))
    assert fagans(f"a.{suffix} -o b.{suffix}") == 0
    assert call_reader("has_mark", f"b.{suffix}")


@pytest.mark.parametrize("suffix", VIDEOS + ANIMATIONS)
def test_every_encoding_of_a_recording_gives_the_same_sampled_frames(suffix):
    frames = [np.full((64, 96, 3), 20 + 5 * number, np.uint8) for number in range(40)]
    options = {"g": "7", "bf": "2"}
    if CODECS.get(suffix) == "libx265":
        options["x265-params"] = "log-level=none"
    write(f"a.{suffix}", frames, options=options)

    def numbers(count):
        photos = call_reader("sample_frames", f"a.{suffix}", 1, count)
        return [round((255 * photo.crop(1, 8 + 8j, 16).mean() - 20) / 5) for photo in photos]

    off = int(suffix in ("avi", "mpg", "vob"))  # They do not give each frame its time.
    assert numbers(3) == pytest.approx([6, 20, 33], abs=off)
    assert numbers(4) == pytest.approx([5, 15, 25, 35], abs=off)
    assert numbers(80) == pytest.approx(sorted([*range(40)] * 2), abs=2 * off)
