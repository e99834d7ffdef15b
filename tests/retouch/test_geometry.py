"""The Ceres fit, and the guard rails of the dense mesh."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fagans_fast import _core
from fagans_fast.faces import anatomy
from fagans_fast.options import CEILINGS
from fagans_fast.retouch.geometry import ANCHOR_WEIGHT, ITERATIONS
from tests.oracles import fit as oracle
from tests.support.measures import carried, span_changes
from tests.support.photos import london, london_people, needs_shared


@pytest.fixture(scope="module")
def branch(enhancer):
    return enhancer.planner.geometry


def warped(branch, aligned, face, offsets):
    ((to_mesh, mesh),) = branch.mesher([(aligned, offsets, face.image_size)])
    return replace(face, edit=replace(face.edit, to_mesh=to_mesh, mesh=mesh))


def assert_within_rails(face):
    assert max(span_changes(face, anatomy.EXPRESSION).values()) <= 0.01
    assert max(span_changes(face, anatomy.FEATURES).values()) <= 0.06


@pytest.mark.parametrize("noise", [0, 0.03, 0.15])
def test_the_fit_agrees_with_pyceres(branch, aligned, noise):
    start, lengths, weights = branch.targets(aligned)
    lengths *= np.exp(np.random.default_rng(0).normal(0, noise, len(lengths)))
    problem, options = (
        (start, branch.edges, lengths, weights),
        {"anchor_weight": ANCHOR_WEIGHT, "max_iterations": 50},
    )
    fitted = _core.fit_landmarks(*problem, **options)
    assert abs(fitted - start).max() > 0.2
    assert fitted == pytest.approx(oracle.fit_landmarks(*problem, **options), abs=1e-3)


def test_the_default_iterations_are_enough(branch, aligned):
    start, *rest = branch.targets(aligned)
    few, many = (
        _core.fit_landmarks(
            start, branch.edges, *rest, anchor_weight=ANCHOR_WEIGHT, max_iterations=n
        )
        for n in (ITERATIONS, 50)
    )
    assert abs(few - many).max() < 0.01


def test_one_edge_stretches_evenly_against_its_anchors():
    """Each end moves d, minimising (2d - 3)^2 + 2d^2: d is 1."""
    fitted = _core.fit_landmarks(
        [[0, 0], [4, 0]], [[0, 1]], [7], [1], anchor_weight=1, max_iterations=20
    )
    assert fitted == pytest.approx(np.array([[-1, 0], [5, 0]]), abs=1e-3)


@pytest.mark.parametrize(
    ("edge", "length"), [([0, 0], 1), ([0, 2], 1), ([-1, 0], 1), ([0, 1], np.nan)]
)
def test_a_bad_problem_never_reaches_ceres(edge, length):
    with pytest.raises(ValueError, match=r"edge|finite"):
        _core.fit_landmarks(
            [[0, 0], [4, 0]], [edge], [length], [1], anchor_weight=1, max_iterations=2
        )


def test_a_small_offset_is_applied_in_full(instruction_set, branch, aligned, face):
    offsets = np.zeros((len(branch.points), 2))
    offsets[np.isin(branch.points, [149, 148, 152, 377, 378])] = (0, -0.8)
    chin = face.landmarks[[152], :2]
    move = complex(*(carried(warped(branch, aligned, face, offsets).edit, chin) - chin)[0])
    assert move / aligned.scale == pytest.approx(-0.8j, abs=0.1)


@given(st.floats(0.1, 30), st.integers(0, 999))
def test_the_rails_hold_whatever_the_model_asks(branch, aligned, face, size, seed):
    offsets = np.random.default_rng(seed).normal(0, size, (len(branch.points), 2))
    result = warped(branch, aligned, face, offsets)
    assert_within_rails(result)

    # No triangle turns over, even at the highest strength.
    mesh = result.edit.mesh * CEILINGS["shape"]
    x, y = np.indices(mesh.shape[1:])[::-1] + mesh
    z = x + 1j * y
    diagonal = z[1:, 1:] - z[:-1, :-1]
    assert (diagonal / (z[:-1, 1:] - z[:-1, :-1])).imag.min() > 0
    assert (diagonal / (z[1:, :-1] - z[:-1, :-1])).imag.max() < 0
    assert mesh.any()


@needs_shared
@pytest.mark.parametrize("view", ["neutral_front", "smiling_front"])
def test_the_rails_hold_on_real_faces(enhancer, view):
    for person in london_people()[::2]:
        (face,) = enhancer.plan(london(person, view))
        assert_within_rails(face)
        assert max(span_changes(face, anatomy.FEATURES).values()) > 0.005
