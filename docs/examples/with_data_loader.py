"""python with_data_loader.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch.utils.data import DataLoader, Dataset

import fagans_fast


class RetouchedPairs(Dataset):
    """Each photo before and after, as uint8 tensors of shape (3, 224, 224)."""

    def __init__(self, folder: str) -> None:
        self.paths = sorted(Path(folder).glob("*.jpg"))
        self.enhancer = fagans_fast.Enhancer(threads=1)  # The workers already fill the cores.

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, ...]:
        with Image.open(self.paths[index]) as photo:
            upright = ImageOps.exif_transpose(photo).convert("RGB")
        before = np.array(ImageOps.fit(upright, (224, 224)))
        after = self.enhancer(before, quality="fast")
        return tuple(torch.from_numpy(pixels).permute(2, 0, 1) for pixels in (before, after))


if __name__ == "__main__":
    for before, after in DataLoader(RetouchedPairs(sys.argv[1]), batch_size=8, num_workers=2):
        changed = (before != after).flatten(1).any(dim=1)
        print(f"batch of {tuple(after.shape)}, {changed.sum()} retouched")
