"""Odd sizes, strides and numbers, straight into the extension. Run `make sanitize` too."""

import ast
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fagans_fast
from fagans_fast import _core
from fagans_fast.faces.detector import NEAR
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi, similarity
from fagans_fast.render.renderer import RenderJob
from fagans_fast.retouch.appearance import AlignedFace, region_masks
from fagans_fast.retouch.edit import NO_MESH
from tests.support import cuda
from tests.support.photos import portrait

WILD = st.sampled_from([np.nan, np.inf, -np.inf, 1e30, -1e7, 3e4, 0.0])
SEEDS = st.integers(0, 999)


def spoiled(array, value, seed):
    array = np.array(array, np.result_type(array, np.float32))
    array[np.random.default_rng(seed).random(array.shape) < 0.05] = value
    return array


@given(
    st.tuples(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3, 4])),
    st.lists(st.sampled_from([1, -1, 3]), min_size=3, max_size=3),
    st.sampled_from([1e-3, 0.4, 1, 7, 1e4]),
    st.floats(-4, 4),
    st.sampled_from([0, -30, 17.5, 1e6]),
)
def test_a_crop_of_any_view_stays_within_the_photos_values(shape, steps, scale, angle, shift):
    memory = np.random.default_rng(0).integers(50, 201, np.multiply(shape, np.abs(steps)), np.uint8)
    view = memory[tuple(np.s_[::step] for step in steps)]
    to_photo = similarity(scale * np.exp(1j * angle), complex(shift, -shift))
    crop = _core.crop(view, to_photo, 32)
    assert np.array_equal(crop, _core.crop(view.copy(), to_photo, 32))
    assert ((crop > 49.9 / 255) & (crop < 200.1 / 255)).all()


@given(WILD, SEEDS)
def test_wild_detector_output_gives_a_bounded_list(value, seed):
    rng, count = np.random.default_rng(seed), len(NEAR.anchors)
    boxes, logits = (spoiled(rng.normal(0, 9, (count, n)), value, seed) for n in (16, 1))
    found = _core.decode_detections(boxes, logits, NEAR.anchors, 128, 0.45, Roi(0, 100))
    scores = [score for _, score, _ in found]
    assert 0 < len(found) <= 256
    assert scores == sorted(scores, reverse=True)


@given(WILD, SEEDS)
def test_wild_landmarks_give_masks_in_range(aligned, value, seed):
    masks = region_masks(spoiled(aligned.points, value, seed))
    assert ((masks >= 0) & (masks <= 1)).all()


def dense_mesh(enhancer, aligned, seed, **wild):
    """For large random offsets, with a twentieth of the `points` or `offsets` set to a value."""
    branch = enhancer.planner.geometry
    offsets = np.random.default_rng(seed).normal(0, 30, (len(branch.points), 2))
    arrays = {"points": aligned.points, "offsets": offsets}
    arrays |= {part: spoiled(arrays[part], value, seed) for part, value in wild.items()}
    face = replace(aligned, points=arrays["points"])
    ((_, mesh),) = branch.mesher([(face, arrays["offsets"], (480, 512))])
    return mesh


@given(st.sampled_from([("points", 0), ("offsets", 0), ("offsets", 3e4), ("offsets", -1e7)]), SEEDS)
def test_folded_landmarks_and_huge_offsets_give_a_gentle_mesh(enhancer, aligned, wild, seed):
    mesh = dense_mesh(enhancer, aligned, seed, **dict([wild]))
    assert 0 < abs(np.diff(mesh, axis=2)).max() <= 0.34


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        *product(["points", "offsets"], [np.nan, np.inf, -np.inf, 1e30], ["finite"]),
        *product(["points"], [3e4, -1e7], ["no face"]),
    ],
)
def test_impossible_landmarks_or_offsets_are_refused(enhancer, aligned, part, value, message):
    with pytest.raises(ValueError, match=message):
        dense_mesh(enhancer, aligned, 0, **{part: value})


@settings(max_examples=12)
@given(WILD, SEEDS, st.sampled_from(["amounts", "strengths", "masks"]), st.booleans())
def test_wild_maps_leave_a_photo_in_range(enhancer, aligned, value, seed, part, on_device):
    image = (portrait() / 255).astype(np.float32)
    face = AlignedFace(Photo(image), aligned)
    output = enhancer.planner.appearance(face).output
    wild = output._replace(**{part: spoiled(getattr(output, part), value, seed)})
    with (cuda.shared("stand-in") if on_device else enhancer).backend.session(2) as session:
        (batch,) = session.run_appearance(enhancer.planner.appearance, [face._replace(output=wild)])
        to_gain, gain = batch[0].gain(2).download()
        session.render(
            [RenderJob(face.photo, image, [(to_gain, NO_MESH, to_gain, gain, [1] * 4)], None)]
        )
    assert ((image >= 0) & (image <= 1)).all()


def test_the_stub_lists_what_the_extension_has():
    stub = ast.parse(Path(fagans_fast.__file__).with_name("_core.pyi").read_text())
    declared = {
        getattr(node, "name", None) or node.target.id
        for node in stub.body
        if hasattr(node, "name") or hasattr(node, "target")
    }
    assert {name for name in declared if name[0] != "_"} == {
        name for name in dir(_core) if name[0] != "_"
    }
