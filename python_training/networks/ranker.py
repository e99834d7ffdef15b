"""The paper's ranking module, which predicts a face's rating."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from python_training.networks.backbones import BACKBONES, Backbone


class Ranker(nn.Module):
    """An ensemble of backbones, since a generator soon exploits any single one."""

    def __init__(self, backbones: Sequence[str], sources: int) -> None:
        super().__init__()
        self.members: list[Backbone] = [BACKBONES[name]() for name in backbones]
        self.backbones = nn.ModuleList(self.members)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(member.widths[-1]), nn.Linear(member.widths[-1], sources))
            for member in self.members
        )

    def forward(self, image: Tensor) -> Tensor:
        """(faces, members, sources): each rated set has a head of its own."""
        scores = [
            head(member.levels(image)[-1].float().mean((2, 3)))
            for member, head in zip(self.members, self.heads, strict=True)
        ]
        return torch.stack(scores, 1).float()

    def score(self, image: Tensor) -> Tensor:
        return self.forward(image).mean((1, 2))
