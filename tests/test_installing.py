"""What an install requires, and that the package works with no more than that."""

import runpy
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from fagans_fast.cli import main
from tests.support.photos import portrait
from tests.support.samples import encoded, opened

ROOT = Path(__file__).parents[1]
WITHOUT_OPENCV = """
import importlib, pkgutil, sys
sys.modules["cv2"] = None
import numpy as np
from PIL import Image
import fagans_fast

for module in pkgutil.walk_packages(fagans_fast.__path__, "fagans_fast."):
    if module.name != "fagans_fast.__main__":
        importlib.import_module(module.name)

from fagans_fast.cli import main
from fagans_fast.image.photo import Photo
from fagans_fast.web.preview import Preview
from fagans_fast.web.schemas import RetouchOptions

photo, enhancer = np.array(Image.open("a.png")), fagans_fast.Enhancer(device="cpu")
keep = np.zeros(photo.shape[:2], bool)
keep[:, :220] = True
result = enhancer(photo, keep=keep)
assert (result == photo)[keep].all() and (result != photo).any()
preview = Preview(enhancer, Photo(photo), enhancer.plan(photo))
options = RetouchOptions()
assert (preview.whole(400, options, mesh=True) != preview.whole(400, options)).any()
assert main(["doctor"]) == 0
"""


@pytest.mark.lower_bounds
def test_everything_works_without_opencv(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(portrait(), "PNG"))
    subprocess.run([sys.executable, "-c", WITHOUT_OPENCV], cwd=tmp_path, check=True)


def install(folder, *names):
    """As much of these builds of ONNX Runtime as tells that they are there."""
    for name in names:
        (record := folder / f"{name.replace('-', '_')}-1.30.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1.30.0\n")
        top = "onnxruntime_extensions" if "extensions" in name else "onnxruntime"
        (record / "top_level.txt").write_text(f"{top}\n")


def required():
    """The names that the base install and the users' extras require."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    provider = runpy.run_path(str(ROOT / "csrc/tools/requirements.py"))["dynamic_metadata"]
    project = settings["project"]
    added = provider(settings["tool"]["dynamic-metadata"][0], project)
    extras = project["optional-dependencies"] | added["optional-dependencies"]
    lines = project["dependencies"] + added["dependencies"]
    for extra in ("analysis", "cluster", "gpu", "video", "web"):
        lines += extras[extra]
    assert all(">=" in line for line in lines)
    return {Requirement(line).name for line in lines}


@pytest.mark.parametrize(
    ("value", "expected"),
    [("", {"pillow-heif", "av"}), ("0", {"pillow-heif", "av"}), ("1", {"pi-heif"})],
)
def test_a_commercial_build_requires_nothing_under_the_gpl(value, expected, monkeypatch):
    monkeypatch.setenv("FAGANS_COMMERCIAL", value)
    assert required() & {"pillow-heif", "pi-heif", "av"} == expected
    assert not any("opencv" in name for name in required())


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ([], "onnxruntime"),
        (["onnxruntime-extensions"], "onnxruntime"),
        (["onnxruntime-gpu"], "onnxruntime-gpu"),
        (["onnxruntime", "onnxruntime-directml"], "onnxruntime-directml"),
    ],
)
def test_the_runtime_that_is_installed_is_the_one_required(
    present, expected, tmp_path, monkeypatch
):
    install(tmp_path, *present)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    assert {name for name in required() if "onnxruntime" in name} == {expected}


def test_doctor_tells_how_to_mend_two_runtimes(tmp_path, monkeypatch, capsys):
    install(tmp_path, "onnxruntime-gpu")
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert "pip uninstall --yes onnxruntime onnxruntime-gpu\n" in report
    assert "pip install onnxruntime-gpu==1.30.0\n" in report


def test_without_its_encoder_a_heic_can_become_another_format(in_empty_folder, monkeypatch, capsys):
    monkeypatch.setattr("fagans_fast.io.formats.heic.READS_ONLY", True)
    Path("a.heic").write_bytes(encoded(portrait(), "HEIF"))
    assert main(["enhance", "a.heic", "-o", "b.heic"]) == 1
    assert "writing HEIC needs pillow-heif" in capsys.readouterr().err
    assert not Path("b.heic").exists()
    assert main(["enhance", "a.heic", "-o", "b.jpg"]) == 0
    assert opened(Path("b.jpg").read_bytes()).size == portrait().shape[1::-1]
