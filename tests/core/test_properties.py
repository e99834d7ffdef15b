"""Odd sizes, strides and numbers, straight into the extension. `make sanitize` gives them teeth."""

import ast
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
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


@given(WILD, SEEDS, st.sampled_from(["points", "moves"]))
def test_wild_or_folded_landmarks_give_a_mesh_or_a_refusal(enhancer, aligned, value, seed, part):
    branch = enhancer.planner.geometry
    arrays = {
        "points": aligned.points,
        "moves": np.random.default_rng(seed).normal(0, 30, (len(branch.points), 2)),
    }
    arrays[part] = spoiled(arrays[part], value, seed)
    with suppress(ValueError):
        ((_, mesh),) = branch.mesher(
            [(replace(aligned, points=arrays["points"]), arrays["moves"], (480, 512))]
        )
        assert not (abs(np.diff(mesh, axis=2)) > 0.34).any()


@settings(max_examples=12)
@given(WILD, SEEDS, st.sampled_from(["amounts", "strengths", "masks"]), st.booleans())
def test_wild_maps_leave_a_photo_in_range(enhancer, aligned, value, seed, part, on_device):
    image = (portrait() / 255).astype(np.float32)
    subject = AlignedFace(Photo(image), aligned)
    decision = enhancer.planner.appearance(subject).output
    wild = decision._replace(**{part: spoiled(getattr(decision, part), value, seed)})
    with (cuda.shared("stand-in") if on_device else enhancer).backend.session(2) as processor:
        (batch,) = processor.run_appearance(
            enhancer.planner.appearance, [subject._replace(output=wild)]
        )
        to_gain, gain = batch[0].gain(2).download()
        processor.render(
            [RenderJob(subject.photo, image, [(to_gain, NO_MESH, to_gain, gain, [1] * 4)], None)]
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
