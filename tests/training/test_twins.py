"""What PyTorch trains is what the product does."""

import shutil

import numpy as np
import pytest
import torch

from fagans_fast import Enhancer, _core
from fagans_fast.image.photo import Photo
from fagans_fast.retouch import appearance
from fagans_fast.retouch.appearance import crop_placement, region_masks
from fagans_fast.retouch.geometry import WarpRequest
from python_training.commands import preset_of
from python_training.export import export, export_classic
from python_training.networks.healer import Healer
from python_training.retouch import moves
from python_training.retouch.render import render
from python_training.run import Run
from python_training.stages import geometry
from python_training.stages.appearance import new_generator
from tests.support.photos import portrait


class Subject:
    """A photo that is exactly the product's crop, so that no resampling comes between."""

    def __init__(self, folder, method):
        self.run = Run(folder, preset_of(folder), torch.device("cpu"))
        self.enhancer = Enhancer(method, folder / "model")
        self.planner = self.enhancer.planner
        (face,) = self.enhancer.plan(portrait())
        found = self.planner.template.align(face.landmarks)
        crop = 0.7 * Photo(portrait()).crop(*crop_placement(found, fine=False))
        self.image = np.ascontiguousarray(crop.transpose(1, 2, 0))
        self.face = self.planner.template.align(found.points)
        arrays = (crop, region_masks(self.face.points), self.face.points, self.face.to_front)
        self.crop, self.regions, *self.pose = (torch.tensor(a[None]).float() for a in arrays)
        self.exposure = moves.normal_exposure(self.crop, self.regions)

    def plan(self, stage):
        generator = self.run.load(stage, new_generator(self.run))
        return generator(moves.expose(self.crop, self.exposure), self.regions)

    def product(self, reshape):
        look = self.enhancer.planner.appearance(
            appearance.AlignedFace(Photo(self.image), self.face)
        )
        ((to_mesh, mesh),) = self.planner.geometry(
            [WarpRequest(self.face, (224, 224), look.log_ratios)]
        )
        out = self.image.copy()
        _core.render(self.image, out, [(to_mesh, mesh, *look.gain(1), [reshape, 1, 1, 1])])
        return torch.tensor(out).permute(2, 0, 1)[None]


def levels(a, b):
    return 255 * (a - b).abs()


@pytest.mark.parametrize(("method", "stage"), [("two-step", "appearance"), ("fa-gans", "unified")])
def test_the_products_picture_is_pytorchs(trained, method, stage):
    subject = Subject(trained, method)
    warp, shape, plan = subject.run.warp, geometry.load(subject.run), subject.plan(stage)
    planes = moves.gain_planes(subject.crop, subject.exposure, subject.regions, plan)
    toned = render(subject.crop, planes)
    assert levels(toned, subject.crop).max() > 5
    assert levels(subject.product(reshape=0), toned).max() < 0.25

    log_ratios = warp.both_ways(shape, warp.log_lengths(*subject.pose))
    if method == "fa-gans":
        log_ratios = warp.symmetric(shape.code.edge_changes(plan["change"]))
    warped = render(subject.crop, planes, warp(*subject.pose, log_ratios).offsets)
    # The two meshes have their vertices in different places.
    assert levels(subject.product(reshape=1), warped).mean() < 0.1 * levels(warped, toned).mean()


def test_the_products_patch_is_the_paper_generators_picture(trained_as_in_the_paper):
    subject = Subject(trained_as_in_the_paper, "fa-gans")
    colour, alpha = subject.plan("unified")["patch"].split(3, 1)
    expected = torch.lerp(subject.crop, colour / subject.exposure, alpha)
    assert levels(expected, subject.crop).max() > 5
    assert levels(subject.product(reshape=0), expected).max() < 0.25


def test_the_products_healing_is_pytorchs(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    run = Run(folder, preset_of(folder), torch.device("cpu"))
    healer = run.load("healer", Healer())
    torch.nn.init.normal_(healer.head[-1].weight)  # A few steps teach it only to do nothing.
    run.save("healer", healer)
    export(run, folder / "model")
    subject = Subject(folder, "two-step")
    for size in (224, 448):
        crop = torch.nn.functional.interpolate(subject.crop, size)
        healing = subject.enhancer.planner.appearance.healer(crop[0].numpy(), 1.5)
        window = np.s_[..., size // 28 : -size // 28, size // 7 : -size // 7]
        expected = healer((moves.expose(crop, 1.5)[window] + 0.03).log())
        assert abs(healing).max() > 0.01
        assert abs(healing[window] - expected.numpy()).max() < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_the_moves_agree_on_any_plan(instruction_set, aligned, seed):
    rng = np.random.default_rng(seed)
    crop = Photo(portrait()).crop(*crop_placement(aligned, fine=False))
    regions = region_masks(aligned.points)
    plan = {
        "amounts": rng.uniform(0, 1.5, (_core.AMOUNT_COUNT, 56, 56)),
        "dials": rng.uniform(0, 1.5, _core.STRENGTH_COUNT),
        "masks": rng.uniform(0.3, 1, (2, 112, 112)),
    }
    planes, left, top = _core.compute_gain(crop, 1.2, regions, **plan)
    crop, regions, *values = (
        torch.tensor(a[None]).float() for a in (crop, regions, *plan.values())
    )
    twin = moves.gain_planes(crop, torch.tensor(1.2), regions, dict(zip(plan, values, strict=True)))
    assert (left, top) == (0, 0)
    planes[4] = 0  # The guard against halos has no part in training.
    assert abs(planes - twin[0].numpy()).max() < 1e-3


def test_the_classic_model_can_be_written_again(tmp_path):
    export_classic(tmp_path)
    new, shipped = (Enhancer(model=model)(portrait()) for model in (tmp_path, "classic"))
    assert abs(new.astype(int) - shipped).mean() < 1e-3
