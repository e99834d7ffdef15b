"""Model folders, and what running them must not do."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fagans_fast
from fagans_fast import Enhancer, ModelError, _core
from fagans_fast.cli import main
from fagans_fast.models.bundle import BUILT_IN, FACE_MODELS, METHODS, SHIPPED, Bundle
from tests.support.photos import portrait

RETOUCH = "import fagans_fast, skimage.data; fagans_fast.enhance(skimage.data.astronaut())"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUILT_IN["natural"], tmp_path / "模型")


@pytest.mark.parametrize("path", [FACE_MODELS, *BUILT_IN.values()])
def test_each_model_states_its_terms(path):
    bundle = Bundle.open(path)
    assert ("Apache-2.0" in bundle.terms) == bundle.commercial_use
    assert ("Non-commercial" in bundle.terms) != bundle.commercial_use


def test_a_model_loads_from_any_folder(folder, retouched):
    assert np.array_equal(Enhancer(model=folder)(portrait()), retouched)


@pytest.mark.parametrize("name", ["unified.onnx", "healer.onnx", "template.npz", "mesh.npz"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_missing_or_cut_file_is_named_with_its_folder_and_checksum(folder, name, damage, capsys):
    damage(folder / name)
    with pytest.raises(ModelError) as caught:
        Enhancer(model=folder)
    assert all(
        part in str(caught.value) for part in (name, str(folder), Bundle.open(folder).digests[name])
    )
    assert main(["doctor", "--model", str(folder)]) == 1
    assert name in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read"),
        ("[]", "cannot read"),
        ('{"format": 1}', "lacks"),
        ('{"format": 3}', "upgrade"),
    ],
)
def test_a_bad_manifest_is_explained(folder, text, message):
    (folder / "manifest.json").write_text(text)
    with pytest.raises(ModelError, match=message):
        Enhancer(model=folder)


@pytest.mark.parametrize(
    ("name", "impostor"),
    [
        ("appearance.onnx", "mesh.npz"),
        ("appearance.onnx", "geometry.onnx"),
        ("mesh.npz", "geometry.onnx"),
        ("mesh.npz", "template.npz"),
    ],
)
def test_a_file_of_the_wrong_kind_is_named(folder, name, impostor):
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"][name] = manifest["files"][impostor]
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8-sig")
    shutil.copy(folder / impostor, folder / name)
    with pytest.raises(ModelError, match=name):
        Enhancer("two-step", folder)(portrait())


def test_retouching_imports_no_training_code():
    script = f"{RETOUCH}; import sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "python_training", "mediapipe", "onnx", "pyceres"}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_retouching_opens_no_connection_and_leaves_no_identifier(tmp_path):
    """Watched from outside Python, since the inference runtime has its own network client."""
    home, log = tmp_path / "home", tmp_path / "calls"
    home.mkdir()
    command = [
        "strace",
        "-f",
        "-o",
        log,
        "-e",
        "trace=%network,execve",
        sys.executable,
        "-c",
        RETOUCH,
    ]
    subprocess.run(command, env={"HOME": str(home), "PATH": os.environ["PATH"]}, check=True)
    assert "execve" in log.read_text()
    assert "AF_INET" not in log.read_text()
    assert list(home.iterdir()) == []


def test_a_model_of_format_1_still_opens_and_retouches():
    enhancer = Enhancer(model="starter")
    assert (enhancer.model.format, enhancer.method) == (1, "two-step")
    (face,) = enhancer.plan(portrait())
    assert (
        min(abs(part).max() for part in (face.edit.mesh, face.edit.detail, face.edit.lips)) > 0.01
    )
    with pytest.raises(
        ValueError, match="with the model starter, method must be one of 'two-step'"
    ):
        Enhancer("knn", "starter")


def test_the_methods_differ_and_the_best_is_the_default(enhancer, retouched):
    results = {method: Enhancer(method)(portrait()) for method in METHODS}
    assert len({image.tobytes() for image in results.values()}) == 3
    assert np.array_equal(results[enhancer.model.methods[0]], retouched)


def test_the_retouching_models_stay_under_ten_megabytes():
    assert sum(file.stat().st_size for path in BUILT_IN.values() for file in path.iterdir()) < 1e7


def test_a_commercial_build_uses_classic_and_names_what_it_lacks(tmp_path):
    package = Path(fagans_fast.__file__).parent
    folders = [manifest.parent for manifest in SHIPPED.glob("*/manifest.json")]
    left_out = {path.name for path in folders if not Bundle.open(path).commercial_use}
    assert left_out == {path.name for path in folders} - {"classic", "faces"}
    copy = shutil.copytree(
        package,
        tmp_path / "fagans_fast",
        ignore=lambda folder, names: left_out if Path(folder) == SHIPPED else (),
    )
    shutil.copy(_core.__file__, copy)
    shutil.copytree(FACE_MODELS, copy / "models/faces", dirs_exist_ok=True)
    script = "import fagans_fast as f; print(f.Enhancer().model.name); f.Enhancer(model='natural')"
    # Without the site module, the editable install's finder cannot lead back to the checkout.
    paths = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    run = subprocess.run(
        [sys.executable, "-S", "-c", script],
        cwd=tmp_path,
        env=paths,
        capture_output=True,
        text=True,
    )
    assert run.stdout == "classic\n"
    assert "natural is for non-commercial use, and this build leaves it out" in run.stderr
