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


def evaluate_forests(run: Run, descriptor: Path | None, most_faces: int | None, trees: int) -> None:
    describer = features.own(descriptor) if descriptor else features.dino(run)
    known, labels = features.described(run, describer, "train", most_faces or features.LEARNERS)
    tested, truth = features.described(run, describer, "test")
    forest = RandomForestClassifier(
        trees, min_samples_leaf=3, random_state=run.preset.seed, n_jobs=torch.get_num_threads()
    )
    said = np.stack(
        [forest.fit(known, has).predict(tested) for has in tqdm(labels.T, "forests")], 1
    )
    commonest = np.broadcast_to(labels.mean(0) > 0.5, truth.shape)
    figures = accuracy(said, truth), balanced_accuracy(said, truth), accuracy(commonest, truth)
    path = run.folder / "forests.csv"
    header = ("attribute", "accuracy", "balanced accuracy", "accuracy of the commoner answer")
    write_csv(path, header, zip(NAMES, *np.round(figures, 4), strict=True))
    means = ", ".join(f"{k} {v:.2%}" for k, v in mean_accuracies(said, truth).items())
    run.say(f"forests: {means} on {len(truth)} test faces, from {len(known)}; see {path}")
