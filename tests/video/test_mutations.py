"""Damaged videos and animations give a result or one of our errors."""

import io
import random
from pathlib import Path

import pytest
from PIL import Image

from fagans_fast import Enhancer, ImageError
from fagans_fast.options import Sliders
from fagans_fast.retouch.policy import Selection
from fagans_fast.stream.retoucher import FrameRetoucher
from fagans_fast.video import animations, clips, containers, truncation
from fagans_fast.video.job import VideoJob
from tests.support.footage import swaying, write_video
from tests.support.mutations import mutated
from tests.support.samples import fagans

CODECS = {
    "mp4": ("libx264", "aac"),
    "mkv": ("ffv1", "flac"),
    "webm": ("libvpx", "libopus"),
    "avi": ("mpeg4", "pcm_s16le"),
    "vob": ("mpeg2video", "mp2"),
    "ts": ("libx264", "aac"),
}
SUFFIXES = [*CODECS, "gif", "webp"]


def sample(suffix, folder):
    path, frames = folder / f"a.{suffix}", [frame[:32, :48] for frame in swaying(8)]
    if suffix in CODECS:
        codec, sound = CODECS[suffix]
        subtitles = {0: "Hello"} if suffix == "mkv" else None
        write_video(path, frames, codec=codec, sounds=[sound], subtitles=subtitles)
    else:
        first, *rest = map(Image.fromarray, frames[:3])
        exif = Image.Exif()
        exif[0x8298] = "Its maker"
        tags = {"exif": exif.tobytes(), "xmp": b"<a/>", "comment": "Mine", "loop": 2}
        first.save(path, save_all=True, append_images=rest, duration=40, **tags)
    return path.read_bytes() * (2 if suffix == "vob" else 1)


def outcome(data, enhancer):
    """Passes the data to every function that reads such a file."""
    file, head = io.BytesIO(data), data[: containers.HEADER_SIZE]
    try:
        if not (kind := containers.identify(head)):
            return containers.check_name(".ts", head) or "no video"
        module = clips if kind.demuxer else animations
        module.has_mark(file, kind)
        retoucher = FrameRetoucher(enhancer, Selection(best=False), Sliders())
        job = VideoJob(retoucher, kind, io.BytesIO(), None, lambda *_: None, 1)
        job.changed = True  # So that the tags are edited too.
        module.retouch(file, kind, job)
        assert len(module.sample_frames(file, kind, 1, 3)) == 3
    except ImageError:
        return "refused"
    return "written"


@pytest.fixture(scope="module")
def classic():
    return Enhancer(model="classic", threads=1, device="cpu")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mutated_file_is_written_or_refused(suffix, tmp_path, classic):
    data = sample(suffix, tmp_path)
    assert outcome(data, classic) == "written"
    outcomes = {outcome(mutated(data, random.Random(seed)), classic) for seed in range(12)}
    assert "refused" in outcomes


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_the_truncation_check_accepts_or_refuses_any_mutation(suffix, tmp_path):
    data, refused = sample(suffix, tmp_path), 0
    kind = containers.identify(data[: containers.HEADER_SIZE])
    for seed in range(1000):
        try:
            truncation.check_not_truncated(io.BytesIO(mutated(data, random.Random(seed))), kind)
        except containers.VideoError:
            refused += 1
    assert 0 < refused < 1000


@pytest.mark.parametrize("content", [b"", bytes(600), random.Random(0).randbytes(600)], ids=len)
def test_a_damaged_video_in_a_folder_is_a_named_failure(content, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("shoot").mkdir()
    names = [f"clip{suffix}" for suffix in containers.SUFFIXES]
    for name in names:
        Path("shoot", name).write_bytes(content)
    Path("shoot/code.mts").write_text("// é\n" * 200)
    Path("shoot/code.ts").write_text("export {};", "utf-16")
    assert fagans("shoot -o out") == 1
    errors = capsys.readouterr().err
    assert [name for name in names if f"{name}: " not in errors] == []
    assert "code." not in errors
