"""The command recognises its own output, and does not retouch it again unless asked."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from fagans_fast import enhance
from fagans_fast.cli import main
from fagans_fast.io.digests import digest
from tests.support.footage import swaying, write_video
from tests.support.photos import portrait
from tests.support.samples import encoded, fagans, needs_exiftool, read_files, write_files

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FACE = encoded(portrait(), "JPEG", quality=90)
FLAT = encoded(Image.new("RGB", (64, 64), "grey"), "PNG")
IN_PLACE = "shoot -o shoot --overwrite"


def statuses(lines):
    return {name: line["status"] for name, line in lines.items()}


@pytest.mark.parametrize("options", ["", "--strip-metadata"])
@pytest.mark.parametrize(
    "line",
    [
        IN_PLACE,
        "shoot/second -o shoot/second --overwrite",
        "shoot/second/a.jpg -o shoot/second --overwrite",
        "shoot/second/a.jpg -o shoot/second/a.jpg --overwrite",
    ],
)
def test_in_place_a_renamed_or_named_file_is_not_retouched_again(enhance_json, line, options):
    write_files({"shoot/first/a.jpg": FACE})
    enhance_json(f"{IN_PLACE} {options}")
    (once,) = read_files("shoot").values()
    Path("shoot/first").rename("shoot/second")
    (status,) = statuses(enhance_json(f"{line} {options}")).values()
    assert status in ("already finished", "earlier output")
    assert read_files("shoot") == {"second/a.jpg": once}


def test_an_unmarked_output_of_an_earlier_release_is_recognised_by_its_record(enhance_json):
    once = enhance(FACE, strip_metadata=True)
    record = json.loads((Path(__file__).parents[1] / "golden/record_1.json").read_text())
    record["output"] |= {"size": len(once), "digest": digest([once])}
    write_files(
        {"shoot/renamed/a.jpg": once, "shoot/.fagans/0123.json": json.dumps(record).encode()}
    )
    assert statuses(enhance_json(IN_PLACE)) == {"shoot/renamed/a.jpg": "earlier output"}


@needs_exiftool
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif", "mp4"])
def test_the_mark_works_without_records_and_after_a_new_caption(enhance_json, suffix):
    write_video("a.mp4", swaying(3)) if suffix == "mp4" else write_files({"a.jpg": FACE})
    enhance_json(f"a.{'mp4' if suffix == 'mp4' else 'jpg'} -o shoot/a.{suffix}")
    caption = ["-overwrite_original", "-XMP:Description=The bride", f"shoot/a.{suffix}"]
    subprocess.run(["exiftool", *caption], check=True, capture_output=True)
    before = read_files("shoot")
    assert statuses(enhance_json(IN_PLACE)) == {f"shoot/a.{suffix}": "earlier output"}
    assert read_files("shoot") == before


@pytest.mark.parametrize("options", ["", "--strip-metadata"])
def test_an_earlier_output_folder_within_the_input_is_skipped(capsys, options):
    write_files({"a.jpg": FACE, "day/b.png": FLAT})
    assert fagans(f". -o v1/ {options}") == 0
    capsys.readouterr()
    assert fagans(". -o v2/ --strength 0.5") == 0
    assert read_files("v2") == {"a.jpg": enhance(FACE, 0.5), "day/b.png": FLAT}
    printed = capsys.readouterr()
    assert printed.out == "1 retouched, 1 untouched, 2 earlier output\n"
    assert "--again" in printed.err


def test_what_a_run_left_untouched_is_still_an_original(enhance_json):
    write_files({"all/shoot/a.jpg": FACE})
    written = Path("all/shoot/a.jpg").stat().st_mtime_ns
    enhance_json("all/shoot -o all/shoot --overwrite --min-face 400")
    assert Path("all/shoot/a.jpg").stat().st_mtime_ns == written
    Path("all").rename("moved")
    enhance_json("moved -o copies --min-face 400")
    for folder in ("moved", "copies"):
        enhance_json(f"{folder} -o from-{folder}")
        assert read_files(f"from-{folder}") == {"shoot/a.jpg": enhance(FACE)}


def test_again_retouches_an_earlier_output(enhance_json):
    write_files({"shoot/a.jpg": (once := enhance(FACE))})
    (line,) = enhance_json("shoot/a.jpg -o b.jpg", exit=1).values()
    assert "--again" in line["error"]
    assert not Path("b.jpg").exists()
    for _ in range(2):
        enhance_json(f"{IN_PLACE} --again")
        assert read_files("shoot") == {"a.jpg": (once := enhance(once))}


def test_an_output_can_still_be_converted_or_translated(enhance_json):
    write_files({"shoot/a.jpg": enhance(FACE)})
    enhance_json("shoot/a.jpg -o b.png --strength 0")
    assert statuses(enhance_json("b.png -o out/")) == {"b.png": "earlier output"}
    assert main(["translate", "shoot", "--to", "older", "-o", "older"]) == 0
    assert (once := read_files("older"))
    shutil.rmtree("older/.fagans")
    assert main(["translate", "older", "--to", "older", "-o", "older", "--overwrite"]) == 0
    assert read_files("older") == once


def test_another_programs_mark_is_not_ours(enhance_json):
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        b'syntax-ns#"><rdf:Description rdf:about="" xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02'
        b'-29/" e:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
        b'algorithmicallyEnhanced"/></rdf:RDF></x:xmpmeta>'
    )
    write_files({"phone/a.jpg": encoded(portrait(), "JPEG", xmp=xmp)})
    assert statuses(enhance_json("phone -o out")) == {"phone/a.jpg": "retouched"}
