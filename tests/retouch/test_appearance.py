"""The region masks and the gain: against their oracle, by hand, and against the prototype."""

import importlib
import sys
from unittest import mock

import numpy as np
import pytest

from fagans_fast import Enhancer, _core
from fagans_fast.faces import anatomy
from fagans_fast.image.photo import Photo
from fagans_fast.models.network import load_runtime
from fagans_fast.retouch.appearance import crop_placement, region_masks
from tests.oracles import gain as oracle
from tests.support.photos import SHARED, needs_shared, portrait


@pytest.fixture(scope="module")
def starter():
    return Enhancer(model="starter")


@pytest.fixture(scope="module")
def aligned(starter, face):
    return starter.finder.template.align(face.landmarks)


@pytest.fixture(scope="module")
def crop(aligned):
    return Photo(portrait()).crop(aligned.scale, aligned.shift, 224)


def total_gain(crop, regions, amounts, strengths):
    planes, left, top = _core.compute_gain(crop, 1, regions, amounts, list(strengths), threads=2)
    total = np.zeros_like(crop)
    total[:, top:, left:][:, : planes.shape[1], : planes.shape[2]] = (
        planes[:3] + planes[5] + planes[6] + planes[7:]
    )
    return total


def test_a_mask_is_its_outline_grown_by_a_soft_edge(instruction_set):
    points = np.full((anatomy.POINT_COUNT, 2), -50.0)

    def box(outline, left, top, right, bottom):
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        points[outline] = corners[np.minimum(np.arange(len(outline)), 3)]

    box(anatomy.OVAL, 10, 10, 100, 100)
    box(anatomy.LIPS, 40, 70, 70, 90)
    box(anatomy.MOUTH, 45, 78, 65, 82)
    box(anatomy.EYES[0], 30, 30, 40, 36)
    oval, skin, lips, eyes, brows, mouth = region_masks(2 * points + 0.5)
    assert eyes[33, 28:32] == pytest.approx([0, 0.15, 1, 1], abs=1e-4)
    assert lips[[60, 73, 80], 55].tolist() == [0, 1, 0]
    assert mouth[[73, 80], 55].tolist() == [0, 1]
    assert oval[55, [5, 55]].tolist() == [0, 1]
    assert skin[[33, 55, 80], [35, 55, 55]].tolist() == [0, 1, 0]
    assert not brows.any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fine", [False, True])
@pytest.mark.parametrize("learned", [False, True], ids=["drawn masks", "learned masks, healing"])
def test_the_gain_is_the_oracles(instruction_set, aligned, fine, learned, seed):
    rng = np.random.default_rng(seed)
    crop = Photo(with_dots(portrait(), rng)).crop(*crop_placement(aligned, fine=fine))
    inputs = (crop, rng.uniform(1, 1.5), region_masks(aligned.points))
    options = {
        "amounts": rng.uniform(0, 1.5, (_core.AMOUNT_COUNT, 56, 56)),
        "strengths": rng.uniform(0.5, 1.5, _core.STRENGTH_COUNT).tolist(),
        "blemish_share": rng.uniform(0.5, 1),
        "share": rng.uniform(0.5, 1),
    }
    if learned:
        options["masks"] = rng.uniform(0.3, 1, (2, 112, 112))
        options["healing"] = rng.normal(0, 0.02, crop.shape)

    planes, left, top = _core.compute_gain(*inputs, **options, threads=2)

    expected = oracle.compute_gain(*inputs, **options)
    box = np.s_[:, top : top + planes.shape[1], left : left + planes.shape[2]]
    assert (abs(expected).max((1, 2)) > 0.02).all()
    # A quarter of a level, for single precision and the kernel's short series for exp and log.
    assert abs(planes - expected[box]).max() < 1e-3
    expected[box] = 0
    assert abs(np.delete(expected, [3, 4], 0)).max() < 1e-6  # Those two planes are not gains.


def with_dots(image, rng):
    """Dark and bright ones, for the mole mask to find."""
    dotted = image.copy()
    for y, x in rng.integers(150, 330, (30, 2)):
        dotted[y : y + 4, x : x + 4] = rng.choice([60, 255])
    return dotted


def test_the_oracle_on_cases_worked_by_hand():
    log = np.zeros((3, 224, 224))
    log[:, 100, 60] = log[:, 150, 20:200] = -0.1
    # The dot marks its own element and the eight around it. The line is a wrinkle, and marks none.
    assert np.argwhere(oracle.mole_mask(log) == 1).tolist() == [
        [y, x] for y in (49, 50, 51) for x in (29, 30, 31)
    ]
    assert oracle.enlarge(np.array([[0.0, 4], [0, 4]]), 4)[0] == pytest.approx([0, 1, 3, 4])
    assert oracle.unless_edge(0.35, 0.35) == pytest.approx(0.35 / np.e)


@needs_shared
def test_masks_are_those_that_the_starter_was_trained_on(aligned, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "starter")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(sys.modules, "mediapipe", mock.Mock())
    expected = importlib.import_module("reference").regions(aligned.points)
    error = abs(region_masks(aligned.points)[:5] - expected).sum((1, 2))
    assert (error / expected.sum((1, 2)) < [0.03, 0.06, 0.2, 0.15, 0.15]).all()


@needs_shared
def test_the_parts_add_up_to_the_starters_gain(instruction_set, starter, aligned, crop):
    regions = region_masks(aligned.points)
    prototype = load_runtime().InferenceSession(SHARED / "starter/appearance.onnx")
    (expected,) = prototype.run(None, {"crop": crop[None], "regions": regions[None, :5]})[0]
    amounts, strengths, *_ = starter.planner.appearance.network(crop, regions)
    assert abs(expected).max() > 0.1
    gain = total_gain(crop, regions, amounts, strengths)
    assert abs(gain - expected).max() < 2e-3  # Half a level.


def test_a_flat_face_and_a_model_that_asks_nothing_give_no_gain(instruction_set, aligned, crop):
    regions, ones = region_masks(aligned.points), np.ones((_core.AMOUNT_COUNT, 56, 56))
    all_but_teeth = np.r_[np.ones(_core.STRENGTH_COUNT - 1), 0]
    assert abs(total_gain(np.full_like(crop, 0.6), regions, ones, all_but_teeth)).max() < 1e-3
    assert not total_gain(crop, regions, 0 * ones, 0 * all_but_teeth).any()


def test_the_gain_is_zero_on_its_border(face):
    edit = face.edit
    gain = abs(np.vstack([edit.detail, edit.lips, [edit.shading, edit.eyes]])).max(0)
    assert max(gain[[0, -1]].max(), gain[:, [0, -1]].max()) < 1e-4 < gain.max()
