"""Trains the ranking module."""

import json

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fagans_fast.io.atomic import write_atomically
from python_training.data.augment import (
    apply_pose,
    random_camera,
    random_lighting,
    random_pose,
    uniform,
)
from python_training.errors import TrainingError
from python_training.loop import Loop
from python_training.networks.backbones import ResNet18, load_pretrained
from python_training.networks.ranker import Ranker
from python_training.run import Run

ZOOM = (0.95, 1.25)
# Without batch norm, a backbone forgets its pretraining at the full rate.
LOW_RATE_FACTOR = 0.12


def load(run: Run) -> Ranker:
    return run.load("ranker", Ranker(run.preset.ranker.backbones, len(run.index["sources"])))


def _fit(run: Run, loop: Loop, train_indices: Tensor) -> Ranker:
    settings, faces = run.preset.ranker, run.faces
    ranker = Ranker(settings.backbones, len(faces.sources))
    groups = [{"params": ranker.heads.parameters(), "lr": settings.rate}]
    for member in ranker.members:
        load_pretrained(member, run.preset.pretrained)
        factor = 1 if isinstance(member, ResNet18) else LOW_RATE_FACTOR
        groups.append({"params": member.parameters(), "lr": factor * settings.rate})
    run.to_device(ranker)
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05)
    for _ in loop.steps(ranker, optimizer):
        index = train_indices[
            torch.randint(len(train_indices), (settings.batch,), device=run.device)
        ]
        crop = faces.crop[index] / 255
        crop = random_lighting(apply_pose(crop, random_pose(crop, ZOOM)), uniform(crop, 0, 0.5))
        with run.autocast():
            scores = ranker(torch.lerp(crop, random_camera(crop), 0.4))
        scores = scores[torch.arange(len(index), device=run.device), :, faces.source[index]]
        if settings.objective == "class":
            truth = run.top_rated[index, None].float().expand_as(scores)
            loss = functional.binary_cross_entropy_with_logits(scores, truth)
        else:
            loss = functional.smooth_l1_loss(scores, faces.score[index, None].expand_as(scores))
        loop.optimise(optimizer, loss=loss)
    return ranker.eval()


@torch.no_grad()
def _pearson(run: Run, ranker: Ranker, index: Tensor) -> dict[str, float]:
    """Pearson's r for each source, with predictions averaged over mirror images."""
    metrics = {}
    for number, name in enumerate(run.faces.sources):
        if len(members := index[run.faces.source[index] == number]) > 2:
            crops = (run.faces.crop[part] / 255 for part in members.split(32))
            with run.autocast():
                scores = torch.cat([ranker(crop) + ranker(crop.flip(3)) for crop in crops])
            pair = torch.stack([scores[..., number].mean(1), run.faces.score[members]])
            metrics[f"Pearson on {name}"] = float(pair.corrcoef()[0, 1])
    return metrics


def train(run: Run, loop: Loop) -> tuple[Ranker, dict[str, float]]:
    ranker = _fit(run, loop, run.faces.of_split("train"))
    return ranker, _pearson(run, ranker, run.faces.of_split("test"))


def cross_validate(run: Run, fingerprint: str) -> None:
    """One ranker for each fold. They learn from test faces, so none of them is kept."""
    table, path = run.faces.table, run.folder / "folds.json"
    if not (folds := sorted(set(table["fold"].tolist()) - {0})):
        raise TrainingError("these faces have no folds")
    saved = json.loads(path.read_bytes()) if path.exists() else {}
    results = saved["folds"] if saved.get("fingerprint") == fingerprint else {}
    for fold in folds:
        if str(fold) not in results:
            test_indices = table["fold"] == fold
            train_indices = np.where(table["fold"] == 0, table["split"] == "train", ~test_indices)
            loop = Loop(run, f"fold-{fold}", run.preset.ranker, fingerprint)
            ranker = _fit(run, loop, run.faces.tensor(np.flatnonzero(train_indices)))
            results[str(fold)] = _pearson(
                run, ranker, run.faces.tensor(np.flatnonzero(test_indices))
            )
            if run.is_main:
                write_atomically(
                    path, json.dumps({"fingerprint": fingerprint, "folds": results}).encode()
                )
                loop.checkpoint.unlink(missing_ok=True)
        run.log(f"fold {fold}: {results[str(fold)]}")
    for name in sorted({name for result in results.values() for name in result}):
        mean = np.mean([result[name] for result in results.values() if name in result])
        run.log(f"{name}, mean of the folds: {mean:.4f}")
