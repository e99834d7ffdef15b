"""How often yes-or-no answers are right. Rows are faces, and columns are attributes."""

import numpy as np
from numpy.typing import NDArray

from fagans_fast.base.arrays import Floats

Answers = NDArray[np.bool_]


def accuracy(said: Answers, truth: Answers) -> Floats:
    return np.asarray((said == truth).mean(0))


def balanced_accuracy(said: Answers, truth: Answers) -> Floats:
    """The mean of the accuracies on faces with and without it: a constant answer scores 0.5."""
    right = [
        ((said == truth) & kind).sum(0) / np.maximum(kind.sum(0), 1) for kind in (truth, ~truth)
    ]
    return np.asarray(np.mean(right, axis=0))


def mean_accuracies(said: Answers, truth: Answers) -> dict[str, float]:
    return {
        "accuracy": float(accuracy(said, truth).mean()),
        "balanced accuracy": float(balanced_accuracy(said, truth).mean()),
    }
