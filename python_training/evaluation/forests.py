"""The second paper's classifier: a random forest for each attribute, on frozen features."""

from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from tqdm import tqdm

from fagans_fast.attributes import NAMES
from fagans_fast.io.tables import write_csv
from python_training.accuracy import accuracy, balanced_accuracy, mean_accuracies
from python_training.evaluation import features
from python_training.run import Run


def evaluate_forests(run: Run, descriptor: Path | None, max_faces: int | None, trees: int) -> None:
    extractor = features.from_onnx(descriptor) if descriptor else features.dino(run)
    train_features, labels = features.cached_features(
        run, extractor, "train", max_faces or features.TRAIN_FACES
    )
    test_features, truth = features.cached_features(run, extractor, "test")
    forest = RandomForestClassifier(
        trees, min_samples_leaf=3, random_state=run.preset.seed, n_jobs=torch.get_num_threads()
    )
    predicted = np.stack(
        [
            forest.fit(train_features, column).predict(test_features)
            for column in tqdm(labels.T, "forests")
        ],
        1,
    )
    majority = np.broadcast_to(labels.mean(0) > 0.5, truth.shape)
    metrics = (
        accuracy(predicted, truth),
        balanced_accuracy(predicted, truth),
        accuracy(majority, truth),
    )
    path = run.folder / "forests.csv"
    header = ("attribute", "accuracy", "balanced accuracy", "accuracy of the commoner answer")
    write_csv(path, header, zip(NAMES, *np.round(metrics, 4), strict=True))
    means = ", ".join(f"{k} {v:.2%}" for k, v in mean_accuracies(predicted, truth).items())
    run.log(f"forests: {means} on {len(truth)} test faces, from {len(train_features)}; see {path}")
