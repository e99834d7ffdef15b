"""The programs in docs/examples, run as a reader would run them."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.support.photos import portrait
from tests.support.samples import tags

STREAM_TESTS = Path(__file__).parent / "stream/test_stream.py"
DOCS = Path(__file__).parents[1] / "docs"


def run(name, *arguments):
    command = [sys.executable, DOCS / "examples" / f"with_{name}.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name, pixels in {"a": portrait(), "b": portrait()[:, ::-1], "c": portrait() * 0}.items():
        Image.fromarray(pixels).save(folder / f"{name}.jpg", quality=95)
    return folder


def test_each_example_is_linked_and_tested():
    for example in (DOCS / "examples").glob("*.py"):
        assert f"(examples/{example.name})" in (DOCS / "embedding.md").read_text()
        assert f"test_{example.stem}" in globals() or example.name in STREAM_TESTS.read_text()


def test_with_opencv(tmp_path, retouched):
    Image.fromarray(portrait()).save(tmp_path / "in.png")
    run("opencv", tmp_path / "in.png", tmp_path / "out.png")
    assert np.abs(np.array(Image.open(tmp_path / "out.png"), int) - retouched).max() <= 1


def test_with_pillow(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    sideways = Image.fromarray(np.rot90(portrait())).resize((1536, 1440))
    sideways.save(tmp_path / "in.jpg", exif=tags(Orientation=6), icc_profile=profile)
    run("pillow", tmp_path / "in.jpg", tmp_path / "out.jpg")
    with Image.open(tmp_path / "out.jpg") as result:
        assert result.size == (960, 1024)
        assert result.info["icc_profile"] == profile
        assert b"algorithmicallyEnhanced" in result.info["xmp"]


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
def test_with_data_loader(folder):
    assert run("data_loader", folder) == ["batch of (3, 3, 224, 224), 2 retouched"]


def test_with_threads(folder, tmp_path, enhancer):
    (folder / "broken.jpg").write_bytes(b"")
    lines = run("threads", folder, tmp_path / "out")
    assert lines[:2] + lines[3:] == ["wrote a.jpg", "wrote b.jpg", "wrote c.jpg"]
    assert lines[2].startswith("failed: ")
    assert "broken.jpg" in lines[2]
    assert (tmp_path / "out/a.jpg").read_bytes() == enhancer(folder / "a.jpg")
