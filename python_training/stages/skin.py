"""Pretrains the appearance network's two masks: skin, and clear of hands and objects."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from python_training.data.augment import bernoulli, random_camera, random_lighting, uniform
from python_training.data.blemishes import random_marks
from python_training.data.faces import Batch, read_template
from python_training.data.occluders import MIX, Occluders
from python_training.loop import Loop
from python_training.networks.appearance import AppearanceNetwork
from python_training.retouch.filters import enlarge, grey
from python_training.retouch.operations import expose, normal_exposure
from python_training.run import Run

MAX_SPRITES = 2000
# Marks take longer to generate than to train on, so this many images share one set.
SHARED_MARKS = 8


def new_network(run: Run) -> AppearanceNetwork:
    return AppearanceNetwork(
        run.preset.least_amounts, run.preset.most_amounts, run.preset.most_dials
    )


class MaskExamples(NamedTuple):
    crop: Tensor
    """At normal exposure."""
    regions: Tensor
    masks: Tensor
    weights: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, self.masks, self.weights)


class MaskExampleMaker:
    """Adds synthetic marks and occluders to faces, and gives the masks that result."""

    def __init__(self, run: Run, loop: Loop) -> None:
        count = min(len(MIX) + loop.schedule.steps, MAX_SPRITES)
        self.occluders = Occluders(
            read_template(run.data)["crop"], count, run.preset.seed, run.device
        )

    def __call__(self, batch: Batch) -> MaskExamples:
        crop, is_skin = batch.crop, batch.skin > 0.75
        few = crop[::SHARED_MARKS]
        marks = random_marks(few, uniform(few, 0.45, 0.6), 40, 12)
        mark_index = torch.arange(len(crop), device=crop.device) // SHARED_MARKS
        marked = enlarge(is_skin.float(), crop.shape[-1]) * bernoulli(crop, 0.6)
        moles = marks.moles[mark_index] * marked
        crop = crop * (moles + (marks.spots + marks.texture)[mark_index] * marked).exp()
        is_mole = functional.max_pool2d(grey(moles).abs(), 4, 2, 1) > 0.2

        first = self.occluders(crop.clamp(max=1), batch, 0.5)
        second = self.occluders(first.crop, batch, 0.25)
        not_skin, solid = is_mole | first.not_skin | second.not_skin, first.solid | second.solid
        crop = random_camera(random_lighting(second.crop, uniform(crop, 0, 1)))
        masks = torch.cat([is_skin & ~not_skin, ~solid], 1).float()
        is_labelled = (is_skin | (batch.skin < 0.25) | not_skin).float()
        # Real hands are in the photos too, with no label. The synthetic ones must outweigh them.
        weights = torch.cat(
            [is_labelled + (2 * not_skin + 4 * is_mole) * is_skin, 0.5 + 1.5 * solid], 1
        )
        planes = (expose(crop, normal_exposure(crop, batch.regions)), batch.regions, masks, weights)
        flipped = bernoulli(crop, 0.5)
        return MaskExamples(*(torch.where(flipped, each.flip(3), each) for each in planes))


def train(run: Run, loop: Loop) -> tuple[AppearanceNetwork, dict[str, float]]:
    network, make_examples, faces = (
        run.to_device(new_network(run)),
        MaskExampleMaker(run, loop),
        run.faces,
    )
    optimizer = torch.optim.AdamW(network.parameters(), loop.schedule.rate, weight_decay=0.05)

    def sheet() -> list[Tensor]:
        masks = (examples.masks[:, :1], *output["masks"].split(1, 1))
        return [examples.crop, *(examples.crop * (0.25 + 0.75 * enlarge(m, 224)) for m in masks)]

    for _ in loop.steps(network, optimizer, sheet=sheet):
        examples = make_examples(faces.batch(faces.sample(loop.schedule.batch)))
        with run.autocast():
            output = network(examples.crop, examples.regions)
        loop.optimise(optimizer, loss=examples.loss(output["mask_logits"]))

    if not len(held_out := faces.of_split("validation")[:256]):
        return network, {}
    with torch.no_grad():
        examples = make_examples(faces.batch(held_out))
        predicted = network.eval()(examples.crop, examples.regions)["masks"] > 0.5
    truth, is_labelled = examples.masks > 0.5, examples.weights > 0
    metrics = {}
    for name, mask, flip in (("skin overlap", 0, False), ("cover overlap", 1, True)):
        a, b = ((each[:, mask] ^ flip) & is_labelled[:, mask] for each in (predicted, truth))
        metrics[name] = float((a & b).sum() / (a | b).sum().clamp(min=1))
    return network, metrics
