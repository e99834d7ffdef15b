"""The region masks and the gain, against the prototype that the starter weights came with."""

import importlib
import sys
from unittest import mock

import numpy as np
import pytest

from fagans_fast import Enhancer, _core
from fagans_fast.faces import anatomy
from fagans_fast.image.photo import Photo
from fagans_fast.models.network import load_runtime
from fagans_fast.retouch.appearance import region_masks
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


def total_gain(crop, regions, amounts, dials):
    planes, left, top = _core.compute_gain(crop, 1, regions, amounts, list(dials), threads=2)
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
    amounts, dials, *_ = starter.planner.appearance.network(crop, regions)
    assert abs(expected).max() > 0.1
    assert abs(total_gain(crop, regions, amounts, dials) - expected).max() < 2e-3  # Half a level.


def test_a_flat_face_and_a_model_that_asks_nothing_give_no_gain(instruction_set, aligned, crop):
    regions, ones = region_masks(aligned.points), np.ones((_core.AMOUNT_COUNT, 56, 56))
    all_but_teeth = np.r_[np.ones(_core.STRENGTH_COUNT - 1), 0]
    assert abs(total_gain(np.full_like(crop, 0.6), regions, ones, all_but_teeth)).max() < 1e-3
    assert not total_gain(crop, regions, 0 * ones, 0 * all_but_teeth).any()


def test_the_gain_is_zero_on_its_border(face):
    edit = face.edit
    gain = abs(np.vstack([edit.detail, edit.lips, [edit.shading, edit.eyes]])).max(0)
    assert max(gain[[0, -1]].max(), gain[:, [0, -1]].max()) < 1e-4 < gain.max()
