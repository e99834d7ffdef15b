"""Samples CelebA's training faces by whether they have each edit's target attribute."""

import numpy as np
import torch
from torch import Tensor

from fagans_fast.attributes import NAMES
from fagans_fast.translation.regions import SIZE, regions
from fagans_fast.translation.targets import TARGETS
from python_training.data.augment import bernoulli
from python_training.data.celeba import CelebaFaces
from python_training.data.frame import FACE_WINDOW

COLUMNS = [NAMES.index(name) for name, _ in TARGETS.values()]
ADDS = [adds for _, adds in TARGETS.values()]
_EXPRESSION = ("Smiling", "Mouth_Slightly_Open", "Eyeglasses")
# The attributes that each edit should not change.
PRESERVED = {
    "heavy-makeup": (*_EXPRESSION, "Young"),
    "lipstick": (*_EXPRESSION, "Young"),
    "big-nose": (*_EXPRESSION, "Young", "Male", "Black_Hair"),
    "older": (*_EXPRESSION, "Male"),
    "feminine": (*_EXPRESSION, "Young"),
}


class Domains:
    def __init__(self, faces: CelebaFaces) -> None:
        self.faces, self.train_indices = faces, faces.of_split("train")
        self.labels = faces.labels[self.train_indices].cpu()
        self.has = self.labels[:, COLUMNS] == torch.tensor(ADDS)
        """(training faces, edits)"""
        self.preserved = torch.tensor(
            [[name in PRESERVED[edit] for name in NAMES] for edit in TARGETS]
        )
        """(edits, attributes)"""
        self._preserved_bits = (
            (self.labels[:, None] & self.preserved).long().mul(1 << torch.arange(len(NAMES)))
        )
        self._preserved_bits = self._preserved_bits.sum(2).T.contiguous()
        # Down-weight men: most faces without make-up are men's, but most users are women.
        male = self.labels[:, NAMES.index("Male")]
        self._lacking = ~self.has.T * torch.stack(
            [1 - 0.7 * male * (name in ("heavy-makeup", "lipstick")) for name in TARGETS]
        )

    def sample_lacking(self, edits: Tensor) -> Tensor:
        """For each edit, a face without its attribute, as a position in `train_indices`."""
        return _sample_rows(self._lacking[edits])

    def sample_peers(self, edits: Tensor, like: Tensor) -> Tensor:
        """For each edit, a face with its attribute that matches `like` in the preserved ones."""
        matches = self._preserved_bits[edits] == self._preserved_bits[edits, like, None]
        return _sample_rows(self.has.T[edits] * (matches + 1e-4))

    def crops(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Crops and region masks for positions in `train_indices`. Half are mirrored."""
        crop, masks = crops_and_regions(self.faces, self.train_indices[positions])
        mirror = bernoulli(crop, 0.5)
        return torch.where(mirror, crop.flip(3), crop), torch.where(mirror, masks.flip(3), masks)


def _sample_rows(weights: Tensor) -> Tensor:
    """A weighted random column for each row. `torch.multinomial` is slow on rows this long."""
    sums = (weights + 1e-12).cumsum(1)
    drawn = torch.searchsorted(sums, torch.rand(len(sums), 1) * sums[:, -1:])
    return drawn[:, 0].clamp(max=sums.shape[1] - 1)


def crops_and_regions(faces: CelebaFaces, index: Tensor) -> tuple[Tensor, Tensor]:
    masks = np.stack([regions(faces.points(face, FACE_WINDOW, SIZE)) for face in index.tolist()])
    return faces.crops(index, FACE_WINDOW, SIZE), torch.from_numpy(masks).to(faces.device)
