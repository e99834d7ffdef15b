"""Independent evaluation models: DINOv2 for the rating, dlib for identity. No loss uses them."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.alignment import Alignment, Template
from fagans_fast.image.photo import Photo
from fagans_fast.io.atomic import write_atomically
from fagans_fast.models.bundle import BUILT_IN, Bundle
from fagans_fast.retouch.appearance import crop_placement
from python_training.data.store import npz_bytes
from python_training.errors import TrainingError
from python_training.evaluation.features import dino_features
from python_training.run import Run

MAX_FACES = 2000
RIDGE = 300
# Where a face lies in the judge's crop, for dlib's alignment.
FACE_BOX = (40, 50, 184, 194)


class Judge:
    def __init__(self) -> None:
        weights = find_spec("face_recognition_models")
        if not (weights and weights.origin and find_spec("dlib") and find_spec("transformers")):
            raise TrainingError("evaluation needs fagans_fast's extra 'evaluate'")
        import dlib

        # Importing that package would need an old setuptools.
        models = Path(weights.origin).parent / "models"
        self._corners = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self._descriptor = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self._box = dlib.rectangle(*FACE_BOX)
        # The same tight frame for every model, so that their figures can be compared.
        self.template = Template.of(Bundle.open(BUILT_IN["starter"]))

    def crop(self, image: Pixels, face: Alignment) -> Floats:
        return np.rint(Photo(image).crop(*crop_placement(face, fine=False)) * 255) / 255

    def features(self, crop: Floats) -> Floats:
        return dino_features(torch.tensor(crop[None]).float()).ravel()

    def identity(self, crop: Floats) -> Floats:
        samples = np.ascontiguousarray(np.rint(crop.transpose(1, 2, 0) * 255), np.uint8)
        corners = self._corners(samples, self._box)
        return np.array(self._descriptor.compute_face_descriptor(samples, corners))


class RatingModel:
    """A linear regression from DINOv2's features to a score, with the test faces' quantiles."""

    def __init__(self, path: Path) -> None:
        try:
            with np.load(path) as stored:
                self.weight, self.bias, self.quantiles = (
                    stored[k] for k in ("weight", "bias", "quantiles")
                )
        except (KeyError, ValueError):
            raise TrainingError(f"{path} must hold the arrays weight, bias and quantiles") from None

    def score(self, features: Floats) -> float:
        return float(features @ self.weight + self.bias)

    def percentile(self, score: float) -> float:
        return float(np.interp(score, self.quantiles, np.linspace(0, 100, len(self.quantiles))))


def fit_rating_model(run: Run, judge: Judge) -> Path:
    """Fits a ridge regression for each rated set, and stores their mean. Returns the file."""
    path, faces = run.data / "judge.npz", run.faces
    if path.exists():
        return path

    def features(index: torch.Tensor) -> tuple[torch.Tensor, Floats]:
        index = index[:: -(-len(index) // MAX_FACES)]
        rows = []
        for i in tqdm(index.tolist(), "judge", unit="face"):
            face = judge.template.align(faces.landmarks[i].cpu().numpy())
            rows.append(judge.features(judge.crop(faces.image(i), face)))
        return index, np.array(rows, float)

    train_indices, fits = faces.of_split("train"), []
    for source in faces.source[train_indices].unique():
        index, x = features(train_indices[faces.source[train_indices] == source])
        y, centred = faces.score[index].cpu().numpy(), x - x.mean(0)
        weight = np.linalg.solve(centred.T @ centred + RIDGE * np.eye(x.shape[1]), centred.T @ y)
        fits.append(np.append(weight, y.mean() - x.mean(0) @ weight))
    *weights, bias = np.mean(fits, axis=0)
    test_indices = faces.of_split("test")
    scores = features(test_indices if len(test_indices) > 1 else train_indices)[1] @ weights + bias
    quantiles = np.percentile(scores, np.arange(101))
    write_atomically(path, npz_bytes({"weight": weights, "bias": bias, "quantiles": quantiles}))
    return path
