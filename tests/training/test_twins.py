"""Compares the PyTorch code that training differentiates with the product's compiled code."""

import shutil

import numpy as np
import pytest

from fagans_fast import Enhancer, _core
from fagans_fast.image.photo import Photo
from fagans_fast.models.bundle import Bundle
from fagans_fast.retouch import appearance
from fagans_fast.retouch.appearance import crop_placement, region_masks
from fagans_fast.retouch.geometry import WarpRequest
from fagans_fast.retouch.planner import Planner
from tests.support.photos import portrait
from tests.training.extras import HAS_TRAIN, needs_train

if HAS_TRAIN:
    import torch

    from python_training.commands import preset_of
    from python_training.export import export, export_classic
    from python_training.networks.healer import Healer
    from python_training.retouch import operations
    from python_training.retouch.render import render
    from python_training.run import Run
    from python_training.stages import geometry
    from python_training.stages.appearance import new_generator


pytestmark = needs_train


class CroppedFace:
    """A photo that is exactly the product's crop, so that neither side resamples it."""

    def __init__(self, folder, method):
        self.run = Run(folder, preset_of(folder), torch.device("cpu"))
        self.planner = Planner(Bundle.open(folder / "model"), method, threads=1)
        (found,) = self.planner.finder(Photo(portrait()))
        crop = 0.7 * Photo(portrait()).crop(*crop_placement(found.alignment, fine=False))
        self.image = np.ascontiguousarray(crop.transpose(1, 2, 0))
        self.alignment = self.planner.finder.template.align(found.alignment.points)
        arrays = (
            crop,
            region_masks(self.alignment.points),
            self.alignment.points,
            self.alignment.to_front,
        )
        self.crop, self.regions, *self.pose = (torch.tensor(a[None]).float() for a in arrays)
        self.exposure = operations.normal_exposure(self.crop, self.regions)

    def output(self, stage):
        generator = self.run.load(stage, new_generator(self.run))
        return generator(operations.expose(self.crop, self.exposure), self.regions)

    def product(self, reshape):
        result = self.planner.appearance(appearance.AlignedFace(Photo(self.image), self.alignment))
        ((to_mesh, mesh),) = self.planner.geometry(
            [WarpRequest(self.alignment, (224, 224), result.log_ratios)]
        )
        out = self.image.copy()
        _core.render(self.image, out, [(to_mesh, mesh, *result.gain(1), [reshape, 1, 1, 1])])
        return torch.tensor(out).permute(2, 0, 1)[None]


def difference(a, b):
    return 255 * (a - b).abs()


@pytest.mark.parametrize(("method", "stage"), [("two-step", "appearance"), ("fa-gans", "unified")])
def test_the_products_image_matches_pytorch(trained, method, stage):
    face = CroppedFace(trained, method)
    warp, shape, output = face.run.warp, geometry.load(face.run), face.output(stage)
    planes = operations.gain_planes(face.crop, face.exposure, face.regions, output)
    recoloured = render(face.crop, planes)
    assert difference(recoloured, face.crop).max() > 5
    assert difference(face.product(reshape=0), recoloured).max() < 0.25

    log_ratios = warp.mirror_average(shape, warp.log_lengths(*face.pose))
    if method == "fa-gans":
        log_ratios = warp.symmetric(shape.code.edge_changes(output["change"]))
    warped = render(face.crop, planes, warp(*face.pose, log_ratios).offsets)
    # The two meshes have their vertices in different places.
    assert (
        difference(face.product(reshape=1), warped).mean()
        < 0.1 * difference(warped, recoloured).mean()
    )


def test_the_products_patch_matches_the_paper_generator(trained_paper_preset):
    face = CroppedFace(trained_paper_preset, "fa-gans")
    colour, alpha = face.output("unified")["patch"].split(3, 1)
    expected = torch.lerp(face.crop, colour / face.exposure, alpha)
    assert difference(expected, face.crop).max() > 5
    assert difference(face.product(reshape=0), expected).max() < 0.25


def test_the_products_healing_matches_pytorch(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    run = Run(folder, preset_of(folder), torch.device("cpu"))
    healer = run.load("healer", Healer())
    torch.nn.init.normal_(healer.head[-1].weight)  # A few steps teach it only to do nothing.
    run.save("healer", healer)
    export(run, folder / "model")
    face = CroppedFace(folder, "two-step")
    for size in (224, 448):
        crop = torch.nn.functional.interpolate(face.crop, size)
        healing = face.planner.appearance.healer(crop[0].numpy(), 1.5)
        window = np.s_[..., size // 28 : -size // 28, size // 7 : -size // 7]
        expected = healer((operations.expose(crop, 1.5)[window] + 0.03).log())
        assert abs(healing).max() > 0.01
        assert abs(healing[window] - expected.numpy()).max() < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_gain_planes_match_for_random_network_outputs(instruction_set, aligned, seed):
    rng = np.random.default_rng(seed)
    crop = Photo(portrait()).crop(*crop_placement(aligned, fine=False))
    regions = region_masks(aligned.points)
    output = {
        "amounts": rng.uniform(0, 1.5, (_core.AMOUNT_COUNT, 56, 56)),
        "strengths": rng.uniform(0, 1.5, _core.STRENGTH_COUNT),
        "masks": rng.uniform(0.3, 1, (2, 112, 112)),
    }
    planes, left, top = _core.compute_gain(crop, 1.2, regions, **output)
    crop, regions, *values = (
        torch.tensor(a[None]).float() for a in (crop, regions, *output.values())
    )
    twin = operations.gain_planes(
        crop, torch.tensor(1.2), regions, dict(zip(output, values, strict=True))
    )
    assert (left, top) == (0, 0)
    planes[4] = 0  # The guard against halos has no part in training.
    assert abs(planes - twin[0].numpy()).max() < 1e-3


def test_the_classic_model_can_be_written_again(tmp_path):
    export_classic(tmp_path)
    new, shipped = (Enhancer(model=model)(portrait()) for model in (tmp_path, "classic"))
    assert abs(new.astype(int) - shipped).mean() < 1e-3
