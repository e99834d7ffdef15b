"""`fagans enhance` on video files."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from pyarrow import fs

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.object_store import ObjectPath
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.worker import retouch_file
from fagans_fast.cli import main
from tests.support.footage import decode_frames, packets, read_rgb, small, swaying, write_video
from tests.support.photos import DATA, needs_shared, with_grain
from tests.support.samples import FAGANS, encoded, fagans, read_files

FACE, BELOW = np.s_[70:170, 85:155], np.s_[232:]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line, exit=0):
        capsys.readouterr()
        status = fagans(f"{line} --json")
        lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        assert status == exit, lines
        return lines[0] if len(lines) == 1 else {line["input"]: line for line in lines}

    return run


def times(path):
    return [frame.time for frame in decode_frames(path)]


def correlation(one, other):
    return np.corrcoef(np.ravel(one), np.ravel(other))[0, 1]


def video_of(container):
    return container.streams.video[0]


@pytest.mark.parametrize("sounds", [("aac", "ac3"), ()])
def test_every_sound_track_is_copied(run, sounds):
    write_video("a.mp4", swaying(30), sounds=sounds)
    outcome = run("a.mp4 -o b.mp4")
    assert (outcome["status"], outcome["notes"]) == ("retouched", [])
    assert [face["index"] for face in outcome["faces"]] == [0]
    assert len(packets("b.mp4", "audio")) == len(sounds)
    assert packets("b.mp4", "audio") == packets("a.mp4", "audio")
    assert times("b.mp4") == times("a.mp4")
    with av.open("a.mp4") as before, av.open("b.mp4") as after:
        assert after.duration == before.duration


def click(path):
    frames = decode_frames(path, audio=0)
    loudest = max(frames, key=lambda frame: abs(frame.to_ndarray()).max())
    samples = abs(loudest.to_ndarray()).ravel()
    return loudest.time + samples.argmax() / len(samples) * loudest.samples / loudest.rate


@pytest.mark.parametrize(("source", "target"), [("mp4",) * 2, ("mkv",) * 2, ("mkv", "mov")])
def test_uneven_timestamps_are_kept(run, source, target):
    uneven = [0, 17, 50, 67, 200, 210, 333, 400, 800, 817]
    write_video(f"a.{source}", swaying(10), times=uneven, sounds=["alac"])
    run(f"a.{source} -o b.{target}")
    assert times(f"b.{target}") == pytest.approx(np.divide(uneven, 1000))
    assert click(f"b.{target}") == pytest.approx(0.2, abs=0.002)


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(-90, False), (90, False), (180, False), (90, True)]
)
def test_a_rotated_video_is_retouched_as_it_is_shown(run, degrees, mirrored):
    def shown(path):
        turned = np.rot90(read_rgb(path), degrees // 90, (1, 2))
        return turned[:, :, ::-1] if mirrored else turned

    upright = swaying(5)
    stored = [np.rot90(f[:, ::-1] if mirrored else f, -degrees // 90) for f in upright]
    write_video("upright.mp4", upright)
    write_video(
        "a.mp4", stored, prepare=lambda c: video_of(c).set_display_rotation(degrees, mirrored)
    )
    (expected,) = run("upright.mp4 -o plain.mp4 --crf 0")["faces"]
    (face,) = run("a.mp4 -o b.mp4 --crf 0 --compare")["faces"]
    assert face["box"] == pytest.approx(expected["box"], abs=2)
    matrices = {
        bytes(decode_frames(name)[0].side_data["DISPLAYMATRIX"]) for name in ("a.mp4", "b.mp4")
    }
    assert len(matrices) == 1
    change = read_rgb("plain.mp4") - read_rgb("upright.mp4")
    assert correlation(shown("b.mp4") - shown("a.mp4"), change) > 0.75
    both = np.concatenate([shown("a.mp4"), shown("b.mp4")], axis=2)
    assert np.array_equal(shown("b.mp4.compare.mp4"), both)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_the_pixel_aspect_ratio_is_kept_and_applied_before_detection(run, face, suffix):
    def widen(container):
        video_of(container).codec_context.sample_aspect_ratio = Fraction(2)

    write_video(f"a.{suffix}", [small()[:, ::2]] * 3, prepare=widen)
    (seen,) = run(f"a.{suffix} -o b.{suffix}")["faces"]
    assert seen["box"] == pytest.approx(np.divide(face.box, 2), abs=4)
    with av.open(f"b.{suffix}") as container:
        assert (
            video_of(container).sample_aspect_ratio,
            video_of(container).codec_context.width,
        ) == (2, 120)


@pytest.mark.parametrize(
    "layout", ["yuv420p", "yuv422p10le", "yuv444p12le", "yuv411p", "yuva420p", "gray", "bgr0"]
)
def test_samples_outside_the_face_pass_through_untouched(run, layout):
    def samples(frame):
        frame = frame.reformat(format="rgb24" if layout == "bgr0" else None)
        wide = frame.format.components[0].bits > 8
        for plane in frame.planes:
            rows = np.frombuffer(plane, np.uint16 if wide else np.uint8).reshape(plane.height, -1)
            yield rows[:, : plane.width * (3 if layout == "bgr0" else 1)]

    frames = [with_grain(f, 2)[:255, :239] for f in swaying(3)]
    write_video("a.mkv", frames, codec="ffv1", pixel_format=layout)
    assert run("a.mkv -o b.mkv")["notes"] == []
    for before, after in zip(decode_frames("a.mkv"), decode_frames("b.mkv"), strict=True):
        assert after.format.name == layout
        for old, new in zip(samples(before), samples(after), strict=True):
            edge = len(old) // 10
            assert np.array_equal(old[:edge], new[:edge])
            assert np.array_equal(old[:, :8], new[:, :8])
    change = read_rgb("b.mkv") - read_rgb("a.mkv")
    assert 1 < abs(change[0][FACE]).mean() < 8
    assert abs(change[0][FACE].mean((0, 1))).max() < 2


def test_the_decoders_own_frames_are_not_drawn_on(run):
    """Or each predicted frame would be retouched once more."""
    write_video("a.mp4", [small()] * 12)
    run("a.mp4 -o b.mp4 --crf 0")
    change = abs(read_rgb("b.mp4") - read_rgb("a.mp4")).mean((1, 2, 3))
    assert change[-1] < 1.2 * change[0]


@pytest.mark.lower_bounds
def test_depth_colour_tags_chapters_and_metadata_are_kept(run):
    tags = {"color_primaries": 9, "color_trc": 14, "colorspace": 9, "color_range": 2}
    metadata = {"title": "Noces é", "com.apple.quicktime.make": "Maker"}
    chapters = [
        {"id": i, "start": 100 * i, "end": 100 * i + 100, "time_base": Fraction(1, 1000)}
        | {"metadata": {"title": f"Part {i}"}}
        for i in range(2)
    ]

    def prepare(container):
        for name, value in tags.items():
            setattr(video_of(container).codec_context, name, value)
        container.metadata.update(metadata)
        container.set_chapters(chapters)
        container.streams.audio[0].metadata["language"] = "fra"
        video_of(container).metadata["timecode"] = "01:02:03:04"

    options = {"container_options": {"movflags": "use_metadata_tags"}, "sounds": ["aac"]}
    write_video("a.mov", swaying(6), pixel_format="yuv420p10le", prepare=prepare, **options)
    for name in ("b.mov", "b.mkv"):
        assert run(f"a.mov -o {name}")["notes"] == []
        frame = decode_frames(name)[0]
        assert frame.format.name == "yuv420p10le"
        assert {name: getattr(frame, name) for name in tags} == tags
        with av.open(name) as container:
            assert metadata.items() <= {k.lower(): v for k, v in container.metadata.items()}.items()
            assert [c["metadata"]["title"] for c in container.chapters()] == ["Part 0", "Part 1"]
            assert container.streams.audio[0].metadata["language"] == "fra"
            assert "01:02:03:04" in video_of(container).metadata.values()
    run("a.mov -o bare.mov --strip-metadata --strength 0")
    assert b"Maker" not in Path("bare.mov").read_bytes()
    assert b"Noces" not in Path("bare.mov").read_bytes()
    assert decode_frames("bare.mov")[0].color_primaries == 9


@pytest.mark.lower_bounds
def test_a_tag_that_is_not_utf_8_keeps_its_bytes(run):
    write_video("a.avi", swaying(2), prepare=lambda c: c.metadata.update(title="Noces ?"))
    Path("a.avi").write_bytes(Path("a.avi").read_bytes().replace(b"Noces ?", b"Noces \xe9"))
    assert run("a.avi -o b.avi")["status"] == "retouched"
    assert b"Noces \xe9" in Path("b.avi").read_bytes()


def test_what_a_container_cannot_hold_is_converted_with_a_note(run):
    def attach(container):
        container.add_attachment("font.ttf", "font/ttf", b"glyphs")

    lines = {100: "Hello", 300: "Ça va"}
    write_video("a.mkv", swaying(15), sounds=["pcm_s16le"], subtitles=lines, prepare=attach)
    assert run("a.mkv -o b.mkv")["notes"] == []
    for kind in ("audio", "subtitle"):
        assert packets("b.mkv", kind) == packets("a.mkv", kind) != []
    assert b"glyphs" in Path("b.mkv").read_bytes()

    sound, text, font = run("a.mkv -o b.webm")["notes"]
    assert ("libopus" in sound, "webvtt" in text, "attachment" in font) == (True,) * 3
    assert click("b.webm") == pytest.approx(0.2, abs=0.01)
    assert "mov_text" in run("a.mkv -o b.mp4")["notes"][0]
    for name, header in (("b.webm", 0), ("b.mp4", 2)):
        ((_, cues),) = packets(name, "subtitle")
        said = {time: data[header:].decode() for time, data in cues if data[header:]}
        assert list(said.values()) == list(lines.values())
        assert list(said) == pytest.approx([0.1, 0.3], abs=0.01)


@pytest.mark.parametrize(
    ("name", "codec", "sound", "expected"),
    [
        ("a.mp4", "libx265", "aac", "hevc"),
        ("a.webm", "libvpx", "libopus", "vp9"),
        ("a.mov", "prores_ks", "pcm_s24le", "prores"),
        ("a.avi", "mpeg4", "libmp3lame", "h264"),
        ("a.avi", "libx264", "pcm_s16le", "h264"),
        ("a.ts", "libx264", "aac", "h264"),
        ("a.m2ts", "libx264", "ac3", "h264"),
        ("a.vob", "mpeg2video", "mp2", "mpeg2video"),
    ],
)
def test_each_container_keeps_its_format(run, name, codec, sound, expected):
    layout = "yuv422p10le" if expected == "prores" else "yuv420p"
    write_video(name, swaying(8), codec=codec, sounds=[sound], pixel_format=layout)
    assert run(f"{name} -o out/")["notes"] == []
    assert packets(f"out/{name}", "video")[0][0] == expected
    for before, after in zip(packets(name, "audio"), packets(f"out/{name}", "audio"), strict=True):
        assert [data for _, data in after[1]] == [data for _, data in before[1]]
    if name != "a.avi":  # It holds no timestamps.
        assert times(f"out/{name}") == times(name)
        assert click(f"out/{name}") == pytest.approx(click(name), abs=0.001)
    assert abs(read_rgb(f"out/{name}") - read_rgb(name))[:, BELOW].mean() < 2.5


def test_each_field_of_an_interlaced_video_is_retouched_where_its_face_is(run):
    def interleave_fields(moments):
        frames = np.array(moments[0::2])
        frames[:, 1::2] = np.array(moments[1::2])[:, 1::2]
        return frames

    def interlace(container):
        video_of(container).codec_context.field_order = 2

    moments = [np.roll(small(), 5 * step - 20, axis=1) for step in range(8)]
    options = {"qp": "1", "flags": "+ildct+ilme", "x264-params": "tff=1"}
    write_video("a.mkv", interleave_fields(moments), options=options, prepare=interlace)
    write_video("moments.mkv", moments)
    run("a.mkv -o b.mkv --crf 1")
    run("moments.mkv -o plain.mkv --crf 0")
    assert all(frame.interlaced_frame for frame in decode_frames("b.mkv"))
    expected = interleave_fields(read_rgb("plain.mkv") - read_rgb("moments.mkv")).mean(3)
    assert correlation((read_rgb("b.mkv") - read_rgb("a.mkv")).mean(3), expected) > 0.6


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"movflags": "frag_keyframe+empty_moov"}), ("a.mkv", {"live": "1"})],
)
def test_a_live_recording_that_states_no_length_works(run, name, options):
    write_video(name, swaying(4), container_options=options)
    run(f"{name} -o out/")
    assert np.diff(times(f"out/{name}")) == pytest.approx(np.diff(times(name)))


def test_a_video_trimmed_by_an_edit_list_stays_trimmed(run):
    write_video("a.mp4", swaying(8), times=range(-120, 200, 40))
    run("a.mp4 -o b.mp4")
    assert times("b.mp4") == times("a.mp4") == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])


def test_a_recording_may_start_between_key_frames(run):
    write_video("whole.ts", swaying(8), options={"g": "4", "bf": "0", "sc_threshold": "0"})
    with av.open("whole.ts") as whole, av.open("a.ts", "w") as late:
        track = late.add_stream_from_template(video_of(whole))
        for packet in [*whole.demux()][2:-1]:
            packet.stream = track
            late.mux(packet)
    run("a.ts -o b.ts")
    assert len(times("b.ts")) == 4


def test_a_track_of_telemetry_is_copied_unless_metadata_is_stripped(run):
    write_video("plain.mp4", swaying(2))
    with av.open("plain.mp4") as plain, av.open("a.mp4", "w") as both:
        video, data = (
            both.add_stream_from_template(video_of(plain)),
            both.add_data_stream("bin_data"),
        )
        fix = av.Packet(b"GPS5 48.85 2.35")
        fix.stream, fix.time_base, fix.pts, fix.dts, fix.duration = data, Fraction(1, 30), 0, 0, 2
        data.time_base = fix.time_base
        for packet in [*plain.demux()][:-1]:
            packet.stream = video
            both.mux(packet)
        both.mux(fix)
    assert run("a.mp4 -o b.mp4")["notes"] == run("a.mp4 -o c.mp4 --strip-metadata")["notes"] == []
    assert [b"GPS5" in Path(name).read_bytes() for name in ("b.mp4", "c.mp4")] == [True, False]
    assert "lacks track 2" in run("a.mp4 -o b.mkv")["notes"][0]


def test_translate_does_not_take_a_video_for_retouching():
    write_video("a.mp4", swaying(1))
    assert main(["translate", "a.mp4", "--to", "lipstick", "-o", "b.mp4"]) == 1
    assert not Path("b.mp4").exists()


def test_a_cover_picture_is_left_out_with_a_note(run):
    cover = encoded(small(), "JPEG")
    write_video(
        "a.mkv", swaying(2), prepare=lambda c: c.add_attachment("c.jpg", "image/jpeg", cover)
    )
    assert "the cover" in run("a.mkv -o b.mkv")["notes"][0]
    assert cover not in Path("b.mkv").read_bytes()


def test_codec_and_crf_change_the_coding(run):
    write_video("a.mp4", [with_grain(frame, 3, i) for i, frame in enumerate(swaying(6))])
    run("a.mp4 -o fine.mp4")
    run("a.mp4 -o coarse.mp4 --crf 35")
    assert Path("coarse.mp4").stat().st_size < Path("fine.mp4").stat().st_size / 4
    run("a.mp4 -o other.mkv --codec ffv1")
    assert packets("other.mkv", "video")[0][0] == "ffv1"
    assert abs(read_rgb("fine.mp4") - read_rgb("other.mkv")).mean() < 3


def test_an_odd_size_is_kept_by_h264(run):
    write_video("a.mkv", [small()[:255, :239]] * 2, codec="ffv1")
    run("a.mkv -o b.mp4 --codec h264")
    assert read_rgb("b.mp4").shape == (2, 255, 239, 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o b.mp4 --codec nonsense", "no video encoder 'nonsense'"),
        ("-o b.mp4 --codec aac", "no video encoder 'aac'"),
        ("-o b.webm --codec h264", "cannot hold"),
        ("-o b.mkv --codec ffv1 --crf 3", "takes no --crf"),
        ("-o b.mp4 --crf 70", "at most 51"),
        ("-o b.jpg", "must end in .mp4, .mov, .webm, .mkv"),
        ("-o a.mp4", "is the video itself"),
        ("-o b.mp4 --faces 1", "names face 1"),
        ("-o b.mp4 --max-megapixels 0.01", "too large"),
        ("-o b.mp4 --edits a.npz", "for photos"),
    ],
)
def test_a_wrong_request_is_refused_with_the_cause(run, options, cause):
    write_video("a.mp4", swaying(2))
    before = read_files(".")
    assert cause in run(f"a.mp4 {options}", 1)["error"]
    assert read_files(".") == before


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(run, transfer, name):
    def tag(container):
        video_of(container).codec_context.color_trc = transfer

    write_video("a.mp4", swaying(2), pixel_format="yuv420p10le", prepare=tag)
    assert f"HDR video, in {name}" in run("a.mp4 -o b.mp4", 1)["error"]


@pytest.mark.parametrize("damage", ["cut", "zeroed", "header only"])
@pytest.mark.parametrize("name", ["a.mp4", "streamable.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_damaged_video_is_an_error_and_leaves_nothing(run, name, damage):
    options = {"movflags": "faststart"} if name == "streamable.mp4" else {}
    frames = [with_grain(frame, 3, i) for i, frame in enumerate(swaying(8))]
    write_video(name, frames, container_options=options)
    data = Path(name).read_bytes()
    middle = len(data) * 2 // 3
    damaged = {
        "cut": data[:middle],
        "zeroed": data[: middle // 2] + bytes(middle - middle // 2) + data[middle:],
        "header only": data[:600],
    }
    Path(name).write_bytes(damaged[damage])
    error = run(f"{name} -o out/", 1)["error"]
    assert "damaged" in error or "cut short" in error
    assert [path.name for path in Path().rglob("*")] == [name]


def test_a_video_without_a_face_is_copied_as_it_is(run):
    write_video("a.mp4", [small()[200:]] * 4, sounds=["aac"])
    outcome = run("a.mp4 -o b.mp4 --compare")
    assert (outcome["status"], outcome["faces"]) == ("untouched", [])
    assert read_files(".") == dict.fromkeys(["a.mp4", "b.mp4"], Path("a.mp4").read_bytes())


@pytest.mark.lower_bounds
def test_a_mask_keeps_its_part_of_a_rotated_video(run):
    stored = [np.rot90(frame) for frame in swaying(3)]
    write_video("a.mp4", stored, prepare=lambda c: video_of(c).set_display_rotation(-90))
    Image.fromarray(np.tile(np.arange(240) < 120, (256, 1))).save("left.png")
    run("a.mp4 -o b.mp4 --crf 0 --keep left.png")
    change = np.rot90(read_rgb("b.mp4") - read_rgb("a.mp4"), -1, (1, 2))
    assert not change[:, :, :118].any()
    assert abs(change[:, 70:170, 125:155]).mean() > 1


def test_a_full_disk_is_an_error_and_leaves_nothing():
    write_video("a.mp4", [with_grain(frame, 3, i) for i, frame in enumerate(swaying(8))])

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [FAGANS, "enhance", "a.mp4", "-o", "b.mp4"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert result.stderr == "fagans: a.mp4: File too large (cannot write b.mp4)\n"
    assert [path.name for path in Path().iterdir()] == ["a.mp4"]


def test_a_video_in_an_object_store_comes_out_the_same(run, enhancer):
    write_video("a.mp4", swaying(3))
    Path(".fagans/claims").mkdir(parents=True)  # A real store has no folders to make.
    store = ObjectPath("s3", str(Path.cwd()), fs.LocalFileSystem())
    recipe = Recipe(store, enhancer, enhancer=enhancer, crf=0, single_file=True)
    assert retouch_file(Job(store / "a.mp4", "b.mp4"), recipe).status == "retouched"
    run("a.mp4 -o c.mp4 --crf 0")
    assert abs(read_rgb("b.mp4") - read_rgb("c.mp4")).mean() < 0.01


def statuses(lines):
    return {Path(name).name: line["status"] for name, line in lines.items()}


def test_videos_in_a_folder_are_resumed_and_protected_as_photos_are(run):
    Path("shoot/day").mkdir(parents=True)
    write_video("shoot/day/a.mp4", swaying(3))
    Path("shoot/day/a.mp4").chmod(0o600)
    Path("shoot/b.jpg").write_bytes(encoded(small(), "JPEG"))
    Path("shoot/code.ts").write_text("export {};")
    line, others = "shoot -o out --compare --report", {"code.ts": "not an image"}
    assert statuses(run(line)) == {"a.mp4": "retouched", "b.jpg": "retouched"} | others
    assert Path("out/day/a.mp4").stat().st_mode & 0o777 == 0o600
    assert Path("out/fagans-report.html").read_text().count("<img") == 2
    assert set(statuses(run(line)).values()) == {"already finished", "not an image"}
    assert "a.mp4.compare.mp4" not in statuses(run("out -o again"))
    again = statuses(run(f"{line} --crf 30"))
    assert (again["a.mp4"], again["b.jpg"]) == ("retouched", "already finished")

    Path("out/day/a.mp4").write_bytes(b"my own cut")
    assert "--overwrite" in run(line, 1)["shoot/day/a.mp4"]["error"]
    assert Path("out/day/a.mp4").read_bytes() == b"my own cut"
    assert statuses(run(f"{line} --overwrite"))["a.mp4"] == "retouched"

    assert statuses(run("shoot -o shoot --overwrite"))["a.mp4"] == "retouched"
    assert statuses(run("shoot -o shoot --overwrite"))["a.mp4"] == "already finished"


def test_in_a_folder_an_audio_file_is_skipped_and_an_invalid_video_fails(run):
    Path("shoot").mkdir()
    with av.open("shoot/song.mp4", "w") as container:
        track = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4000), "f"), "flt", "mono")
        silence.sample_rate = 8000
        container.mux([*track.encode(silence), *track.encode(None)])
    Path("shoot/empty.mp4").touch()
    Path("shoot/list.mov").write_text("ffconcat version 1.0\nfile song.mp4\n")
    expected = {"song.mp4": "not an image", "empty.mp4": "failed", "list.mov": "failed"}
    assert statuses(run("shoot -o out", 1)) == expected


def test_without_pyav_a_folder_still_works_and_says_what_it_needs():
    Path("shoot").mkdir()
    write_video("shoot/a.mp4", swaying(1))
    script = (
        "import sys; sys.modules['av'] = None; from fagans_fast.cli import main;"
        "print([main(['enhance', name, '-o', 'out/']) for name in ('shoot', 'shoot/a.mp4')])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.endswith("[0, 1]\n")
    assert result.stderr.count("[video]") == 2


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_progress_shows_the_time_left_and_an_interrupted_run_leaves_nothing(how):
    write_video("short.mkv", swaying(1))
    with av.open("short.mkv") as short, av.open("a.mkv", "w") as long:
        track, data = long.add_stream_from_template(video_of(short)), bytes(next(short.demux()))
        for number in range(3000):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.pts = track, Fraction(1, 30), number
            long.mux(packet)
    terminal, other_end = pty.openpty()
    termios.tcsetwinsize(other_end, (24, 100))
    with subprocess.Popen([FAGANS, "enhance", "a.mkv", "-o", "b.mkv"], stderr=other_end) as process:
        os.close(other_end)
        shown = b""
        while b"of 100 s, 0" not in shown:
            shown += os.read(terminal, 1000)
        process.send_signal(how)
        assert process.wait() in (130, -signal.SIGKILL)
    os.close(terminal)
    assert b" left" in shown
    assert sorted(path.name for path in Path().iterdir()) == ["a.mkv", "short.mkv"]


@needs_shared
@pytest.mark.parametrize("name", ["grid_swiz3n.mpg", "asl_want.mkv"])
def test_real_clips_keep_their_frames_and_their_sound(run, name):
    source = DATA / "video" / name
    outcome = run(f"{source} -o out/")
    assert (outcome["status"], len(outcome["faces"]), outcome["notes"]) == ("retouched", 1, [])
    assert times(f"out/{name}") == times(source)
    assert packets(f"out/{name}", "audio") == packets(source, "audio")
    before, after = decode_frames(source)[0], decode_frames(f"out/{name}")[0]
    assert (after.format.name, after.color_range) == (before.format.name, before.color_range)
