"""Trains the finer pass on synthetic blemishes: undo the spots, and touch nothing else."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fagans_fast._core import CROP_SIZE, REGION_SIZE
from fagans_fast.retouch.healing import BLACK
from python_training.data import store
from python_training.data.augment import recapture, relight, uniform
from python_training.data.blemishes import Marks, random_marks
from python_training.loop import Loop
from python_training.networks.healer import Healer
from python_training.retouch.filters import blur, grey, mean_over, pixel_grid, sample
from python_training.run import Run

PATCH = 96
# Photos rated above this rank have the cleanest skin.
CLEAN_RANK = 0.4
# From here a mark counts as one, in log gain.
VISIBLE = 0.05


class Patches(NamedTuple):
    spotted: Tensor
    marks: Marks


def _cut(crops: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """A random patch of each face, on its own grid of pixels, and its skin."""
    size = crops.shape[-1]
    centre = size * (0.5 + uniform(crops, -0.22, 0.22, 2) * (size / CROP_SIZE) ** 0.3)
    places = pixel_grid(PATCH, crops.device) + centre.round() - PATCH // 2
    skin = sample((labels > 200).float(), (places + 0.5) * (REGION_SIZE / size) - 0.5)
    return sample(crops / 255, places), skin


def _spotted(parts: list[tuple[Tensor, Tensor]]) -> Patches:
    clean, skin = (torch.cat(each) for each in zip(*(_cut(*part) for part in parts), strict=True))
    sizes = [uniform(crops, 0.85, 1.15) * crops.shape[-1] / (2 * CROP_SIZE) for crops, _ in parts]
    marks = Marks(
        *(mark * blur(skin, 1.0) for mark in random_marks(clean, torch.cat(sizes), 12, 3))
    )
    spotted = recapture(relight(clean * torch.stack(marks).sum(0).exp(), uniform(clean, 0, 0.6)))
    exposure = (0.5 / (grey(mean_over(spotted, skin + 1e-2)) + 1e-3)).clamp(1, 16)
    return Patches((spotted * exposure).clamp(0, 1), marks)


def _undone(gain: Tensor, mark: Tensor) -> float:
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
            own = large["split"] == split
            found.append((faces.tensor(large["crop"][own]), faces.tensor(large["skin"][own])))
        return [pair for pair in found if len(pair[0])]

    def draw(pairs: list[tuple[Tensor, Tensor]], count: int) -> Patches:
        picks = (torch.randint(len(c), (count // len(pairs),), device=run.device) for c, _ in pairs)
        return _spotted([(c[i], s[i]) for (c, s), i in zip(pairs, picks, strict=True)])

    healer, learners = run.place(Healer()), sources("train")
    optimizer = torch.optim.AdamW(healer.parameters(), loop.schedule.rate, weight_decay=0.02)

    def sheet() -> list[Tensor]:
        return [spotted, spotted * gain.exp()]

    for _ in loop.steps(healer, optimizer, sheet=sheet):
        spotted, marks = draw(learners, loop.schedule.batch)
        with run.autocast():
            gain = healer((spotted + BLACK).log())
        errors = functional.smooth_l1_loss(gain, -marks.spots, reduction="none", beta=0.01)
        # Most pixels ask for nothing. Harming a mole is worse than missing a spot.
        weights = (
            1 + 2 * (grey(marks.spots.abs()) > 0.02) + 4 * (grey(marks.keepsakes.abs()) > VISIBLE)
        )
        loop.descend(optimizer, loss=100 * (errors * weights).mean())

    if not (unseen := sources("validation")):
        return healer, {}
    with torch.no_grad():
        spotted, marks = draw(unseen, 8 * loop.schedule.batch)
        gain = healer.eval()((spotted + BLACK).log())
    return healer, {f"{name} undone": _undone(gain, mark) for name, mark in marks._asdict().items()}
