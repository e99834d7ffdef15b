"""CelebA's faces. Only their alignments are stored, and crops are cut from photos on demand."""

import cmath
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fagans_fast.base.arrays import Floats
from fagans_fast.base.parallel import usable_cores
from fagans_fast.faces.alignment import Alignment, Template
from fagans_fast.image.photo import Photo
from fagans_fast.io.atomic import write_atomically
from fagans_fast.models.bundle import BUILT_IN, Bundle
from python_training.data import store
from python_training.data.frame import Window, template_arrays
from python_training.data.prepare import (
    INDEX,
    POINT_STEP,
    FaceCropper,
    Rows,
    read_photo,
    reset_if_stale,
)
from python_training.data.sources import Entry
from python_training.errors import TrainingError

TERMS = {
    "terms": "Non-commercial research only: it was trained on CelebA, whose agreement says so.",
    "commercial_use": False,
}


def mean_face() -> dict[str, Floats]:
    """The content of `template.npz` for the 224 px crop, in which each `Window` is defined."""
    (head,) = Bundle.open(BUILT_IN["classic"]).arrays("template.npz", "head")
    return template_arrays(head)


def _rows(entry: Entry, photo: Photo, face: Alignment) -> Rows:
    row = {
        "path": str(entry.path.absolute()),
        "split": entry.split,
        "labels": entry.labels,
        "scale": face.scale,
        "shift": face.shift,
        "points": np.rint(face.points[:, :2] / POINT_STEP).astype(np.int16),
    }
    return {"celeba": row}


def prepare_celeba(folder: Path, entries: Sequence[Entry]) -> list[str]:
    """Writes the shards into `folder`, which it may empty. Returns the photos left out, and why."""
    digest = reset_if_stale(folder, entries)
    with ThreadPoolExecutor(usable_cores()) as pool:
        cropper = FaceCropper(folder, pool)
        problems = cropper.crop_all("celeba", entries, Template(**mean_face()), _rows)
    write_atomically(folder / INDEX, json.dumps({"digest": digest}).encode())
    return problems


class CelebaFaces:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.table, self.device = store.read_table(folder, "celeba"), device
        if not self.table or not all(len(self.of_split(split)) for split in ("train", "test")):
            raise TrainingError("CelebA's faces must come from its training and test partitions")
        self.labels = torch.tensor(self.table["labels"], device=device)
        self._pool = ThreadPoolExecutor(torch.get_num_threads())

    def of_split(self, *splits: str) -> Tensor:
        return torch.tensor(np.flatnonzero(np.isin(self.table["split"], splits)))

    def path(self, index: int) -> Path:
        return Path(self.table["path"][index])

    def crops(self, index: Tensor, window: Window, size: int, jitter: float = 0) -> Tensor:
        """(N, 3, size, size). `jitter` shifts, turns and zooms by up to that share of the side."""
        step, corner = window.placement(size)
        middle = (size - 1) / 2 * (1 + 1j)
        noises = torch.view_as_complex(jitter * (2 * torch.rand(len(index), 2, 2) - 1))

        def crop(face: int, noise: list[complex]) -> Floats:
            zoom = step * cmath.exp(2 * noise[0])
            start = corner + (step - zoom) * middle + noise[1] * window.side
            scale, shift = self.table["scale"][face], self.table["shift"][face]
            return Photo(read_photo(self.path(face))).crop(
                scale * zoom, scale * start + shift, size
            )

        planes = np.stack(list(self._pool.map(crop, index.tolist(), noises.tolist())))
        return torch.from_numpy(planes).to(self.device)

    def points(self, face: int, window: Window, size: int) -> Floats:
        """(468, 2), in the pixels of a crop without jitter."""
        return window.within(self.table["points"][face] * POINT_STEP, size)
