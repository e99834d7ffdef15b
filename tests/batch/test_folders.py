"""`fagans enhance` on many files."""

import base64
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fagans_fast import enhance
from fagans_fast.batch.jobs import find_jobs
from fagans_fast.batch.records import Record
from fagans_fast.batch.storage import LocalPath
from fagans_fast.models.bundle import model_folder
from tests.support.footage import swaying, write_video
from tests.support.measures import difference
from tests.support.photos import portrait, resized
from tests.support.samples import (
    FAGANS,
    encoded,
    fagans,
    opened,
    read_files,
    run_with_peak_memory,
    write_files,
)

FACE = encoded(portrait(), "JPEG", quality=90)
OTHER = encoded(portrait()[:, ::-1], "JPEG", quality=90)
FLAT = encoded(Image.new("RGB", (64, 64), "grey"), "PNG")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files({"shoot/a.jpg": FACE, "shoot/b.png": FLAT, "shoot/照片 é/лицо.JPG": OTHER})


@pytest.fixture
def run(enhance_json):
    return enhance_json


def statuses(lines):
    return [line["status"] for line in lines.values()]


def test_the_tree_is_mirrored(run, face):
    write_files({"more.jpg": OTHER, "shoot/png.jpg": FLAT, "shoot/no ending": FACE})
    lines = run("shoot more.jpg -o out")
    assert read_files("out") == {
        "a.jpg": enhance(FACE),
        "b.png": FLAT,
        "more.jpg": enhance(OTHER),
        "no ending": enhance(FACE),
        "png.jpg": FLAT,
        "照片 é/лицо.JPG": enhance(OTHER),
    }
    (found,) = lines["shoot/a.jpg"]["faces"]
    assert np.allclose(found["box"], face.box, atol=4)
    assert lines["shoot/b.png"] == {
        "input": "shoot/b.png",
        "output": "out/b.png",
        "status": "untouched",
        "faces": [],
        "notes": [],
        "error": None,
    }


def test_json_says_why_a_face_was_skipped(run):
    assert run("shoot -o out --min-face 400")["shoot/a.jpg"]["faces"][0]["skipped"] == "too small"


def test_a_bad_file_is_reported_and_the_run_continues(capsys):
    bad = {
        "cut.jpg": FACE[:5000],
        "empty.png": b"",
        "raw.cr3": b"\0\0\0\x18ftypcrx ",
        "two\nlines.jpg": b"?",
    }
    write_files(
        {
            f"shoot/{name}": data
            for name, data in (bad | {"a.xmp": b"<x/>", "._a.jpg": b"?"}).items()
        }
    )
    Path("shoot/link.jpg").symlink_to("gone.jpg")
    os.mkfifo("shoot/pipe.jpg")
    assert fagans("shoot absent.jpg -o out") == 1
    printed = capsys.readouterr()
    causes = [
        "cut.jpg: the JPEG file is damaged",
        "empty.png: the file is empty",
        "link.jpg: No such file",
    ]
    causes += [
        "raw.cr3: this is a camera RAW",
        r"two\nlines.jpg: this is not an",
        "absent.jpg: No such",
    ]
    for cause, line in zip(causes, printed.err.splitlines(), strict=True):
        assert cause in line
    assert printed.out == "2 retouched, 1 untouched, 1 not an image, 6 failed\n"
    assert len(read_files("out")) == 3


def test_a_folder_that_cannot_be_listed_is_a_failure(run, monkeypatch):
    def scandir(path, real=os.scandir):
        if Path(path).name == "照片 é":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert "Permission denied" in run(exit=1)["shoot/照片 é"]["error"]


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    subprocess.run(
        [FAGANS, "enhance", "shoot", "-o", "out"], stderr=theirs, env=environment, check=True
    )
    assert b"0/3" in os.read(ours, 4096)


def test_a_second_run_skips_what_is_finished(run):
    first = run()
    written = Path("out/a.jpg").stat().st_mtime_ns
    assert run() == {name: line | {"status": "already finished"} for name, line in first.items()}
    assert Path("out/a.jpg").stat().st_mtime_ns == written
    shutil.copytree("shoot", "moved")
    assert set(statuses(run("moved -o out --threads 1 --strength 1"))) == {"already finished"}


@pytest.mark.parametrize("line", ["shoot -o out --compare", "shoot -o shoot --overwrite"])
def test_a_second_run_opens_no_finished_file(run, monkeypatch, line):
    write_video("shoot/clip.mp4", swaying(2))
    first, second = map(Image.fromarray, swaying(2))
    first.save("shoot/still.webp")
    first.save("shoot/animated.webp", save_all=True, append_images=[second])
    run(line)
    paths = []

    def logged_open(location, real=LocalPath.open):
        paths.append(location.path)
        return real(location)

    monkeypatch.setattr(LocalPath, "open", logged_open)
    assert statuses(run(line)) == ["already finished"] * 6
    assert {path.parent.name for path in paths} == {".fagans"}


@pytest.mark.parametrize("line", ["shoot -o out --compare", "shoot -o shoot --overwrite"])
def test_a_second_run_skips_finished_files_with_misleading_suffixes(run, line):
    write_video("clip.mp4", swaying(2))
    clip = Path("clip.mp4").read_bytes()
    write_files({"shoot/clip.jpg": clip, "shoot/clip.mkv": clip, "shoot/photo.mp4": FACE})
    run(line)
    assert statuses(run(line)) == ["already finished"] * 6


@pytest.mark.parametrize(
    "options",
    [
        "--lips 0.5",
        "--model classic",
        "--quality fast",
        "--min-face 50",
        "--strip-metadata",
        "--layers",
    ],
)
def test_changed_settings_redo_the_files(run, options):
    run()
    assert run(f"shoot -o out {options}")["shoot/a.jpg"]["status"] == "retouched"


def test_a_model_is_identified_by_its_content(run):
    shutil.copytree(model_folder("classic"), "mine")
    run("shoot -o out --model classic")
    assert set(statuses(run("shoot -o out --model mine"))) == {"already finished"}
    manifest = Path("mine/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"fixed_amount": 0.5}))
    assert "already finished" not in statuses(run("shoot -o out --model mine"))


def test_a_changed_input_or_a_missing_output_is_redone(run):
    write_files({"shoot/a.jpg": FACE.ljust(99999, b"\0")})
    run()
    before = Path("shoot/a.jpg").stat()
    time.sleep(0.02)  # File times tick coarsely.
    write_files({"shoot/a.jpg": OTHER.ljust(99999, b"\0")})
    os.utime("shoot/a.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("out/b.png").unlink()
    assert statuses(run()) == ["retouched", "untouched", "already finished"]
    assert read_files("out")["a.jpg"] == enhance(OTHER)


def test_files_with_damaged_records_are_redone(run):
    run()
    for record in Path("out/.fagans").iterdir():
        record.write_text('{"format": 1, "ru')
    assert statuses(run()) == ["retouched", "untouched", "retouched"]


def test_a_format_1_record_still_opens():
    record = Record.read(LocalPath(Path(__file__).parents[1] / "golden/record_1.json"))
    assert (record.status, record.faces[0]["index"], len(record.output.digest)) == (
        "retouched",
        0,
        32,
    )
    assert (
        Record.location(LocalPath(Path("out")), "a.jpg").name
        == "ae279d13a02c65a78a3eebe2e917fe3e.json"
    )


def test_a_format_2_record_still_opens():
    record = Record.read(LocalPath(Path(__file__).parents[1] / "golden/record_2.json"))
    assert (record.status, record.extras) == ("retouched", [".compare.jpg"])
    assert len(record.beside[".compare.jpg"].digest) == 32


def test_files_that_are_not_ours_are_replaced_only_when_asked(run):
    run()
    originals = read_files("shoot")
    write_files({"second/a.jpg": OTHER, "out/b.png": b"edited by hand"})
    outputs = read_files("out")
    for line in ("second -o out", "shoot -o out", "out -o shoot --again", "shoot -o shoot"):
        assert any("--overwrite" in (one["error"] or "") for one in run(line, exit=1).values())
    assert (read_files("shoot"), read_files("out")) == (originals, outputs)
    run("second -o out --overwrite")
    assert read_files("out")["a.jpg"] == enhance(OTHER)


def test_in_place_nothing_is_retouched_twice(run):
    for _ in range(2):
        lines = run("shoot -o shoot --overwrite --compare --report")
    assert statuses(lines) == ["already finished"] * 3
    again = run("shoot -o shoot --overwrite --strength 0.5", exit=1)
    assert "retouched already" in again["shoot/a.jpg"]["error"]
    assert read_files("shoot")["a.jpg"] == enhance(FACE)


def test_an_output_inside_the_input_is_not_read_back(run):
    Path("shoot/loop").symlink_to(".")
    for _ in range(2):
        assert len(run("shoot -o shoot/done")) == 3


def test_a_linked_folder_is_mirrored_beside_the_real_one(run):
    Path("shoot/best").symlink_to("照片 é")
    run()
    assert {"best/лицо.JPG", "照片 é/лицо.JPG"} < set(read_files("out"))


def test_two_inputs_never_share_an_output(run):
    write_files({"x/a.jpg": OTHER, "y/A.JPG": FLAT, "shoot/a-2.jpg": FLAT})
    lines = run("shoot x/a.jpg y/A.JPG shoot/a.jpg -o out")
    names = [
        lines[name]["output"] for name in ("shoot/a.jpg", "shoot/a-2.jpg", "x/a.jpg", "y/A.JPG")
    ]
    assert names == ["out/a.jpg", "out/a-2.jpg", "out/a-3.jpg", "out/A-4.JPG"]
    assert len(lines) == len(read_files("out")) == 6
    run("x y -o both")
    assert set(read_files("both")) == {"x/a.jpg", "y/A.JPG"}


@given(
    st.lists(
        st.tuples(st.sampled_from("xyz"), st.from_regex(r"[aA](-[23]){0,2}\.jpg", fullmatch=True)),
        unique=True,
    )
)
def test_names_are_always_distinct(files):
    jobs = find_jobs(
        [LocalPath(Path("/absent", *parts)) for parts in files], LocalPath(Path("/absent/out"))
    )
    assert len({job.name.lower() for job in jobs if not job.problem}) == len(files)


def test_an_output_never_replaces_another_input(run):
    write_files({"shoot/shoot/a.jpg": OTHER})
    assert "another input" in run("shoot -o . --overwrite", exit=1)["shoot/shoot/a.jpg"]["error"]
    assert read_files("shoot")["a.jpg"] == FACE


def test_after_kill_9_no_file_is_partial_and_a_second_run_finishes(run):
    write_files({f"many/{n}.jpg": FACE for n in range(60)})
    process = subprocess.Popen(
        [FAGANS, "enhance", "many", "-o", "out", "--json"], stdout=subprocess.PIPE
    )
    process.stdout.readline()
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert 0 < len(read_files("out")) < 60
    assert set(read_files("out").values()) == {enhance(FACE)}
    write_files({"out/.fagans-0123.partial": FACE[:99]})
    os.utime("out/.fagans-0123.partial", (0, 0))
    assert {"already finished", "retouched"} == set(statuses(run("many -o out")))
    assert len(read_files("out")) == 60
    assert not list(Path("out").rglob("*.partial"))


def test_a_write_that_fails_midway_leaves_nothing():
    process = subprocess.run(
        [FAGANS, "enhance", "shoot", "-o", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr.count("File too large (cannot write")) == (1, 2)
    assert {path.name for path in Path("out").rglob("*.*") if path.suffix != ".json"} == {
        ".fagans",
        "b.png",
    }


def test_memory_levels_off():
    sizes = [encoded(resized(portrait(), 0.3 + n / 50), "JPEG") for n in range(25)]

    def peak(count):
        write_files({f"{count}/{n}.jpg": sizes[n % 25] for n in range(count)})
        return run_with_peak_memory(count, "-o", f"out{count}", "--report")[0]

    assert peak(500) < 1.15 * peak(100)
    assert len(read_files("out500")) == 501


def test_compare_shows_each_face_before_and_after(run):
    write_files({"shoot/pair.png": encoded(np.hstack([portrait()] * 2), "PNG")})
    run("shoot -o out --compare")
    assert "b.png.compare.jpg" not in read_files("out")
    before, after = np.hsplit(np.array(Image.open("out/pair.png.compare.jpg")), 2)
    assert len(before) == 2 * before.shape[1]
    assert 0.3 < difference(before, after).mean() < 5


def test_the_report_is_one_page_that_shows_finished_files_too(run):
    write_files({"shoot/<script>&.jpg": b"words"})
    Path("shoot/a.jpg").chmod(0o600)
    for _ in range(2):
        run("shoot -o out --report", exit=1)
        page = Path("out/fagans-report.html").read_text()
        assert "<script>" not in page
        assert all(
            text in page for text in ("&lt;script&gt;&amp;.jpg", "not an image", "лицо", "no face")
        )
        pictures = [opened(base64.b64decode(one)) for one in re.findall('base64,([^"]+)', page)]
        changes = [difference(*np.hsplit(np.array(picture), 2)).mean() for picture in pictures]
        assert [change > 0.3 for change in changes] == [True, False, True]
    assert Path("out/fagans-report.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_command_line_overrides_a_preset(encoding, newline):
    shutil.copytree(model_folder("classic"), "presets/mine")
    text = 'strength = 0.5 # Gentle.\nlips = 0\nmodel = "mine"\n'
    text += "strip-metadata = true\ncompare = true\nmin_face = 40\n"
    Path("presets/soft.toml").write_text(text, encoding, newline=newline)
    assert fagans("shoot/a.jpg -o out/ --preset presets/soft.toml --strength 0.7 --no-compare") == 0
    expected = enhance(FACE, 0.7, lips=0, model="classic", strip_metadata=True, min_face=40)
    assert read_files("out") == {"a.jpg": expected}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"strenght = 1", "'strenght' is not a setting"),
        (b"overwrite = true", "not a setting"),
        (b"strength = 0,5", "not valid TOML"),
        (b'strength = "0.5"', "strength must be a number"),
        (b"strength = -1", "at least 0"),
        (b"faces = [0.5]", "face numbers"),
        (b'quality = "top"', "quality must be one of"),
        (b"min-face = 20\nmin_face = 30", "twice"),
        ("lips = 0".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_preset_stops_the_run_with_the_cause(text, message, capsys):
    Path("bad.toml").write_bytes(text)
    assert fagans("shoot -o out --preset bad.toml") == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert not Path("out").exists()
