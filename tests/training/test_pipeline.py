"""`fagans-train`, from photos to a model folder."""

import json
import shutil
import socket
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from fagans_fast import Enhancer, Reason
from fagans_fast.attributes import Scorer
from tests.support.photos import portrait
from tests.training.conftest import STAGES, train
from tests.training.extras import HAS_TRAIN, needs_train

if HAS_TRAIN:
    import torch
    from safetensors.torch import load_file

    from python_training.commands import preset_of
    from python_training.run import Run
    from python_training.stages import scorer


pytestmark = needs_train


def command_line(command, run, *more):
    return ["-m", "python_training", command, str(run), "--device", "cpu", *more]


def same_weights(a, b):
    a, b = load_file(a), load_file(b)
    return all(torch.equal(a[key], b[key]) for key in a)


def test_photos_without_a_face_are_listed_with_the_cause(prepared):
    init_constant, text = (prepared / "left-out.txt").read_text().splitlines()
    assert init_constant.endswith("blank.png: no face")
    assert "text.jpg: cannot be read" in text


def test_only_training_faces_are_sampled(prepared):
    faces = Run(prepared, preset_of(prepared), torch.device("cpu")).faces
    nobody = torch.zeros_like(faces.training)
    drawn = torch.cat(
        [
            faces.sample(500),
            faces.sample(500, nobody),
            faces.sample_peers(faces.group.repeat(30), nobody),
        ]
    )
    assert set(faces.table["split"]) == {"train", "validation", "test"}
    assert set(faces.table["split"][drawn]) == {"train"}


def test_the_judges_are_not_part_of_training():
    script = "import sys, python_training.commands, python_training.export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "python_training.stages.appearance" in loaded
    assert not {"transformers", "dlib", "python_training.evaluation"} & set(loaded)


@pytest.mark.parametrize("run", ["trained", "trained_paper_preset"])
def test_the_product_runs_every_method_of_an_export(run, request):
    folder = request.getfixturevalue(run)
    results = [Enhancer(m, folder / "model")(portrait()) for m in ("fa-gans", "two-step", "knn")]
    assert len({image.tobytes() for image in (portrait(), *results)}) == 4
    assert np.array_equal(Enhancer(model=folder / "model")(portrait()), results[0])
    assert list((folder / "samples").glob("unified-*.png"))
    assert not list(folder.glob("*.checkpoint"))


@pytest.mark.parametrize("method", ["fa-gans", "two-step"])
def test_the_masks_survive_the_gan_stages(trained, method):
    enhancer = Enhancer(method, trained / "model")
    (clear,) = enhancer.plan(portrait())
    assert clear.reduced is None
    assert clear.edit.mesh.any()
    (x, y), image = clear.landmarks[152, :2].astype(int), portrait().copy()
    cv2.line(image, (x, y), (x + 20, y + 150), (25, 25, 25), 14)  # A microphone at the chin.
    cv2.circle(image, (x, y - 4), 18, (35, 35, 35), -1)
    (covered,) = enhancer.plan(image)
    assert covered.reduced == Reason.COVERED


def test_only_the_stages_that_depend_on_a_setting_are_retrained(trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    before = {stage: (run / f"{stage}.safetensors").stat().st_ino for stage in STAGES}
    assert train("export", run, settings=["extractor.steps=1"]) == 1
    for command in (*STAGES, "export"):
        assert train(command, run) == 0
    again = {s for s in STAGES if (run / f"{s}.safetensors").stat().st_ino != before[s]}
    assert again == {"extractor", "unified"}


def test_a_killed_stage_resumes_to_the_same_weights(fresh, tmp_path, capsys):
    whole = shutil.copytree(fresh, tmp_path / "whole")
    assert train("skin", whole, settings=["skin.steps=20"]) == 0
    arguments = command_line("skin", fresh, "--set", "skin.steps=20", "--save-every", "0")
    with subprocess.Popen([sys.executable, *arguments]) as process:
        while process.poll() is None and not list(fresh.glob("samples/skin-000003.png")):
            time.sleep(0.005)
        process.kill()
    assert not (fresh / "skin.safetensors").exists()
    assert train("skin", fresh) == 0
    assert "resuming after step" in capsys.readouterr().out
    assert same_weights(fresh / "skin.safetensors", whole / "skin.safetensors")


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    command = [sys.executable, "-m", "torch.distributed.run", *launch, *arguments]
    return subprocess.check_output(command, text=True, timeout=300)


def test_two_processes_train_a_gan_together(trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    (run / "appearance.safetensors").unlink()
    assert torchrun(*command_line("appearance", run)).count("appearance: finished") == 1
    assert not same_weights(run / "appearance.safetensors", trained / "appearance.safetensors")


def test_two_processes_get_different_batches_and_the_same_weights(tmp_path):
    (tmp_path / "script.py").write_text(f"""
import json, pathlib, torch
from python_training import loop, presets, run
with run.process_group("cpu") as device:
    own = run.Run(pathlib.Path({str(tmp_path)!r}), presets.Preset(), device)
    steps = loop.Loop(own, "line", presets.Schedule(1, 2, 1, anneal=False), "")
    line = torch.nn.Linear(1, 1, bias=False)
    start, optimizer = line.weight.item(), torch.optim.SGD(line.parameters(), 1)
    for _ in steps.steps(line, optimizer):
        steps.optimise(optimizer, loss=line(x := torch.rand(1)).sum())
    (own.folder / str(own.rank)).write_text(json.dumps([x.item(), start, line.weight.item()]))
""")
    torchrun(tmp_path / "script.py")
    (a, *weights), (b, *others) = (json.loads((tmp_path / rank).read_text()) for rank in "01")
    assert a != b
    assert weights == others
    assert weights[0] - weights[1] == pytest.approx((a + b) / 2, abs=1e-6)


def test_the_users_own_descriptor_serves_for_identity(trained, tmp_path, capsys):
    run, own = shutil.copytree(trained, tmp_path / "run"), tmp_path / "own.pt2"
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 16, 16), torch.nn.Flatten())
    free = ({0: torch.export.Dim("faces")},)
    torch.export.save(
        torch.export.export(network, (torch.zeros(2, 3, 112, 112),), dynamic_shapes=free), own
    )
    assert train("geometry", run, settings=[f"descriptor={own}"]) == 0
    assert not same_weights(run / "geometry.safetensors", trained / "geometry.safetensors")
    assert train("geometry", run, settings=[f"descriptor={run / 'settings.json'}"]) == 1
    assert "must be a torch.export program" in capsys.readouterr().err


def test_rated_faces_alone_are_enough(sources, tmp_path, capsys):
    settings = ["*.steps=1", "*.batch=2", "pretrained=none", "precision=fp32"]
    assert train("prepare", tmp_path, *sources[:4], settings=settings) == 0
    for stage in ("ranker", "identity", "geometry"):
        assert train(stage, tmp_path) == 0
    assert "stand in for identity" in capsys.readouterr().out


def test_cross_validation_keeps_no_ranker(fresh):
    assert train("ranker", fresh, "--folds", settings=["ranker.steps=1"]) == 0
    assert len(json.loads((fresh / "folds.json").read_text())["folds"]) > 2
    assert not list(fresh.glob("*.safetensors"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["unified"], "run `fagans-train ranker` first"),
        (["export"], "run `fagans-train geometry` first"),
        (["skin", "--preset", "paper"], "use another folder"),
        (["skin", "--set", "skin.stps=1"], "no setting 'skin.stps'"),
        (["skin", "--set", "skin.steps=0"], "whole number from 1"),
        (["skin", "--set", "*.rate=fast"], "must be a number"),
        (["skin", "--set", "most_dials=[1]"], "must be a list like"),
        (["skin", "--set", "generator=brush"], "moves or painter"),
        (["ranker", "--set", "pretrained=nowhere"], "cannot get the weights"),
        (["prepare", "--photos", "."], "go together"),
        (["prepare", "--scut", "."], "give the data set's top folder"),
    ],
)
def test_a_mistake_is_explained_in_a_line(fresh, arguments, message, capsys):
    assert train(arguments[0], fresh, *arguments[1:]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_folders_with_other_files_are_left_alone(trained, sources, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/manifest.json").write_text("mine")
    assert train("prepare", tmp_path, *sources) == 1
    assert train("export", trained, "--model", tmp_path / "data") == 1
    assert capsys.readouterr().err.count("holds other files") == 2
    assert [path.read_text() for path in (tmp_path / "data").iterdir()] == ["mine"]


def test_the_product_scores_faces_as_the_trained_scorer_does(trained, sources, tmp_path):
    (tmp_path / "data").symlink_to(trained / "data")
    for name in ("ranker.safetensors", "settings.json"):
        shutil.copy(trained / name, tmp_path)
    settings = ["scorer.steps=12", "scorer.batch=4", "scorer.rate=0.001"]
    assert train("scorer", tmp_path, settings=settings) == 0
    assert train("export", tmp_path, "--kind", "scorer") == 0
    run = Run(tmp_path, preset_of(tmp_path), torch.device("cpu"))
    expected = run.load("scorer", scorer.ScoreNetwork(run))(scorer.crops(run, torch.arange(18)))
    product = Scorer(tmp_path / "scorer")
    photos = (next(sources[1].glob(f"*/{name}")) for name in run.faces.table["name"])
    scores = [product(photo, quality="fast")[0].score for photo in photos]
    assert np.corrcoef(scores, expected[:, 0])[0, 1] > 0.9
