"""MPEG streams whose clock jumps."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.footage import SAMPLE_RATE, decode_frames, packets, write_video
from tests.support.photos import DATA, needs_shared
from tests.support.samples import fagans

WRAP = 2**33 / 90_000
COUNT, CLICK_FRAME = 24, 6
"""The number of frames in a part, and the index of the frame at which its audio clicks."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def part(suffix, start, sounds=("mp2",), count=COUNT):
    """A recording whose clock starts at so many seconds."""
    codec = "mpeg2video" if suffix in ("mpg", "vob") else "libx264"
    options = {"output_ts_offset": f"{start:f}"}
    coding = {"bf": "2", "b": "8M"}
    # Faint, or each frame would be a cut; but enough to give each frame a timestamp of its own.
    noise = np.random.default_rng(0).integers(100, 156, (count, 64, 96, 3), np.uint8)
    name = f"part.{suffix}"
    write_video(name, noise, codec=codec, sounds=sounds, options=coding, container_options=options)
    return Path(name).read_bytes()


def clicks(path):
    found = []
    for frame in decode_frames(path, audio=0):
        samples = abs(frame.to_ndarray().astype(float)).ravel()
        level = samples.max() / (2**15 if frame.format.name.startswith("s16") else 1)
        if level > 0.5:
            found.append(frame.time + samples.argmax() / SAMPLE_RATE)
    return np.array(found)


def times(path):
    return np.array([frame.time for frame in decode_frames(path)])


JUMPS = [(1, 1, 1), (500, 20), (1, 1.5), (1, 3600), (WRAP - 0.5, 70)]


@pytest.mark.parametrize(
    ("source", "target", "starts"),
    [
        *(("vob", "mkv", starts) for starts in JUMPS),
        *(("ts", "ts", starts) for starts in JUMPS),
        ("mpg", "mpg", (1, 1)),
        ("m2ts", "mp4", (WRAP - 0.5,)),
    ],
    ids=str,
)
def test_every_frame_is_kept_with_its_audio_in_sync(source, target, starts):
    Path(f"one.{source}").write_bytes(part(source, 1))
    (lead,) = clicks(f"one.{source}") - times(f"one.{source}")[CLICK_FRAME]
    Path(f"a.{source}").write_bytes(b"".join(part(source, start) for start in starts))
    coding = "--codec mpeg2video" if target == "mpg" else "--crf 20"
    assert fagans(f"a.{source} -o b.{target} {coding}") == 0
    shown = times(f"b.{target}")
    assert len(shown) == COUNT * len(starts)
    assert np.diff(shown) == pytest.approx(1 / 30, abs=0.02)
    assert clicks(f"b.{target}") - shown[CLICK_FRAME::COUNT] == pytest.approx(lead, abs=0.003)


@pytest.mark.parametrize("suffix", ["vob", "ts"])
@pytest.mark.parametrize("sounds", [[(), ()], [("mp2",), (), ("mp2",)], [(), ("mp2",)]], ids=str)
def test_parts_may_be_silent(suffix, sounds):
    Path(f"a.{suffix}").write_bytes(b"".join(part(suffix, 1, own) for own in sounds))
    assert fagans(f"a.{suffix} -o b.mkv --crf 20") == 0
    shown = times("b.mkv")
    assert shown - shown[0] == pytest.approx(np.arange(COUNT * len(sounds)) / 30, abs=0.02)
    if any(sounds):
        expected = shown[CLICK_FRAME::COUNT][[bool(own) for own in sounds]]
        assert clicks("b.mkv") == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("suffix", ["vob", "ts"])
def test_sound_that_starts_late_is_not_lost(suffix):
    silence = part(suffix, 1, (), 240)
    Path(f"a.{suffix}").write_bytes(silence + part(suffix, 1) + silence)
    assert fagans(f"a.{suffix} -o b.mkv --crf 40") == 0
    assert clicks("b.mkv") == pytest.approx([times("b.mkv")[240 + CLICK_FRAME]], abs=0.02)


@needs_shared
def test_a_real_clip_joined_to_itself_lasts_twice_as_long():
    once = DATA / "video/grid_brbk7n.mpg"
    Path("a.mpg").write_bytes(once.read_bytes() * 2)
    assert fagans("a.mpg -o b.mpg") == 0
    assert times("b.mpg") - times(once)[0] == pytest.approx(np.arange(150) / 25)
    ((_, before),), ((_, after),) = packets(once, "audio"), packets("b.mpg", "audio")
    assert [data for _, data in after] == [data for _, data in before] * 2
    assert after[len(before)][0] == pytest.approx(before[0][0] + 3, abs=0.002)
