"""Writes the model folders of `fagans attributes` and `fagans score`, with their test figures."""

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
from python_training.data.store import packed
from python_training.export import check_free, terms_of, to_onnx, write_model
from python_training.networks.attributes import AttributeNetwork
from python_training.quantise import quantised
from python_training.run import Run
from python_training.stages import scorer

CALIBRATION_FACES = 256
# The network is trained on plain cross-entropy, so its probabilities can be taken at their word.
THRESHOLD = 0.5


class _Probabilities(nn.Module):
    def __init__(self, network: AttributeNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, crop: Tensor) -> Tensor:
        probabilities: Tensor = self.network(crop).sigmoid()
        return probabilities


def _compact(
    network: nn.Module, size: int, crops: Callable[[Tensor], Tensor], learners: Tensor
) -> bytes:
    spread = learners[:: max(len(learners) // CALIBRATION_FACES, 1)]
    content = to_onnx(network, {"crop": (3, size, size)}, ["output"])
    # Steps of 1/255 cost a probability nothing, but would tie the scores of similar shots.
    return quantised(
        content, map(crops, spread.split(8)), whole=isinstance(network, _Probabilities)
    )


def _outputs(content: bytes, crops: Iterable[Tensor]) -> Floats:
    """The figures must be those of the file that ships, not of the weights it was made from."""
    options = load_runtime().SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = load_runtime().InferenceSession(content, options)
    return np.concatenate([session.run(None, {"crop": crop.cpu().numpy()})[0] for crop in crops])


def export_attributes(run: Run, folder: Path) -> None:
    check_free(folder, "attributes.onnx")
    faces, network = run.celeba, run.load("attributes", AttributeNetwork())

    def crops(index: Tensor) -> Tensor:
        return faces.crops(index, network.WINDOW, network.SIZE)

    content = _compact(_Probabilities(network), network.SIZE, crops, faces.of_split("train"))
    tested = faces.of_split("test")
    said = _outputs(content, map(crops, tqdm(tested.split(4), "test"))) >= THRESHOLD
    truth = faces.labels[tested].cpu().numpy()
    figures = {
        "thresholds": np.full(len(NAMES), THRESHOLD),
        "accuracy": accuracy(said, truth),
        "balanced_accuracy": balanced_accuracy(said, truth),
    }
    figures = {name: values.astype(np.float32) for name, values in figures.items()}
    files = {
        "attributes.onnx": content,
        "template.npz": packed(network.WINDOW.template(mean_face(), network.SIZE)),
        "figures.npz": packed({"names": NAMES, **figures}),
    }
    description = "CelebA's 40 attributes, from a fine-tuned ResNet-18."
    write_model(folder, {"name": folder.resolve().name, "description": description, **TERMS}, files)
    means = ", ".join(f"{k} {v:.2%}" for k, v in mean_accuracies(said, truth).items())
    run.say(f"export: {folder} has {means} on {len(tested)} test faces")


def export_scorer(run: Run, folder: Path) -> None:
    check_free(folder, "scorer.onnx")
    faces, network = run.faces, run.load("scorer", scorer.ScoreNetwork(run))
    crops = partial(scorer.crops, run)
    learners, tested = faces.of_split("train"), faces.of_split("test")
    content = _compact(network, scorer.SIZE, crops, learners)
    shown = tested if len(tested) > 1 else learners
    scores = _outputs(content, map(crops, tqdm(shown.split(4), "test")))[:, 0]
    files = {
        "scorer.onnx": content,
        "template.npz": packed(scorer.WINDOW.template(read_template(run.data), scorer.SIZE)),
        "figures.npz": packed({"quantiles": np.percentile(scores, np.arange(101))}),
    }
    description = f"Predicts the ratings of: {', '.join(run.index['sources'])}."
    about = {"name": folder.resolve().name, "description": description, **terms_of(run)}
    write_model(folder, about, files)
    run.say(f"export: {folder} is for `fagans score`")
    for number, name in enumerate(faces.sources):
        if (own := (faces.source[tested] == number).cpu().numpy()).sum() > 2:
            pearson = np.corrcoef(scores[own], faces.score[tested].cpu().numpy()[own])[0, 1]
            run.say(f"Pearson on {own.sum()} test faces of {name}: {pearson:.3f}")
