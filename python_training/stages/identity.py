"""Trains the face descriptor of the identity loss, or loads the user's own."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass
from torch.nn import functional

from python_training.data import store
from python_training.data.augment import (
    apply_pose,
    random_camera,
    random_lighting,
    random_pose,
    uniform,
)
from python_training.data.frame import IDENTITY_SIZE
from python_training.errors import TrainingError
from python_training.loop import Loop
from python_training.networks.backbones import load_pretrained
from python_training.networks.descriptor import LENGTH, Descriptor, describe
from python_training.networks.ranker import Ranker
from python_training.run import Run

# CosFace's s and m, chosen for a few photos of each person.
LOGIT_SCALE, MARGIN = 32, 0.25


def has_people(run: Run) -> bool:
    return any(run.data.glob("people-*.npz"))


def _load_user_descriptor(run: Run) -> nn.Module:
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
    """A function from crops to unit-length descriptors."""
    if run.preset.descriptor:
        return partial(describe, _load_user_descriptor(run))
    if has_people(run):
        return partial(describe, run.load("identity", Descriptor()))
    run.log("no --people and no descriptor: the ranker's features stand in for identity")
    return partial(
        describe, lambda face: ranker.members[-1].levels(face / 2 + 0.5, 4)[-1].flatten(1)
    )


@torch.no_grad()
def _verification(run: Run, network: Descriptor, crops: Tensor, person: Tensor) -> dict[str, float]:
    """Balanced accuracy on pairs of held-out people, at the best threshold."""
    if len(person.unique()) < 2:
        return {}
    with run.autocast():
        embeddings = torch.cat([network(part / 127.5 - 1) for part in crops.split(64)])
    embeddings = functional.normalize(embeddings.float())
    pairs = torch.ones(len(person), len(person), dtype=torch.bool, device=run.device).triu(1)
    cosine, same = (embeddings @ embeddings.T)[pairs], (person[:, None] == person)[pairs]
    same_histogram, different_histogram = (
        torch.histc(cosine[kind], 200, -1, 1) / kind.sum() for kind in (same, ~same)
    )
    return {
        "verification accuracy": float(
            0.5 + (different_histogram - same_histogram).cumsum(0).max() / 2
        )
    }


def train(run: Run, loop: Loop) -> tuple[Descriptor, dict[str, float]]:
    table = store.read_table(run.data, "people")
    names, numbers = np.unique(table["person"], return_inverse=True)
    crops, person = (torch.tensor(a, device=run.device) for a in (table["crop"], numbers))
    train_indices = torch.tensor(np.flatnonzero(table["split"] == "train"), device=run.device)
    network, centres = Descriptor(), nn.Linear(LENGTH, len(names), bias=False)
    load_pretrained(network.backbone, run.preset.pretrained)
    trainable = run.to_device(nn.ModuleList([network, centres]))
    optimizer = torch.optim.AdamW(trainable.parameters(), loop.schedule.rate, weight_decay=0.2)
    for step in loop.steps(trainable, optimizer):
        index = train_indices[
            torch.randint(len(train_indices), (loop.schedule.batch,), device=run.device)
        ]
        face = crops[index] / 255
        face = apply_pose(face, random_pose(face, (0.94, 1.08), 0.08))
        with run.autocast():
            embeddings = network(
                2 * random_camera(random_lighting(face, uniform(face, 0, 0.8))) - 1
            )
        cosine = functional.normalize(embeddings.float()) @ functional.normalize(centres.weight).T
        margin = MARGIN * min(4 * step / loop.schedule.steps, 1)
        is_target = person[index, None] == torch.arange(len(names), device=run.device)
        loop.optimise(
            optimizer,
            loss=functional.cross_entropy(
                LOGIT_SCALE * (cosine - margin * is_target), person[index]
            ),
        )
    held_out = torch.tensor(np.flatnonzero(table["split"] == "test")[:4000], device=run.device)
    return network, _verification(run, network.eval(), crops[held_out], person[held_out])
