"""The prepared rated faces, held on the training device."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.alignment import Template
from fagans_fast.retouch.appearance import region_masks
from fagans_fast.retouch.policy import shape_allowance
from python_training.data import store
from python_training.data.prepare import POINT_STEP
from python_training.errors import TrainingError

MIN_FACES = 8


class Batch(NamedTuple):
    crop: Tensor
    regions: Tensor
    skin: Tensor
    """The label of `skin_label`."""
    landmarks: Tensor
    to_front: Tensor
    shape_share: Tensor
    """How much of its warp the product gives a face of this pose."""
    group: Tensor


def read_template(folder: Path) -> Mapping[str, Floats]:
    return dict(np.load(folder / "template.npz"))


class RatedFaces:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.table = table = store.read_table(folder, "rated")
        training = table["split"] == "train"
        if training.sum() < MIN_FACES:
            raise TrainingError(f"training needs {MIN_FACES} faces, and has {training.sum()}")
        self.device = device
        landmarks = table["points"] * POINT_STEP
        faces = list(map(Template(**read_template(folder)).align, landmarks))
        self.crop = self.tensor(table.pop("crop"))
        self.skin = self.tensor(table.pop("skin"))
        masks = [np.rint(region_masks(points) * 255).astype(np.uint8) for points in landmarks]
        self.regions = self.tensor(np.stack(masks))
        self.landmarks = self.tensor(landmarks).float()
        self.to_front = self.tensor(np.stack([face.to_front for face in faces])).float()
        self.shape_share = self.tensor([shape_allowance(face.pose).share for face in faces]).float()

        self.sources, source = np.unique(table["source"], return_inverse=True)
        keys = np.stack([table["source"], table["gender"], table["ethnicity"]], 1)
        groups, group = np.unique(keys, axis=0, return_inverse=True)
        self.group_count, group = len(groups), group.ravel()
        score, rank = np.zeros((2, len(group)), np.float32)
        for members in (source == index for index in range(len(self.sources))):
            known = table["score"][members & training if any(members & training) else members]
            score[members] = (table["score"][members] - known.mean()) / (known.std() + 1e-9)
        for members in (training & (group == index) for index in range(len(groups))):
            rank[members] = (score[members].argsort().argsort() + 1) / members.sum()
        self.source, self.group = self.tensor(source), self.tensor(group)
        self.score = self.tensor(score)
        """Standardised within its source."""
        self.rank = self.tensor(rank)
        """Among the training faces of its gender and ethnic group: 1 is the best."""
        self.training = self.tensor(training)
        # Oversample small groups, but not so much that they are memorised.
        self.sampling_weights = self.tensor(training / np.sqrt(np.bincount(group)[group])).float()

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def of_split(self, split: str) -> Tensor:
        return self.tensor(np.flatnonzero(self.table["split"] == split))

    def sample(self, count: int, weights: Tensor | None = None) -> Tensor:
        """Indices of random training faces."""
        probabilities = (
            self.sampling_weights if weights is None else self.sampling_weights * (weights + 1e-9)
        )
        return torch.multinomial(probabilities, count, replacement=True)

    def sample_peers(self, group: Tensor, among: Tensor) -> Tensor:
        """For each entry of `group`, a random training face of it, from `among` if possible."""
        probabilities = (self.group == group[:, None]) * self.training * (among + 1e-9)
        return torch.multinomial(probabilities, 1)[:, 0]

    def image(self, index: int) -> Pixels:
        return np.ascontiguousarray(self.crop[index].permute(1, 2, 0).cpu().numpy())

    def batch(self, index: Tensor) -> Batch:
        images = (planes[index] / 255 for planes in (self.crop, self.regions, self.skin))
        others = (self.landmarks, self.to_front, self.shape_share, self.group)
        return Batch(*images, *(values[index] for values in others))
