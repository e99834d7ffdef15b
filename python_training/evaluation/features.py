"""Frozen features of CelebA's faces, from DINOv2 or from the user's own ONNX network."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from fagans_fast.base.arrays import Floats
from fagans_fast.io.atomic import write_atomically
from fagans_fast.models.network import load_runtime
from python_training.data.frame import HEAD_WINDOW, IDENTITY_SIZE, IDENTITY_WINDOW, Window
from python_training.data.store import npz_bytes
from python_training.errors import TrainingError
from python_training.run import Run

DINO = "facebook/dinov2-small"
TRAIN_FACES = 8000
"""The default number to fit on. DINOv2 costs several times as much as a fine-tuning step."""


class FeatureExtractor(NamedTuple):
    key: str
    window: Window
    size: int
    describe: Callable[[Tensor], Floats]
    """From a batch of crops to a row for each."""


@cache
def _dino(device: torch.device) -> Any:
    if not find_spec("transformers"):
        raise TrainingError("DINOv2 needs fagans_fast's extra 'evaluate'")
    from transformers import Dinov2Model

    network: Any = Dinov2Model.from_pretrained(DINO)
    return network.to(device)


@torch.no_grad()
def dino_features(crops: Tensor) -> Floats:
    """The class token, and the mean patch token."""
    mean, std = crops.new_tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])[..., None, None]
    tokens = _dino(crops.device)((crops - mean) / std).last_hidden_state.float()
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).cpu().numpy()


def dino(run: Run) -> FeatureExtractor:
    def describe(crops: Tensor) -> Floats:
        with run.autocast():
            return dino_features(crops)

    return FeatureExtractor(DINO, HEAD_WINDOW, 160, describe)


def from_onnx(path: Path) -> FeatureExtractor:
    content = path.read_bytes()
    try:
        session = load_runtime().InferenceSession(content, providers=["CPUExecutionProvider"])

        def describe(crops: Tensor) -> Floats:
            faces = (2 * crops - 1).cpu().numpy()[:, None]
            name = session.get_inputs()[0].name
            return np.stack([session.run(None, {name: face})[0].ravel() for face in faces])

        describe(torch.zeros(1, 3, IDENTITY_SIZE, IDENTITY_SIZE))
    except Exception as error:  # The runtime's errors have no common base.
        raise TrainingError(
            f"{path} must be an ONNX network that takes a face "
            f"(1, 3, {IDENTITY_SIZE}, {IDENTITY_SIZE}): {error}"
        ) from error
    key = hashlib.sha256(content).hexdigest()
    return FeatureExtractor(key, Window(*IDENTITY_WINDOW), IDENTITY_SIZE, describe)


def cached_features(
    run: Run, extractor: FeatureExtractor, split: str, max_faces: int = 0
) -> tuple[Floats, Any]:
    """Features and labels of a split, or of `max_faces` random faces of it. Cached in the run."""
    index = run.celeba.of_split(split)
    if max_faces:
        index = index[
            torch.randperm(len(index), generator=torch.Generator().manual_seed(0))[:max_faces]
        ]
    key = hashlib.sha256(f"{extractor.key} {split} {len(index)}".encode()).hexdigest()
    path = run.celeba_data / f"features-{key[:16]}.npz"
    if not path.exists():
        parts = tqdm(index.split(16), f"describe {split}", mininterval=2)
        crops = (run.celeba.crops(part, extractor.window, extractor.size) for part in parts)
        features = np.concatenate([extractor.describe(crop) for crop in crops])
        write_atomically(path, npz_bytes({"features": features}))
    with np.load(path) as stored:
        return stored["features"], run.celeba.labels[index].cpu().numpy()
