"""Accuracy of binary predictions. Rows are faces, and columns are attributes."""

import numpy as np
from numpy.typing import NDArray

from fagans_fast.base.arrays import Floats

Labels = NDArray[np.bool_]


def accuracy(predicted: Labels, truth: Labels) -> Floats:
    return np.asarray((predicted == truth).mean(0))


def balanced_accuracy(predicted: Labels, truth: Labels) -> Floats:
    """The mean of the recalls of both classes, so a constant prediction scores 0.5."""
    recalls = [
        ((predicted == truth) & members).sum(0) / np.maximum(members.sum(0), 1)
        for members in (truth, ~truth)
    ]
    return np.asarray(np.mean(recalls, axis=0))


def mean_accuracies(predicted: Labels, truth: Labels) -> dict[str, float]:
    return {
        "accuracy": float(accuracy(predicted, truth).mean()),
        "balanced accuracy": float(balanced_accuracy(predicted, truth).mean()),
    }
