"""Trains the network of `fagans score`, starting from the ranker's last (smallest) backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fagans_fast._core import CROP_SIZE
from python_training.data.augment import apply_pose, random_lighting, random_pose, uniform
from python_training.data.frame import Window
from python_training.loop import Loop
from python_training.networks.backbones import BACKBONES
from python_training.run import Run
from python_training.stages import ranker

INSET, SIZE = 12, 160
WINDOW = Window(INSET, INSET, CROP_SIZE - 2 * INSET)


class ScoreNetwork(nn.Module):
    """A backbone with one head for all rated sets, where the ranker has a head for each."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.backbone = BACKBONES[run.preset.ranker.backbones[-1]]()
        width = self.backbone.widths[-1]
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, 1)

    def forward(self, crop: Tensor) -> Tensor:
        score: Tensor = self.head(self.norm(self.backbone.levels(crop)[-1].float().mean((2, 3))))
        return score.float()


def crops(run: Run, index: Tensor) -> Tensor:
    window = run.faces.crop[index, :, INSET:-INSET, INSET:-INSET] / 255
    return functional.interpolate(window, SIZE, mode="bilinear", antialias=True)


def train(run: Run, loop: Loop) -> tuple[ScoreNetwork, dict[str, float]]:
    network, train_indices = ScoreNetwork(run), run.faces.of_split("train")
    network.backbone.load_state_dict(ranker.load(run).members[-1].state_dict())
    network.head.weight.data.zero_()
    optimizer = torch.optim.AdamW(
        run.to_device(network).parameters(), loop.schedule.rate, weight_decay=0.05, fused=True
    )
    for step in loop.steps(network, optimizer):
        index = loop.batch_indices(train_indices, step)
        crop = crops(run, index)
        crop = random_lighting(
            apply_pose(crop, random_pose(crop, (0.96, 1.06), 0.05, 0.03)), uniform(crop, 0, 0.3)
        )
        with run.autocast():
            scores = network(crop)[:, 0]
        loop.optimise(optimizer, loss=functional.smooth_l1_loss(scores, run.faces.score[index]))
    return network.eval(), {}
