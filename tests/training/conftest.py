"""A tiny rated set made from one portrait, and runs that train on it for a few steps."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from python_training.cli import main
from tests.support.photos import portrait

QUICK = ["*.steps=2", "*.batch=2", "pretrained=none", "precision=fp32"]
SMALL = ["ranker.backbones=resnet18.a1_in1k"]
# A high rate moves every output far from its start in two steps. The two stages that fine-tune the
# masks get a low one: without a warm-up, Adam's first steps change every weight by the full rate,
# and at 0.02 that destroys what the skin stage learned.
RATES = ["*.rate=0.02", "*.anneal=false", "appearance.rate=1e-4", "unified.rate=1e-4"]
STAGES = ("ranker", "identity", "skin", "healer", "geometry", "extractor", "appearance", "unified")


def train(command, run, *arguments, settings=()):
    changes = [part for setting in settings for part in ("--set", setting)]
    return main([command, str(run), "--device", "cpu", *map(str, arguments), *changes])


def random_portrait(seed):
    rng = np.random.default_rng(seed)
    transform = cv2.getRotationMatrix2D((240, 240), rng.uniform(-15, 15), rng.uniform(0.8, 1.2))
    transform[:, :2] += rng.normal(0, 0.04, (2, 2))
    image = cv2.warpAffine(portrait(), transform, (480, 512), borderMode=cv2.BORDER_REFLECT)
    return Image.fromarray((image * rng.uniform(0.7, 1, 3)).astype(np.uint8))


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The arguments of `prepare`."""
    folder = tmp_path_factory.mktemp("rated")
    lines = ["file,score,gender,ethnicity,split", "blank.png,3,,,train", "text.jpg,2,,,train"]
    for seed in range(18):
        name = f"person {seed % 3}/é{seed}.jpg"
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        random_portrait(seed).save(folder / "photos" / name, quality=95)
        split = "train" if seed < 12 else "validation" if seed < 15 else "test"
        lines.append(f"{name},{seed * 7 % 5},{'fm'[seed % 2]},any,{split}")
    Image.new("RGB", (99, 99)).save(folder / "photos/blank.png")
    (folder / "photos/text.jpg").write_text("not a photo")
    (folder / "ratings.csv").write_text("\n".join(lines), encoding="utf-8")
    photos = folder / "photos"
    return ["--photos", photos, "--ratings", folder / "ratings.csv", "--people", photos]


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, sources):
    run = tmp_path_factory.mktemp("prepared")
    assert train("prepare", run, *sources, settings=QUICK + SMALL) == 0
    return run


@pytest.fixture
def fresh(prepared, tmp_path):
    return shutil.copytree(prepared, tmp_path / "run")


@pytest.fixture(scope="session")
def trained(prepared, tmp_path_factory):
    """A finished run of the default preset, with its exported model."""
    from tests.training.shipped_masks import load_shipped_masks

    run = shutil.copytree(prepared, tmp_path_factory.mktemp("default") / "run")
    for command in STAGES:
        assert train(command, run, settings=RATES) == 0
        if command == "skin":
            load_shipped_masks(run)
    assert train("export", run) == 0
    return run


@pytest.fixture(scope="session")
def trained_paper_preset(prepared, tmp_path_factory):
    run = tmp_path_factory.mktemp("paper")
    shutil.copytree(prepared / "data", run / "data")
    for command in (*STAGES, "export"):
        assert train(command, run, "--preset", "paper", settings=QUICK) == 0
    return run
