"""Teaches the planner what is skin, before it learns what to do with it."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from python_training.data.augment import recapture, relight, sometimes, uniform
from python_training.data.blemishes import random_marks
from python_training.data.faces import Batch, read_template
from python_training.data.occluders import MIX, Occluders
from python_training.loop import Loop
from python_training.networks.planner import Planner
from python_training.retouch.filters import enlarge, grey
from python_training.retouch.moves import expose, normal_exposure
from python_training.run import Run

MAX_SPRITES = 2000
# Marks cost more to make than to learn from, so this many pictures share one set.
SHARED_MARKS = 8


def new_planner(run: Run) -> Planner:
    return Planner(run.preset.least_amounts, run.preset.most_amounts, run.preset.most_dials)


class Lesson(NamedTuple):
    crop: Tensor
    """At normal exposure."""
    regions: Tensor
    masks: Tensor
    weights: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, self.masks, self.weights)


class Teacher:
    """Spoils faces in ways whose labels are known."""

    def __init__(self, run: Run, loop: Loop) -> None:
        count = min(len(MIX) + loop.schedule.steps, MAX_SPRITES)
        self.occluders = Occluders(
            read_template(run.data)["crop"], count, run.preset.seed, run.device
        )

    def __call__(self, batch: Batch) -> Lesson:
        crop, is_skin = batch.crop, batch.skin > 0.75
        few = crop[::SHARED_MARKS]
        marks = random_marks(few, uniform(few, 0.45, 0.6), 40, 12)
        owner = torch.arange(len(crop), device=crop.device) // SHARED_MARKS
        marked = enlarge(is_skin.float(), crop.shape[-1]) * sometimes(crop, 0.6)
        keepsakes = marks.keepsakes[owner] * marked
        crop = crop * (keepsakes + (marks.spots + marks.texture)[owner] * marked).exp()
        kept = functional.max_pool2d(grey(keepsakes).abs(), 4, 2, 1) > 0.2

        first = self.occluders(crop.clamp(max=1), batch, 0.5)
        second = self.occluders(first.crop, batch, 0.25)
        hidden, solid = kept | first.hidden | second.hidden, first.solid | second.solid
        crop = recapture(relight(second.crop, uniform(crop, 0, 1)))
        masks = torch.cat([is_skin & ~hidden, ~solid], 1).float()
        known = (is_skin | (batch.skin < 0.25) | hidden).float()
        # Real hands are in the photos too, with no label. The synthetic ones must outweigh them.
        weights = torch.cat([known + (2 * hidden + 4 * kept) * is_skin, 0.5 + 1.5 * solid], 1)
        planes = (expose(crop, normal_exposure(crop, batch.regions)), batch.regions, masks, weights)
        flipped = sometimes(crop, 0.5)
        return Lesson(*(torch.where(flipped, each.flip(3), each) for each in planes))


def train(run: Run, loop: Loop) -> tuple[Planner, dict[str, float]]:
    planner, teacher, faces = run.place(new_planner(run)), Teacher(run, loop), run.faces
    optimizer = torch.optim.AdamW(planner.parameters(), loop.schedule.rate, weight_decay=0.05)

    def sheet() -> list[Tensor]:
        masks = (lesson.masks[:, :1], *plan["masks"].split(1, 1))
        return [lesson.crop, *(lesson.crop * (0.25 + 0.75 * enlarge(m, 224)) for m in masks)]

    for _ in loop.steps(planner, optimizer, sheet=sheet):
        lesson = teacher(faces.batch(faces.draw(loop.schedule.batch)))
        with run.autocast():
            plan = planner(lesson.crop, lesson.regions)
        loop.descend(optimizer, loss=lesson.loss(plan["mask_logits"]))

    if not len(unseen := faces.of_split("validation")[:256]):
        return planner, {}
    with torch.no_grad():
        lesson = teacher(faces.batch(unseen))
        found = planner.eval()(lesson.crop, lesson.regions)["masks"] > 0.5
    truth, known = lesson.masks > 0.5, lesson.weights > 0
    figures = {}
    for name, mask, flip in (("skin overlap", 0, False), ("cover overlap", 1, True)):
        a, b = ((each[:, mask] ^ flip) & known[:, mask] for each in (found, truth))
        figures[name] = float((a & b).sum() / (a | b).sum().clamp(min=1))
    return planner, figures
