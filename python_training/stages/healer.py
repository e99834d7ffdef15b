"""Trains the healer on synthetic blemishes, to remove the spots and change nothing else."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fagans_fast._core import CROP_SIZE, REGION_SIZE
from fagans_fast.retouch.healing import BLACK
from python_training.data import store
from python_training.data.augment import random_camera, random_lighting, uniform
from python_training.data.blemishes import Marks, random_marks
from python_training.loop import Loop
from python_training.networks.healer import Healer
from python_training.retouch.filters import blur, grey, mean_over, pixel_grid, sample
from python_training.run import Run

PATCH = 96
# Photos rated above this rank have the cleanest skin.
CLEAN_RANK = 0.4
# The log gain from which a mark counts as visible.
VISIBLE = 0.05


class Patches(NamedTuple):
    spotted: Tensor
    marks: Marks


def _random_patches(crops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """A random patch of each crop, cut on whole pixels, and its skin mask."""
    size = crops.shape[-1]
    centre = size * (0.5 + uniform(crops, -0.22, 0.22, 2) * (size / CROP_SIZE) ** 0.3)
    positions = pixel_grid(PATCH, crops.device) + centre.round() - PATCH // 2
    skin = sample((labels > 200).float(), (positions + 0.5) * (REGION_SIZE / size) - 0.5)
    return sample(crops / 255, positions), skin


def _add_marks(parts: list[tuple[Tensor, Tensor]]) -> Patches:
    clean, skin = (
        torch.cat(each) for each in zip(*(_random_patches(*part) for part in parts), strict=True)
    )
    sizes = [uniform(crops, 0.85, 1.15) * crops.shape[-1] / (2 * CROP_SIZE) for crops, _ in parts]
    marks = Marks(
        *(mark * blur(skin, 1.0) for mark in random_marks(clean, torch.cat(sizes), 12, 3))
    )
    spotted = random_camera(
        random_lighting(clean * torch.stack(marks).sum(0).exp(), uniform(clean, 0, 0.6))
    )
    exposure = (0.5 / (grey(mean_over(spotted, skin + 1e-2)) + 1e-3)).clamp(1, 16)
    return Patches((spotted * exposure).clamp(0, 1), marks)


def _share_removed(gain: Tensor, mark: Tensor) -> float:
    """The share of the visible marks' depth that the gain takes out."""
    mark = mark * (grey(mark.abs()) > VISIBLE)
    return float(-(gain * mark).sum() / mark.square().sum().clamp(min=1e-9))


def train(run: Run, loop: Loop) -> tuple[Healer, dict[str, float]]:
    faces, large = run.faces, store.read_table(run.data, "large")

    def sources(split: str) -> list[tuple[Tensor, Tensor]]:
        index = faces.of_split(split)
        index = index[(faces.rank[index] > CLEAN_RANK) | ~faces.training[index]]
        found = [(faces.crop[index], faces.skin[index])]
        if large:
            members = large["split"] == split
            found.append(
                (faces.tensor(large["crop"][members]), faces.tensor(large["skin"][members]))
            )
        return [pair for pair in found if len(pair[0])]

    def sample_patches(pairs: list[tuple[Tensor, Tensor]], count: int) -> Patches:
        picks = (torch.randint(len(c), (count // len(pairs),), device=run.device) for c, _ in pairs)
        return _add_marks([(c[i], s[i]) for (c, s), i in zip(pairs, picks, strict=True)])

    healer, train_sources = run.to_device(Healer()), sources("train")
    optimizer = torch.optim.AdamW(healer.parameters(), loop.schedule.rate, weight_decay=0.02)

    def sheet() -> list[Tensor]:
        return [spotted, spotted * gain.exp()]

    for _ in loop.steps(healer, optimizer, sheet=sheet):
        spotted, marks = sample_patches(train_sources, loop.schedule.batch)
        with run.autocast():
            gain = healer((spotted + BLACK).log())
        errors = functional.smooth_l1_loss(gain, -marks.spots, reduction="none", beta=0.01)
        # Marks are rare, so weight them up. Harming a mole is worse than missing a spot.
        weights = 1 + 2 * (grey(marks.spots.abs()) > 0.02) + 4 * (grey(marks.moles.abs()) > VISIBLE)
        loop.optimise(optimizer, loss=100 * (errors * weights).mean())

    if not (validation_sources := sources("validation")):
        return healer, {}
    with torch.no_grad():
        spotted, marks = sample_patches(validation_sources, 8 * loop.schedule.batch)
        gain = healer.eval()((spotted + BLACK).log())
    return healer, {
        f"{name} removed": _share_removed(gain, mark) for name, mark in marks._asdict().items()
    }
