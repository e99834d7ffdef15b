"""Trains the face descriptor of the identity loss, or loads the user's own."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass
from torch.nn import functional

from python_training.data import store
from python_training.data.augment import random_pose, recapture, relight, repose, uniform
from python_training.data.frame import IDENTITY_SIZE
from python_training.errors import TrainingError
from python_training.loop import Loop
from python_training.networks.backbones import load_pretrained
from python_training.networks.descriptor import LENGTH, Descriptor, describe
from python_training.networks.ranker import Ranker
from python_training.run import Run

# CosFace's, for a few photos of each person.
SHARPNESS, MARGIN = 32, 0.25


def has_people(run: Run) -> bool:
    return any(run.data.glob("people-*.npz"))


def _own(run: Run) -> nn.Module:
    try:
        program = move_to_device_pass(torch.export.load(run.preset.descriptor), run.device)
        network: nn.Module = program.module().requires_grad_(False)
        for count in (2, 3):
            face = torch.zeros(count, 3, IDENTITY_SIZE, IDENTITY_SIZE, device=run.device)
            network(face).view(count, -1)
    except Exception as error:  # PyTorch's errors have no common base.
        raise TrainingError(
            f"{run.preset.descriptor} must be a torch.export program that takes any number of "
            f"faces (N, 3, {IDENTITY_SIZE}, {IDENTITY_SIZE}): {error}"
        ) from error
    return network


def load(run: Run, ranker: Ranker) -> Callable[[Tensor], Tensor]:
    """From crops to descriptors of length 1."""
    if run.preset.descriptor:
        return partial(describe, _own(run))
    if has_people(run):
        return partial(describe, run.load("identity", Descriptor()))
    run.say("no --people and no descriptor: the ranker's features stand in for identity")
    return partial(
        describe, lambda face: ranker.members[-1].levels(face / 2 + 0.5, 4)[-1].flatten(1)
    )


@torch.no_grad()
def _verification(run: Run, network: Descriptor, crops: Tensor, person: Tensor) -> dict[str, float]:
    """On people it never saw: the accuracy at the best threshold, with both kinds of pair alike."""
    if len(person.unique()) < 2:
        return {}
    with run.autocast():
        codes = torch.cat([network(part / 127.5 - 1) for part in crops.split(64)])
    codes = functional.normalize(codes.float())
    pairs = torch.ones(len(person), len(person), dtype=torch.bool, device=run.device).triu(1)
    cosine, same = (codes @ codes.T)[pairs], (person[:, None] == person)[pairs]
    own, other = (torch.histc(cosine[kind], 200, -1, 1) / kind.sum() for kind in (same, ~same))
    return {"verification accuracy": float(0.5 + (other - own).cumsum(0).max() / 2)}


def train(run: Run, loop: Loop) -> tuple[Descriptor, dict[str, float]]:
    table = store.read_table(run.data, "people")
    names, numbers = np.unique(table["person"], return_inverse=True)
    crops, person = (torch.tensor(a, device=run.device) for a in (table["crop"], numbers))
    learners = torch.tensor(np.flatnonzero(table["split"] == "train"), device=run.device)
    network, centres = Descriptor(), nn.Linear(LENGTH, len(names), bias=False)
    load_pretrained(network.backbone, run.preset.pretrained)
    both = run.place(nn.ModuleList([network, centres]))
    optimizer = torch.optim.AdamW(both.parameters(), loop.schedule.rate, weight_decay=0.2)
    for step in loop.steps(both, optimizer):
        index = learners[torch.randint(len(learners), (loop.schedule.batch,), device=run.device)]
        face = crops[index] / 255
        face = repose(face, random_pose(face, (0.94, 1.08), 0.08))
        with run.autocast():
            codes = network(2 * recapture(relight(face, uniform(face, 0, 0.8))) - 1)
        cosine = functional.normalize(codes.float()) @ functional.normalize(centres.weight).T
        margin = MARGIN * min(4 * step / loop.schedule.steps, 1)
        own = person[index, None] == torch.arange(len(names), device=run.device)
        loop.descend(
            optimizer,
            loss=functional.cross_entropy(SHARPNESS * (cosine - margin * own), person[index]),
        )
    unseen = torch.tensor(np.flatnonzero(table["split"] == "test")[:4000], device=run.device)
    return network, _verification(run, network.eval(), crops[unseen], person[unseen])
