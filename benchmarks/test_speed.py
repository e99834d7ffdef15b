"""What is timed. Nothing here asserts a time: the targets are in `report.py`."""

import importlib
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import fagans_fast
from benchmarks import paper
from benchmarks.inputs import SIZES, crowd
from fagans_fast import _core
from fagans_fast.image.photo import Photo
from fagans_fast.retouch.appearance import AlignedFace
from fagans_fast.retouch.geometry import ANCHOR_WEIGHT, ITERATIONS
from tests.oracles.fit import fit_landmarks
from tests.support.photos import SHARED

# Contenders take turns, so that a busy moment on the machine cannot favour one.
TURNS = 5
# In seconds. The last contender's idle BLAS and OpenMP threads spin on for a while.
SETTLE = 0.25


@pytest.fixture(scope="module")
def enhancer():
    return fagans_fast.Enhancer()


@pytest.fixture(scope="module")
def reference():
    sys.path.append(str(SHARED / "starter"))
    return importlib.import_module("reference")


class Stages:
    """One face part of the way through the pipeline, so that each stage can run alone."""

    def __init__(self, enhancer, image):
        self.enhancer, self.planner, self.image = enhancer, enhancer.planner, image
        self.photo = Photo(image, threads=enhancer.threads)
        (self.face,) = enhancer.plan(image, quality="fast")
        self.aligned = self.find()
        self.start, self.lengths, self.weights = self.planner.geometry.targets(self.aligned)
        self.problem = (self.start, self.planner.geometry.edges, self.lengths, self.weights)
        self.offsets = self.fit()
        self.canvas = image.copy()

    def find(self):
        (found,) = self.enhancer.finder(self.photo, best=False)
        return found.alignment

    def fit(self):
        return self.planner.geometry.fit(self.aligned, self.start, self.lengths, self.weights)

    def draw(self, offsets):
        """The dense mesh, then the renderer in place: the work of the reference's `render`."""
        ((to_mesh, mesh),) = self.planner.geometry.mesher(
            [(self.aligned, offsets, self.face.image_size)]
        )
        face = replace(self.face, edit=replace(self.face.edit, to_mesh=to_mesh, mesh=mesh))
        return self.enhancer.render(self.canvas, [face], out=self.canvas)


@pytest.fixture(scope="module")
def stages(enhancer):
    return {size: Stages(enhancer, make()) for size, make in SIZES.items()}


@pytest.fixture(scope="module")
def baseline(reference):
    return reference.Reference()


@pytest.fixture
def timed(benchmark):
    def run(work, contender, function, setup=None):
        benchmark.extra_info.update(work=work, contender=contender)
        time.sleep(SETTLE)
        return benchmark.pedantic(function, setup=setup, rounds=20, warmup_rounds=5)

    return run


def taking_turns(*contenders):
    return pytest.mark.parametrize("contender", contenders * TURNS)


@taking_turns("reference.py", "fast", "best")
@pytest.mark.parametrize("size", SIZES)
def test_whole_photo(timed, stages, baseline, size, contender):
    image = stages[size].image
    if contender == "reference.py":
        result = timed(size, contender, lambda: baseline(image))
    else:
        result = timed(size, contender, lambda: fagans_fast.enhance(image, quality=contender))
    assert not np.array_equal(result, image)


@taking_turns("reference.py", "ours")
@pytest.mark.parametrize("size", SIZES)
def test_renderer(timed, stages, reference, size, contender):
    stage = stages[size]
    source = stage.aligned.points[stage.planner.geometry.points, :2]
    gain = np.full((224, 224, 3), 1.01, np.float32)
    work = {
        "ours": lambda: stage.draw(stage.offsets),
        "reference.py": lambda: reference.render(
            stage.canvas, stage.face.edit.to_crop, gain, source, source + stage.offsets
        ),
    }
    timed(
        f"renderer, {size}",
        contender,
        work[contender],
        lambda: np.copyto(stage.canvas, stage.image),
    )
    assert not np.array_equal(stage.canvas, stage.image)


@taking_turns("pyceres, QR", "pyceres, Cholesky", "ours")
def test_landmark_fit(timed, stages, contender):
    stage = stages["224 px"]
    fit = {
        "ours": _core.fit_landmarks,
        "pyceres, QR": fit_landmarks,
        "pyceres, Cholesky": partial(fit_landmarks, solver="DENSE_NORMAL_CHOLESKY"),
    }[contender]
    options = {"anchor_weight": ANCHOR_WEIGHT, "max_iterations": ITERATIONS}
    fitted = timed("landmark fit", contender, lambda: fit(*stage.problem, **options))
    assert not np.allclose(fitted, stage.start)


@taking_turns("paper's way", "ours")
def test_code_to_image(timed, stages, contender):
    stage = stages["224 px"]
    points = stage.face.landmarks[stage.planner.geometry.points, :2]

    def papers_way():
        offsets = paper.fit(*stage.problem, ANCHOR_WEIGHT) - stage.start
        return paper.map_texture(stage.image, points, offsets)

    work = {"ours": lambda: stage.draw(stage.fit()), "paper's way": papers_way}
    result = timed(
        "code to image", contender, work[contender], lambda: np.copyto(stage.canvas, stage.image)
    )
    assert result.shape == stage.image.shape


def test_image_to_code(timed, stages):
    assert len(timed("image to code", "ours", stages["224 px"].find).points) == 468


def test_code_to_code(timed, stages):
    stage = stages["224 px"]
    targets = timed("code to code", "ours", lambda: stage.planner.geometry.targets(stage.aligned))
    assert np.array_equal(targets[1], stage.lengths)


def test_two_step(timed, stages):
    timed(
        "224 px", "two-step", lambda: fagans_fast.enhance(stages["224 px"].image, method="two-step")
    )


def test_appearance(timed, stages):
    stage = stages["224 px"]
    _, gain = timed(
        "appearance",
        "ours",
        lambda: stage.enhancer.planner.appearance(AlignedFace(stage.photo, stage.aligned)).gain(
            stage.photo.threads
        ),
    )
    assert gain.any()


@torch.inference_mode()
def test_papers_appearance(timed):
    network, crop = paper.UNet().eval(), torch.rand(1, 3, 224, 224)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 2) == 1.95
    timed("appearance", "paper's way", lambda: network(crop))


@taking_turns(1, 10)
def test_many_faces(timed, enhancer, contender):
    image = crowd(contender)
    assert sum(face.edit is not None for face in enhancer.plan(image)) == contender
    timed("faces", str(contender), lambda: enhancer(image))
