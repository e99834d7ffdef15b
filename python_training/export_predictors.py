"""Exports the models of `fagans attributes` and `fagans score`, with their test metrics."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from fagans_fast.attributes import NAMES
from fagans_fast.base.arrays import Floats
from fagans_fast.models.network import load_runtime
from python_training.accuracy import accuracy, balanced_accuracy, mean_accuracies
from python_training.data.celeba import TERMS, mean_face
from python_training.data.faces import read_template
from python_training.data.store import npz_bytes
from python_training.export import check_replaceable, terms_of, to_onnx, write_model
from python_training.networks.attributes import AttributeNetwork
from python_training.quantise import quantise
from python_training.run import Run
from python_training.stages import scorer

CALIBRATION_FACES = 256
# Trained on unweighted cross-entropy, the network's probabilities need no recalibration.
THRESHOLD = 0.5


class _Probabilities(nn.Module):
    def __init__(self, network: AttributeNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, crop: Tensor) -> Tensor:
        probabilities: Tensor = self.network(crop).sigmoid()
        return probabilities


def _to_quantised_onnx(
    network: nn.Module, size: int, crops: Callable[[Tensor], Tensor], train_indices: Tensor
) -> bytes:
    calibration = train_indices[:: max(len(train_indices) // CALIBRATION_FACES, 1)]
    content = to_onnx(network, {"crop": (3, size, size)}, ["output"])
    # Steps of 1/255 are fine for a probability, but would tie the scores of similar shots.
    return quantise(
        content,
        map(crops, calibration.split(8)),
        quantise_output=isinstance(network, _Probabilities),
    )


def _run_onnx(content: bytes, crops: Iterable[Tensor]) -> Floats:
    """Metrics are measured on the exported file, since quantisation changes them."""
    options = load_runtime().SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = load_runtime().InferenceSession(content, options)
    return np.concatenate([session.run(None, {"crop": crop.cpu().numpy()})[0] for crop in crops])


def export_attributes(run: Run, folder: Path) -> None:
    check_replaceable(folder, "attributes.onnx")
    faces, network = run.celeba, run.load("attributes", AttributeNetwork())

    def crops(index: Tensor) -> Tensor:
        return faces.crops(index, network.WINDOW, network.SIZE)

    content = _to_quantised_onnx(
        _Probabilities(network), network.SIZE, crops, faces.of_split("train")
    )
    test_indices = faces.of_split("test")
    predicted = _run_onnx(content, map(crops, tqdm(test_indices.split(4), "test"))) >= THRESHOLD
    truth = faces.labels[test_indices].cpu().numpy()
    figures = {
        "thresholds": np.full(len(NAMES), THRESHOLD),
        "accuracy": accuracy(predicted, truth),
        "balanced_accuracy": balanced_accuracy(predicted, truth),
    }
    figures = {name: values.astype(np.float32) for name, values in figures.items()}
    files = {
        "attributes.onnx": content,
        "template.npz": npz_bytes(network.WINDOW.template(mean_face(), network.SIZE)),
        "figures.npz": npz_bytes({"names": NAMES, **figures}),
    }
    description = "CelebA's 40 attributes, from a fine-tuned ResNet-18."
    write_model(folder, {"name": folder.resolve().name, "description": description, **TERMS}, files)
    means = ", ".join(f"{k} {v:.2%}" for k, v in mean_accuracies(predicted, truth).items())
    run.log(f"export: {folder} has {means} on {len(test_indices)} test faces")


def export_scorer(run: Run, folder: Path) -> None:
    check_replaceable(folder, "scorer.onnx")
    faces, network = run.faces, run.load("scorer", scorer.ScoreNetwork(run))
    crops = partial(scorer.crops, run)
    train_indices, test_indices = faces.of_split("train"), faces.of_split("test")
    content = _to_quantised_onnx(network, scorer.SIZE, crops, train_indices)
    reference = test_indices if len(test_indices) > 1 else train_indices
    scores = _run_onnx(content, map(crops, tqdm(reference.split(4), "test")))[:, 0]
    files = {
        "scorer.onnx": content,
        "template.npz": npz_bytes(scorer.WINDOW.template(read_template(run.data), scorer.SIZE)),
        "figures.npz": npz_bytes({"quantiles": np.percentile(scores, np.arange(101))}),
    }
    description = f"Predicts the ratings of: {', '.join(run.index['sources'])}."
    manifest_fields = {"name": folder.resolve().name, "description": description, **terms_of(run)}
    write_model(folder, manifest_fields, files)
    run.log(f"export: {folder} is for `fagans score`")
    for number, name in enumerate(faces.sources):
        if (members := (faces.source[test_indices] == number).cpu().numpy()).sum() > 2:
            pearson = np.corrcoef(
                scores[members], faces.score[test_indices].cpu().numpy()[members]
            )[0, 1]
            run.log(f"Pearson on {members.sum()} test faces of {name}: {pearson:.3f}")
