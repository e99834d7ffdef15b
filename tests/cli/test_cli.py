"""The `fagans` command on a single photo."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from fagans_fast import enhance
from fagans_fast.cli import main
from tests.support.measures import difference
from tests.support.photos import portrait
from tests.support.samples import CAPTION, FAGANS, PROFILE, fagans, tagged, tags


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(portrait()).save("in.png")
    return Path("in.png")


def test_help_and_version():
    assert "enhance" in subprocess.check_output([FAGANS, "--help"], text=True)
    assert subprocess.check_output([FAGANS, "--version"], text=True).startswith("fagans 0.")


def test_doctor(capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    for topic in (
        "ONNX Runtime",
        "Ceres",
        "vector instructions",
        "GPU",
        "model faces",
        "Non-commercial",
    ):
        assert topic in report


def test_a_name_that_the_terminal_cannot_show(photo, retouched):
    output = Path("照片 é/лицо.png")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([FAGANS, "enhance", photo, "-o", output], env=environment)
    assert b"face 0" in printed
    assert np.array_equal(Image.open(output), retouched)
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("mask", ["mask.png", "mask.jpg"])
def test_options_mean_what_they_do_in_python(mask):
    keep = np.zeros((512, 480), np.uint8)
    keep[:200] = 255
    Image.fromarray(keep).save(mask, quality=100)
    options = f"--strength 0.7 --lips 0 --model classic --quality fast --faces 0 --keep {mask}"
    assert fagans(f"in.png -o out.png {options}") == 0
    assert np.array_equal(
        Image.open("out.png"),
        enhance(portrait(), 0.7, lips=0, model="classic", quality="fast", keep=keep),
    )


@pytest.mark.parametrize(
    "output", ["out.jpg", "OUT.JPEG", "out.png", "out.webp", "out.tif", "out.heic", "out.avif"]
)
def test_orientation_profile_and_tags_survive_in_any_format(retouched, output):
    exif = tags(Orientation=6, Artist="NASA")
    Image.fromarray(np.rot90(portrait())).save("in.jpg", exif=exif, icc_profile=PROFILE, quality=98)
    assert fagans(f"in.jpg -o {output}") == 0
    out = Image.open(output)
    assert out.format == Image.registered_extensions()[Path(output).suffix.lower()]
    assert (out.getexif()[ExifTags.Base.Artist], out.info["icc_profile"]) == ("NASA", PROFILE)
    assert out.info.get("original_orientation", out.getexif()[ExifTags.Base.Orientation]) == 6
    assert difference(np.array(ImageOps.exif_transpose(out)), retouched).mean() < 1.5


@pytest.mark.parametrize(
    "output", ["out.jpg", "out.png", "out.webp", "out.tif", "out.heic", "out.avif"]
)
@pytest.mark.parametrize("mode", ["L", "LA", "CMYK", "I;16"])
def test_every_pixel_mode_converts_to_every_format(mode, output):
    image = Image.fromarray(portrait()).convert(mode.replace("I;16", "L"))
    (Image.fromarray(np.array(image) * np.uint16(257)) if mode == "I;16" else image).save("in.tiff")
    assert fagans(f"in.tiff -o {output}") == 0
    out = Image.open(output)
    out = Image.fromarray(np.array(out) / 257) if out.mode == "I;16" else out
    assert (
        difference(np.array(out.convert("RGB")), np.array(enhance(image).convert("RGB"))).mean()
        < 1.5
    )


def test_a_conversion_reports_what_it_drops(capsys):
    Path("in.jpg").write_bytes(tagged(portrait(), "JPEG") + b"\0\0\0\x18ftypmp42")
    assert fagans("in.jpg -o out.webp") == 0
    assert capsys.readouterr().err.splitlines() == [
        "fagans: note: in.jpg: the output lacks the motion photo's video",
        "fagans: note: in.jpg: the output lacks the IPTC captions",
    ]
    for source, target in (("in.jpg", "1.tif"), ("1.tif", "2.png"), ("2.png", "3.jpg")):
        assert fagans(f"{source} -o {target} --strength 0") == 0
    out = Image.open("3.jpg")
    assert (out.info["dpi"], out.info["photoshop"][0x0404]) == ((300, 300), CAPTION)
    assert out.getexif().get_ifd(ExifTags.IFD.Exif) == {ExifTags.Base.LensModel: "Planar"}


def test_a_photo_without_a_face_is_copied_and_says_so(capsys):
    Image.new("RGB", (64, 64), "grey").save("flat.jpg")
    assert fagans("flat.jpg -o done/") == 0
    assert Path("done/flat.jpg").read_bytes() == Path("flat.jpg").read_bytes()
    assert "no face" in capsys.readouterr().out


def test_a_skipped_face_says_why(capsys):
    assert fagans("in.png -o out.png --min-face 400") == 0
    assert "skipped, too small" in capsys.readouterr().out


@pytest.mark.parametrize(
    "output", ["in.png", ".", "link.png", "hard.png", "new/../in.png", "detour.png"]
)
def test_the_input_is_overwritten_only_when_asked(photo, output, capsys):
    original = photo.read_bytes()
    Path("link.png").symlink_to(photo)
    Path("hard.png").hardlink_to(photo)
    Path("detour.png").symlink_to("new/../in.png")
    assert fagans(f"in.png -o {output}") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert photo.read_bytes() == original


def test_overwriting_keeps_a_private_photo_private(photo, retouched):
    photo.chmod(0o600)
    assert fagans("in.png -o in.png --overwrite") == 0
    assert np.array_equal(Image.open(photo), retouched)
    assert photo.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_the_old_output_intact(photo, monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("out.png").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert fagans("in.png -o out.png --overwrite") == 1
    assert "No space left" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["in.png", "out.png"]  # noqa: PTH208
    assert Path("out.png").read_text() == "old"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.jpg -o out.jpg", "missing.jpg: No such file"),
        (". -o out.jpg", "need a folder"),
        ("words.jpg -o out.jpg", "words.jpg: this is not an image"),
        ("clear.png -o out.jpg", "transparency"),
        ("in.png -o out.xyz", "must end in"),
        ("in.png -o in.png/out.jpg", "cannot write"),
        ("in.png -o out.jpg --strength -1", "strength"),
        ("in.png -o out.jpg --faces 2", "face 2"),
        ("in.png -o out.jpg --model nope", "nope"),
        ("in.png -o out.jpg --keep clear.png", "keep has shape"),
        ("clear.png -o in.png --keep in.png", "is the mask"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(line, message, capsys):
    Path("words.jpg").write_text("words")
    Image.new("RGBA", (9, 9)).save("clear.png")
    assert fagans(line) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert not list(Path().glob("out*"))


def test_the_demo_writes_before_and_after():
    subprocess.run([sys.executable, Path(__file__).parents[2] / "docs/demo.py"], check=True)
    before, after = np.hsplit(np.array(Image.open("demo.png")), 2)
    assert 0.3 < difference(before, after).mean() < 5


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.jsonl"])
@pytest.mark.parametrize("command", ["attributes", "score"])
def test_a_listing_keeps_a_file_that_appears_while_it_runs(command, name, monkeypatch, capsys):
    monkeypatch.setattr(os, "fsync", lambda _: Path(name).write_text("theirs"))
    assert main([command, "in.png", "-o", name]) == 1
    assert f"another program has just written {name}" in capsys.readouterr().err
    assert Path(name).read_text() == "theirs"
    assert {path.name for path in Path().iterdir()} == {"in.png", name}
    assert main([command, "in.png", "-o", name, "--overwrite"]) == 0
    assert "in.png" in Path(name).read_text("utf-8")
