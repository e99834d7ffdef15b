"""`fagans-train evaluate`."""

import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest

from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from python_training.evaluation import measures
from python_training.evaluation.report import report
from tests.support.measures import carried
from tests.support.photos import london, needs_shared, portrait, with_grain
from tests.training.conftest import train
from tests.training.extras import HAS_TRAIN, needs_evaluate

if HAS_TRAIN:
    from python_training.evaluation.judge import Judge


@needs_evaluate
def test_one_command_ends_with_the_comparison(trained, sources, tmp_path, capsys):
    run = shutil.copytree(trained, tmp_path / "run")
    assert train("all", run, *sources, "--limit", "2") == 0
    rows = pd.DataFrame(json.loads((run / "evaluation/test-faces/faces.json").read_text()))
    printed = capsys.readouterr().out
    assert {"fa-gans", "two-step", "knn", "colour transfer"} < set(rows["method"])
    assert all(method in printed for method in rows["method"])
    means = rows.groupby("method").mean(numeric_only=True)
    assert means.loc["colour transfer", "tone"] > 1 > means.loc["appearance alone", "tone"]
    assert 0 < means["identity"].min() <= means["identity"].max() < 0.6
    assert (run / "evaluation/test-faces/sheet-001.png").exists()


def test_pore_contrast_responds_to_blur_but_not_to_exposure(face):
    image = with_grain(portrait(), 4)
    whole, darker, blurred = (
        measures.pore_contrast(picture, face, None)
        for picture in (image, image * 0.7, cv2.GaussianBlur(image, (0, 0), 1))
    )
    assert darker / whole == pytest.approx(1, abs=0.03)
    assert blurred / whole < 0.5


def test_warp_points_matches_the_oracle(face):
    points = face.landmarks[:, :2]
    largest_offset = abs(carried(face.edit, points) - points).max()
    assert (
        abs(measures.warp_points(face.edit, points) - carried(face.edit, points)).max()
        < largest_offset / 20
    )


def test_the_report_matches_a_worked_example():
    columns = dict.fromkeys(["identity", "cosine %", "tone", "texture %", "ms", "nose", "lip"], 0.0)
    rows = pd.DataFrame(
        {
            "method": "ours",
            "gain": [10, 10, 10, 20, 20, 20],
            "raw": [1, 1, 1, 3, 3, 3],
            "lightness": range(6),
            "gender": list("fffmmm"),
            "ethnicity": list("aaabbb"),
            "eye": [1, 2, 3, 4, 4, 4.75],
            **columns,
        }
    )
    text = " ".join(report("set", rows).split())
    assert "ours 6 15.0 +-5.7" in text  # t(5) = 2.571, and the standard error is 2.236.
    assert "faces rating lift identity" in text
    assert "f 50% 3 10.0" in text
    assert "darkest skin 50%" in text
    assert "ours 2.25 0.0 0.0" in text


@needs_evaluate
@needs_shared
@pytest.mark.parametrize("person", ["123", "005", "025"])
def test_the_default_model_leaves_people_recognisable(enhancer, person):
    judge, finder, image = Judge(), FaceFinder(), london(person)
    crops = []
    for picture in (image, enhancer(image), london("001")):
        (face,) = finder(Photo(picture))
        crops.append(judge.crop(picture, judge.template.align(face.landmarks)))
    own, retouched, stranger = map(judge.identity, crops)
    assert np.linalg.norm(retouched - own) < 0.35 < 0.6 < np.linalg.norm(stranger - own)
