"""CelebA's faces, sorted by which of the five edits they have had by nature."""

import numpy as np
import torch
from torch import Tensor

from fagans_fast.attributes import NAMES
from fagans_fast.translation.regions import SIZE, regions
from fagans_fast.translation.targets import TARGETS
from python_training.data.augment import sometimes
from python_training.data.celeba import CelebaFaces
from python_training.data.frame import FACE_WINDOW

COLUMNS = [NAMES.index(name) for name, _ in TARGETS.values()]
ADDS = [adds for _, adds in TARGETS.values()]
_EXPRESSION = ("Smiling", "Mouth_Slightly_Open", "Eyeglasses")
# What each edit should leave as it is.
KEPT = {
    "heavy-makeup": (*_EXPRESSION, "Young"),
    "lipstick": (*_EXPRESSION, "Young"),
    "big-nose": (*_EXPRESSION, "Young", "Male", "Black_Hair"),
    "older": (*_EXPRESSION, "Male"),
    "feminine": (*_EXPRESSION, "Young"),
}


class Domains:
    def __init__(self, faces: CelebaFaces) -> None:
        self.faces, self.learners = faces, faces.of_split("train")
        self.labels = faces.labels[self.learners].cpu()
        self.has = self.labels[:, COLUMNS] == torch.tensor(ADDS)
        """(learners, edits)"""
        self.kept = torch.tensor([[name in KEPT[edit] for name in NAMES] for edit in TARGETS])
        """(edits, attributes)"""
        self._kinds = (self.labels[:, None] & self.kept).long().mul(1 << torch.arange(len(NAMES)))
        self._kinds = self._kinds.sum(2).T.contiguous()
        # Most faces without make-up are men's, and most of those who ask for it are women.
        male = self.labels[:, NAMES.index("Male")]
        self._lacking = ~self.has.T * torch.stack(
            [1 - 0.7 * male * (name in ("heavy-makeup", "lipstick")) for name in TARGETS]
        )

    def without(self, edits: Tensor) -> Tensor:
        """For each edit, a learner who lacks it."""
        return _draw(self._lacking[edits])

    def peers(self, edits: Tensor, like: Tensor) -> Tensor:
        """For each edit, a learner who has it, and matches `like` in what it should keep."""
        alike = self._kinds[edits] == self._kinds[edits, like, None]
        return _draw(self.has.T[edits] * (alike + 1e-4))

    def crops(self, learners: Tensor) -> tuple[Tensor, Tensor]:
        """With their regions. Half of them are mirrored."""
        crop, masks = crops_and_regions(self.faces, self.learners[learners])
        mirror = sometimes(crop, 0.5)
        return torch.where(mirror, crop.flip(3), crop), torch.where(mirror, masks.flip(3), masks)


def _draw(weights: Tensor) -> Tensor:
    """One column for each row. `torch.multinomial` would throw a die for every face."""
    sums = (weights + 1e-12).cumsum(1)
    drawn = torch.searchsorted(sums, torch.rand(len(sums), 1) * sums[:, -1:])
    return drawn[:, 0].clamp(max=sums.shape[1] - 1)


def crops_and_regions(faces: CelebaFaces, index: Tensor) -> tuple[Tensor, Tensor]:
    masks = np.stack([regions(faces.points(face, FACE_WINDOW, SIZE)) for face in index.tolist()])
    return faces.crops(index, FACE_WINDOW, SIZE), torch.from_numpy(masks).to(faces.device)
