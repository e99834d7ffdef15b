"""Trains and exports the attribute and translation models on a tiny CelebA from one portrait."""

import csv
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from fagans_fast.attributes import NAMES, AttributeReader
from fagans_fast.translation import TARGETS, Translator
from fagans_fast.translation.regions import CHEEKS, LIPS, SIZE
from python_training.accuracy import accuracy, balanced_accuracy
from python_training.data import sources
from python_training.errors import TrainingError
from python_training.presets import Preset
from tests.support.photos import portrait
from tests.training.conftest import QUICK, random_portrait, train
from tests.training.extras import HAS_TRAIN, needs_train

if HAS_TRAIN:
    import torch

    from python_training.data.domains import COLUMNS, Domains, crops_and_regions
    from python_training.export import to_onnx
    from python_training.networks.attributes import AttributeNetwork
    from python_training.networks.translators import (
        SmallTranslator,
        StarDiscriminator,
        StarGenerator,
        apply_change,
    )
    from python_training.retouch.filters import mean_over, pixel_grid, sample
    from python_training.run import Run

FACES, TRAIN_FACES = 24, 16
DARK = NAMES.index("Black_Hair")


def labels():
    values = np.random.default_rng(0).random((FACES + 1, len(NAMES))) < 0.5
    values[:, DARK] = np.arange(FACES + 1) % 2
    return values


@pytest.fixture(scope="module")
def celeba(tmp_path_factory):
    """The last photo has no face, and a face with black hair is a dark photo."""
    folder = tmp_path_factory.mktemp("celeba")
    names = [f"{number + 1:06}.jpg" for number in range(FACES + 1)]
    for number, name in enumerate(names):
        photo = random_portrait(number).reduce(2) if number < FACES else Image.new("RGB", (99, 99))
        photo.point(lambda value, n=number: value * (1 - n % 2 / 2)).save(folder / f"7_{name}")
    rows = [
        " ".join([name, *(" 1" if has else "-1" for has in row)])
        for name, row in zip(names, labels(), strict=True)
    ]
    with zipfile.ZipFile(folder / "list_attr_celeba.zip", "w") as archive:
        archive.writestr("list_attr_celeba.txt", "\r\n".join(["25", " ".join(NAMES), *rows]))
    parts = (f"{name} {2 * (number >= TRAIN_FACES)}\n" for number, name in enumerate(names))
    (folder / "list_eval_partition.txt").write_text("".join(parts))
    return folder


@pytest.fixture(scope="module")
def prepared_run(celeba, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ready")
    assert train("prepare-celeba", folder, celeba, settings=QUICK) == 0
    return Run(folder, Preset(), torch.device("cpu"))


@pytest.fixture
def run(prepared_run, tmp_path):
    return shutil.copytree(prepared_run.folder, tmp_path / "run")


@needs_train
def test_labels_and_partitions_follow_their_photos(prepared_run):
    assert "7_000025.jpg: no face" in (prepared_run.folder / "celeba-left-out.txt").read_text()
    assert np.array_equal(prepared_run.celeba.labels, labels()[:FACES])
    assert prepared_run.celeba.of_split("test").tolist() == list(range(TRAIN_FACES, FACES))


@needs_train
def test_a_folder_that_is_not_celeba_is_explained(celeba, tmp_path, capsys):
    folder = shutil.copytree(celeba, tmp_path / "celeba")
    (folder / "list_attr_celeba.txt").write_text("1\nSmiling\n000001.jpg 1")
    with pytest.raises(TrainingError, match="must name 40 attributes"):
        sources.celeba(folder)
    assert train("attributes", tmp_path) == 1
    assert "run `fagans-train prepare-celeba`" in capsys.readouterr().err


def test_balanced_accuracy_of_a_constant_prediction_is_a_half():
    truth = np.array([[True] * 2] + [[False] * 2] * 9)
    predicted = np.array([[False, True]] + [[False, True]] * 3 + [[False, False]] * 6)
    assert np.allclose(accuracy(predicted, truth), [0.9, 0.7])
    assert np.allclose(balanced_accuracy(predicted, truth), [0.5, (1 + 6 / 9) / 2])


@needs_train
def test_exported_attributes_match_the_trained_network(run, prepared_run, capsys):
    assert train("attributes", run, settings=["attributes.steps=4", "attributes.rate=0.004"]) == 0
    assert train("export", run, "--kind", "attributes") == 0
    reader, faces = AttributeReader(run / "attributes"), prepared_run.celeba
    network = Run(run, prepared_run.preset, prepared_run.device).load(
        "attributes", AttributeNetwork()
    )
    test_indices = faces.of_split("test")
    expected = network(faces.crops(test_indices, network.WINDOW, network.SIZE)).sigmoid().numpy()
    product = np.stack(
        [reader(faces.path(i), quality="fast")[0].probabilities for i in test_indices]
    )
    assert abs(product - expected).mean() < 0.1 * expected.std()  # 8 bits are not exact.
    predicted = product >= reader.thresholds
    assert np.allclose(reader.accuracy, accuracy(predicted, labels()[TRAIN_FACES:FACES]))
    assert reader.digest != AttributeReader().digest

    assert train("export", run, "--kind", "translator", "--model", run / "attributes") == 1
    assert train("export", run, "--kind", "attributes", settings=["attributes.steps=5"]) == 1
    errors = capsys.readouterr().err
    assert "holds other files" in errors
    assert "out of date: run `fagans-train attributes`" in errors


@needs_train
def test_forests_learn_from_the_users_own_descriptor(run, tmp_path, capsys):
    descriptor = tmp_path / "mean colour.onnx"
    descriptor.write_bytes(to_onnx(torch.nn.AvgPool2d(56), {"face": (3, 112, 112)}, ["code"]))
    assert train("forests", run, "--descriptor", descriptor, "--trees", 9) == 0
    with (run / "forests.csv").open(encoding="utf-8-sig") as table:
        rows = {row["attribute"]: float(row["accuracy"]) for row in csv.DictReader(table)}
    assert tuple(rows) == NAMES
    assert rows["Black_Hair"] == 1
    assert np.mean(list(rows.values())) < 0.65  # The other labels are noise.
    descriptor.write_text("no network")
    assert train("forests", run, "--descriptor", descriptor) == 1
    assert "must be an ONNX network" in capsys.readouterr().err


@needs_train
def test_domains_sample_training_faces_with_the_wanted_attribute(prepared_run):
    torch.manual_seed(0)
    domains, edits = Domains(prepared_run.celeba), torch.arange(200) % len(TARGETS)
    lacking = domains.sample_lacking(edits)
    adds = torch.tensor([adds for _, adds in TARGETS.values()])[edits]
    for drawn, wanted in ((lacking, ~adds), (domains.sample_peers(edits, lacking), adds)):
        faces = domains.train_indices[drawn]
        assert faces.max() < TRAIN_FACES
        assert torch.equal(prepared_run.celeba.labels[faces, torch.tensor(COLUMNS)[edits]], wanted)


@needs_train
def test_whatever_its_weights_the_small_translator_keeps_tone_and_bounds(prepared_run):
    torch.manual_seed(0)
    generator = SmallTranslator().requires_grad_(False)
    crop, regions = crops_and_regions(
        prepared_run.celeba, torch.zeros(len(TARGETS), dtype=torch.long)
    )
    target = torch.eye(len(TARGETS))
    assert torch.allclose(apply_change(crop, generator(crop, regions, target)), crop, atol=1e-6)
    for head in (generator.painter, generator.mover):
        head.weight.normal_(0, 0.3)
    change = generator(crop, regions, target)
    assert change.gain.flatten(1).abs().amax(1).min() > 0.02
    assert mean_over(change.gain, regions[:, CHEEKS, None]).abs().max() < 0.02
    assert not (change.gain[1] * (regions[1, LIPS] == 0)).any()
    assert not change.flow[:2].any()
    assert not change.flow[..., [0, -1], :].any()


@needs_train
def test_the_exported_translator_matches_the_trained_one(run, prepared_run):
    settings = [
        "translator.steps=3",
        "translator.batch=5",
        "translator.rate=0.02",
        "*.anneal=false",
    ]
    assert train("translator", run, settings=settings) == 0
    assert train("export", run, "--kind", "translator") == 0
    generator = Run(run, prepared_run.preset, prepared_run.device).load(
        "translator", SmallTranslator()
    )
    crop, regions = crops_and_regions(prepared_run.celeba, torch.tensor([0]))
    change = generator(crop, regions, torch.eye(len(TARGETS))[-1:])
    expected = (
        sample(apply_change(crop, change), pixel_grid(SIZE, prepared_run.device) + change.flow)
        - crop
    )

    faces = Run(run, prepared_run.preset, prepared_run.device).celeba
    translated = Translator("feminine", run / "translator")(np.array(Image.open(faces.path(0))))
    Image.fromarray(translated).save(run / "after.png")
    faces.table["path"] = [run / "after.png"]
    drawn = crops_and_regions(faces, torch.tensor([0]))[0] - crop
    assert torch.stack([drawn.flatten(), expected.flatten()]).corrcoef()[0, 1] > 0.85


@needs_train
def test_stargan_has_its_papers_size():
    with torch.device("meta"):
        sizes = [
            sum(w.numel() for w in n().parameters()) for n in (StarGenerator, StarDiscriminator)
        ]
    assert round(sizes[0] / 1e6, 1) == 8.4
    assert round(sum(sizes) / 1e6, 1) == 53.2


@needs_train
def test_the_paper_preset_trains_stargan_and_the_product_runs_it(prepared_run, tmp_path):
    shutil.copytree(prepared_run.celeba_data, tmp_path / "celeba")
    settings = [*QUICK, "translator.width=4"]
    assert train("translator", tmp_path, "--preset", "paper", settings=settings) == 0
    assert train("export", tmp_path, "--kind", "translator") == 0
    assert not (tmp_path / "classifier.safetensors").exists()
    translator = Translator("older", tmp_path / "translator")
    (face,) = translator.plan(portrait())
    changed = (translator.render(portrait(), [face]) != portrait()).any(2)
    left, top, right, bottom = face.box
    assert changed[top:bottom, left:right].mean() > 0.5
    assert not changed[bottom + 10 :].any()
