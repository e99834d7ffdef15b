"""Without `--overwrite`, only our unchanged output of the same picture is replaced."""

import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw

from fagans_fast import enhance
from fagans_fast.batch import record_index
from fagans_fast.batch.records import Record
from fagans_fast.batch.same_picture import is_same_picture, is_same_video
from fagans_fast.batch.storage import LocalPath
from fagans_fast.image.photo import Photo
from fagans_fast.io.atomic import write_atomically
from tests.support.footage import swaying, write_video
from tests.support.photos import london, london_people, needs_shared, portrait, resized
from tests.support.samples import FAGANS, encoded, fagans, read_files, write_files

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def jpeg(pixels):
    return encoded(np.ascontiguousarray(pixels), "JPEG", quality=90)


def colour_grade(pixels, gains, gamma=1):
    return np.rint(((pixels / 255) ** gamma * gains).clip(0, 1) * 255).astype(np.uint8)


def with_other_features(pixels):
    """The same scene, hair and outline, with different facial features."""
    other = pixels.copy()
    other[180:330, 160:320] = np.roll(pixels[180:330, 160:320][:, ::-1], 9, axis=0)
    return other


def straighten(pixels, degrees):
    height, width = pixels.shape[:2]
    turned = np.array(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BICUBIC))
    return turned[height // 8 : -height // 8, width // 8 : -width // 8]


def draw(shape, *position, **style):
    image = Image.new("RGB", (600, 400), "white")
    getattr(ImageDraw.Draw(image), shape)(*position, fill="black", **style)
    return np.array(image)


def as_photo(pixels):
    return Photo(np.ascontiguousarray(pixels))


FACE, ANOTHER = jpeg(portrait()), jpeg(with_other_features(portrait()))
COFFEE, ROCKET = skimage.data.coffee(), skimage.data.rocket()
EXPORTS = {
    "smaller": lambda pixels: resized(pixels, 0.6),
    "darker and warmer": lambda pixels: colour_grade(pixels, (0.9, 0.8, 0.65), 1.4),
    "black and white": lambda pixels: pixels[..., 1],
    "cropped": lambda pixels: pixels[30:-50, 60:-20],
    "straightened": lambda pixels: straighten(pixels, 8),
    "turned": np.rot90,
    "mirrored": lambda pixels: pixels[:, ::-1],
}


def error_of(lines):
    (error,) = (line["error"] for line in lines.values() if line["error"])
    return error


@pytest.mark.parametrize("line", ["dcim -o out", "dcim/a.jpg -o out/", "dcim/a.jpg -o out/a.jpg"])
@pytest.mark.parametrize(
    ("first", "second"),
    [(FACE, ANOTHER), (FACE, jpeg(COFFEE)), (jpeg(COFFEE), jpeg(ROCKET))],
    ids=["another face", "no face", "another scene"],
)
def test_another_photo_at_the_same_path_does_not_replace_the_output(
    enhance_json, line, first, second
):
    write_files({"dcim/a.jpg": first})
    enhance_json(line)
    write_files({"dcim/a.jpg": second})
    assert "made from another photo" in error_of(enhance_json(line, exit=1))
    assert read_files("out") == {"a.jpg": enhance(first)}
    enhance_json(f"{line} --overwrite")
    assert read_files("out") == {"a.jpg": enhance(second)}


@needs_shared
def test_people_in_one_studio_are_told_apart(enhance_json):
    people = london_people()[:9]
    photos = [jpeg(resized(london(person), 0.4)) for person in people]
    photos += [jpeg(resized(london(p, "neutral_left_profile"), 0.3)) for p in ("001", "005")]
    write_files({f"dcim/{n}.jpg": photo for n, photo in enumerate(photos[1:])})
    enhance_json("dcim -o out")
    outputs = read_files("out")
    write_files({f"dcim/{n}.jpg": photo for n, photo in enumerate(photos[:-1])})
    assert {line["status"] for line in enhance_json("dcim -o out", exit=1).values()} == {"failed"}
    assert read_files("out") == outputs


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("pixels", [portrait(), COFFEE], ids=["portrait", "scene"])
def test_a_new_export_of_the_picture_replaces_the_old_result(enhance_json, pixels, export):
    write_files({"export/a.jpg": jpeg(pixels)})
    enhance_json("export -o out --layers")
    write_files({"export/a.jpg": (new := jpeg(EXPORTS[export](pixels)))})
    enhance_json("export -o out --layers")
    assert read_files("out")["a.jpg"] == enhance(new)


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (np.rot90(colour_grade(straighten(COFFEE, -10), 0.8, 0.7)[:220, 100:]), COFFEE),
        (resized(ROCKET, 0.7), ROCKET[200:, 150:450][:, ::-1]),
        (straighten(COFFEE[:, 60:], 3), COFFEE[40:, :-80]),
    ],
    ids=["everything at once", "a mirrored crop undone", "another crop"],
)
def test_a_scene_is_recognised_after_several_changes(new, old):
    assert is_same_picture(as_photo(new), as_photo(old))


OTHER_PICTURES = {
    "halves of a scene": (COFFEE[:, :300], COFFEE[:, 300:]),
    "plain colours": [np.full((9, 9, 3), rgb, np.uint8) for rgb in ((200, 0, 0), (0, 0, 200))],
    "horizons": [draw("rectangle", (0, y, 600, 400)) for y in (200, 160)],
    "discs": [draw("circle", (300, 200), radius) for radius in (50, 40)],
    "small print": [draw("text", (200, 200), f"Table {name}") for name in ("seven", "three")],
    "one letter": [draw("text", (200, 200), f"Table {n}", font_size=20) for n in (7, 3)],
    "a blank part": (np.full((300, 300, 3), 255, np.uint8), draw("circle", (550, 350), 30)),
    "slivers": (COFFEE[:1], ROCKET[:, :1]),
}


@pytest.mark.parametrize("pair", OTHER_PICTURES)
def test_pictures_with_little_to_tell_them_apart_are_not_the_same(pair):
    assert not is_same_picture(*map(as_photo, OTHER_PICTURES[pair]))


@needs_shared
def test_a_straightened_profile_matches_and_another_persons_does_not():
    own, other = (resized(london(p, "neutral_left_profile"), 0.4) for p in ("021", "037"))
    old = Photo(enhance(own))
    assert is_same_picture(as_photo(straighten(own, 6)), old)
    assert not is_same_picture(as_photo(straighten(other, 6)), old)


def test_black_frames_are_ignored_when_comparing_videos():
    black, scene = Photo(np.zeros_like(COFFEE)), Photo(COFFEE)
    assert is_same_video([black, scene], [black, scene])
    assert not is_same_video([black, scene], [scene, scene])
    assert not is_same_video([black], [black])


def test_a_video_is_replaced_by_its_new_export_and_not_by_another_clip(enhance_json):
    Path("dcim").mkdir()
    frames = list(swaying(5))
    write_video("dcim/a.mp4", frames)
    enhance_json("dcim -o out")
    first = read_files("out")
    write_video("dcim/a.mp4", [colour_grade(frame, 0.8) for frame in frames])
    enhance_json("dcim -o out")
    assert (second := read_files("out")) != first
    write_video(
        "dcim/a.mp4", frames[:2] + [COFFEE[: len(frames[0]), : frames[0].shape[1]].copy()] * 3
    )
    assert "made from another photo" in error_of(enhance_json("dcim -o out", exit=1))
    assert read_files("out") == second


@pytest.mark.parametrize("line", ["-o shoot/a.jpg shoot/b.jpg", "dcim/a.jpg -o shoot/"])
def test_one_input_replaces_no_other_file(enhance_json, line):
    write_files({"shoot/a.jpg": FACE, "shoot/b.jpg": ANOTHER, "dcim/a.jpg": ANOTHER})
    assert "--overwrite" in error_of(enhance_json(line, exit=1))
    assert read_files("shoot") == {"a.jpg": FACE, "b.jpg": ANOTHER}


@pytest.mark.parametrize("name", ["out.jpg", "out.png"])
@pytest.mark.parametrize("options", ["", "--strip-metadata", "--compare --layers --save-edits"])
def test_one_photo_can_be_tried_at_several_strengths(enhance_json, name, options):
    write_files({"a.jpg": FACE})
    results = set()
    for strength in (1, 0, 0.5):
        enhance_json(f"a.jpg -o {name} --strength {strength} {options}")
        results.add(Path(name).read_bytes())
    assert len(results) == 3
    assert not list(Path().glob(".*"))
    Path(name).write_bytes(edited := Path(name).read_bytes() + b"a comment")
    assert "has been changed" in error_of(enhance_json(f"a.jpg -o {name} {options}", exit=1))
    assert Path(name).read_bytes() == edited


@pytest.mark.parametrize("output", ["out/day/", "out/day/a.jpg"])
def test_one_photo_can_be_redone_between_runs_over_its_folder(enhance_json, output):
    write_files({"shoot/day/a.jpg": FACE})
    for line, strength in (("shoot -o out", 1), (f"shoot/day/a.jpg -o {output}", 0.5)) * 2:
        enhance_json(f"{line} --strength {strength}")
        assert read_files("out") == {"day/a.jpg": enhance(FACE, strength)}


def test_without_a_usable_cache_a_photo_is_still_retouched(enhance_json, monkeypatch):
    write_files({"a.jpg": FACE})
    monkeypatch.setenv("FAGANS_CACHE", "a.jpg/cache")
    for _ in range(2):
        enhance_json("a.jpg -o out.jpg")
    assert "--overwrite" in error_of(enhance_json("a.jpg -o out.jpg --strength 0.5", exit=1))


def test_a_user_without_a_home_can_retouch_into_a_reserved_temporary_file(
    enhance_json, monkeypatch
):
    write_files({"a.jpg": FACE, "out.jpg": b""})
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    enhance_json("a.jpg -o out.jpg")
    assert read_files(".") == {"a.jpg": FACE, "out.jpg": enhance(FACE)}


def test_the_cache_keeps_only_the_newest_records(enhance_json, monkeypatch):
    write_files({"a.jpg": jpeg(COFFEE[:64, :64])})
    monkeypatch.setenv("FAGANS_CACHE", "cache")
    monkeypatch.setattr(record_index, "MAX_IN_CACHE", 2)
    monkeypatch.setattr(record_index, "TRIM_EVERY", 1)
    for n in range(4):
        enhance_json(f"a.jpg -o {n}.jpg")
        time.sleep(0.02)  # File times tick coarsely.
    assert len(list(Path("cache").rglob("*.json"))) == 2
    enhance_json("a.jpg -o 3.jpg --strip-metadata")


@pytest.mark.parametrize("suffix", [".gain.tif", ".displacement.tif", ".compare.jpg", ".edits.npz"])
def test_a_sidecar_that_the_user_has_changed_is_kept(enhance_json, suffix):
    write_files({"shoot/a.jpg": FACE})
    line = "shoot -o out --layers --compare --save-edits"
    enhance_json(line)
    enhance_json("shoot -o out --strength 0.8")
    enhance_json(f"{line} --strength 0.6")
    write_files({f"out/a.jpg{suffix}": b"painted on"})
    before = read_files("out")
    assert f"{suffix} has been changed" in error_of(enhance_json(line, exit=1))
    assert read_files("out") == before
    enhance_json(f"{line} --overwrite")
    assert read_files("out")[f"a.jpg{suffix}"] != b"painted on"


def test_another_photos_layers_stay_when_its_output_is_gone(enhance_json):
    write_files({"dcim/a.jpg": FACE})
    enhance_json("dcim -o out --layers")
    Path("out/a.jpg").unlink()
    layers = read_files("out")
    write_files({"dcim/a.jpg": ANOTHER})
    enhance_json("dcim -o out --layers", exit=1)
    enhance_json("dcim -o out")
    enhance_json("dcim -o out --layers", exit=1)
    assert read_files("out") == layers | {"a.jpg": enhance(ANOTHER)}


def test_format_1_records_still_decide_skipping_and_replacing(enhance_json):
    def downgrade_to_format_1():
        path = Record.location(LocalPath(Path("out")), "a.jpg").path
        fields = json.loads(path.read_text()) | {"format": 1}
        del fields["beside"]
        assert fields.keys() == json.loads(golden.read_text()).keys()
        path.write_text(json.dumps(fields))
        for layer in Path("out").glob("*.tif"):  # Format 1 wrote them before the output.
            os.utime(layer, ns=(0, Path("out/a.jpg").stat().st_mtime_ns - 1))

    golden = Path(__file__).parents[1] / "golden/record_1.json"
    write_files({"shoot/a.jpg": FACE})
    enhance_json("shoot -o out --layers")
    downgrade_to_format_1()
    assert enhance_json("shoot -o out --layers")["shoot/a.jpg"]["status"] == "already finished"
    write_files({"shoot/a.jpg": jpeg(resized(portrait(), 0.8))})
    enhance_json("shoot -o out --layers")
    downgrade_to_format_1()
    time.sleep(0.02)
    write_files({"out/a.jpg.gain.tif": b"painted on"})
    assert "has been changed" in error_of(enhance_json("shoot -o out --layers --lips 0", exit=1))


def test_only_an_unchanged_report_is_replaced(capsys):
    write_files({"shoot/a.jpg": FACE})
    assert fagans("shoot -o out --report") == fagans("shoot -o out --report") == 0
    report = Path("out/fagans-report.html")
    for text in (report.read_text().replace("a.jpg", "the bride"), "my own page"):
        report.write_text(text)
        assert fagans("shoot -o out --report") == 1
        assert "--overwrite" in capsys.readouterr().err
        assert report.read_text() == text


def test_two_runs_into_one_folder_never_both_write_a_file():
    colours = {"red": (200, 0, 0), "blue": (0, 0, 200)}
    photos = {run: encoded(Image.new("RGB", (9, 9), rgb), "PNG") for run, rgb in colours.items()}
    write_files({f"{run}/{n}.png": photo for run, photo in photos.items() for n in range(150)})
    commands = ([FAGANS, "enhance", run, "-o", "out", "--json", "--save-edits"] for run in photos)
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for command in commands
    ]
    lines = [json.loads(line) for one in processes for line in one.communicate()[0].splitlines()]
    written = [line for line in lines if line["output"]]
    assert (len(lines), len(written)) == (300, 150)
    assert all(
        Path(one["output"]).read_bytes() == Path(one["input"]).read_bytes() for one in written
    )
    assert len(read_files("out")) == 300


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_name_that_is_taken_at_the_last_moment_is_left_alone(
    enhance_json, monkeypatch, hard_links
):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    def sync_while_another_writes(_):
        write_files({"out/a.jpg": b"theirs"})

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    write_atomically(Path("a.jpg"), FACE, exclusive=True)
    monkeypatch.setattr(os, "fsync", sync_while_another_writes)
    assert "has just written" in error_of(enhance_json("a.jpg -o out/ --compare", exit=1))
    assert [path.read_bytes() for path in Path("out").iterdir()] == [b"theirs"]


def test_overwrite_does_not_follow_links_out_of_the_output_folder(enhance_json):
    write_files({"archive/a.jpg": FACE, "archive/old/b.jpg": FACE, "picks/c.jpg": FACE})
    Path("picks/a.jpg").symlink_to("../archive/a.jpg")
    Path("picks/old").symlink_to("../archive/old")
    Path("picks/best.jpg").symlink_to("c.jpg")
    lines = enhance_json("picks -o picks --overwrite", exit=1)
    assert [bool(line["error"]) for line in lines.values()] == [True, False, True]
    assert "a link leads to it" in lines["picks/a.jpg"]["error"]
    shutil.copytree("archive", "copy")
    assert all(line["error"] for line in enhance_json("copy -o picks --overwrite", exit=1).values())
    assert read_files("archive") == {"a.jpg": FACE, "old/b.jpg": FACE}
    assert Path("picks/c.jpg").read_bytes() == enhance(FACE)
    assert Path("picks/best.jpg").is_symlink()


def test_names_that_differ_only_in_case_stay_in_place(enhance_json):
    write_files({"shoot/A.jpg": FACE, "shoot/a.jpg": ANOTHER})
    for _ in range(2):
        enhance_json("shoot -o shoot --overwrite")
        assert read_files("shoot") == {"A.jpg": enhance(FACE), "a.jpg": enhance(ANOTHER)}
