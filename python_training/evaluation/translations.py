"""Evaluates a translator on test faces, with classifiers that took no part in its training."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from fagans_fast.attributes import NAMES, AttributeReader
from fagans_fast.base.arrays import Pixels
from fagans_fast.faces.alignment import Template
from fagans_fast.image.photo import Photo
from fagans_fast.io.tables import write_csv
from fagans_fast.retouch.appearance import region_masks
from fagans_fast.retouch.edit import Face
from fagans_fast.translation import TARGETS, Translator
from fagans_fast.translation.regions import SKIN
from python_training.data.celeba import mean_face
from python_training.data.prepare import read_photo
from python_training.evaluation import features
from python_training.evaluation.judge import Judge
from python_training.evaluation.measures import skin_colour
from python_training.run import Run

CLASSIFIERS = ("network", "dinov2")
SAME_PERSON_DISTANCE = 0.6


class _Classifiers:
    """The built-in attribute network, and a logistic regression on DINOv2."""

    def __init__(self, run: Run) -> None:
        self.reader, self.dino = AttributeReader(threads=1), features.dino(run)
        frame = self.dino.window.template(mean_face(), self.dino.size)
        self.template, self.device = Template(frame["crop"], frame["head"]), run.device
        train_features, labels = features.cached_features(
            run, self.dino, "train", features.TRAIN_FACES
        )
        self.probes = {
            name: make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=300)).fit(
                train_features, labels[:, NAMES.index(name)]
            )
            for name, _ in TARGETS.values()
        }

    def probabilities(self, image: Pixels, face: Face, to: str) -> list[float]:
        """Each classifier's probability of the target. The network gives 0 for an unfound face."""
        name, adds = TARGETS[to]
        found = max(self.reader(image), key=lambda one: one.size, default=None)
        by_network = found.probabilities[NAMES.index(name)] if found else not adds
        alignment = self.template.align(face.landmarks)
        crop = Photo(image).crop(alignment.scale, alignment.shift, self.dino.size)
        embedding = self.dino.describe(torch.tensor(crop[None], device=self.device))
        by_probe = self.probes[name].predict_proba(embedding)[0, 1]
        return [
            float(probability if adds else 1 - probability)
            for probability in (by_network, by_probe)
        ]


def _measure_faces(run: Run, model: Path, limit: int) -> Iterator[dict[str, Any]]:
    faces, judge, classifiers = run.celeba, Judge(), _Classifiers(run)
    test_indices = faces.of_split("test")
    for to, (name, adds) in TARGETS.items():
        translator = Translator(to, model, threads=1)
        lacking = test_indices[faces.labels[test_indices, NAMES.index(name)].cpu() != adds]
        for index in tqdm(lacking[:: -(-len(lacking) // limit) or 1].tolist(), to, mininterval=2):
            before = read_photo(faces.path(index))
            if not (planned := translator.plan(before)):
                continue
            face = max(planned, key=lambda one: one.size)
            after, alignment = (
                translator.render(before, [face]),
                judge.template.align(face.landmarks),
            )
            crops = [judge.crop(image, alignment) for image in (before, after)]
            skin = region_masks(alignment.points)[SKIN]
            predictions = (classifiers.probabilities(image, face, to) for image in (before, after))
            yield {
                "edit": to,
                "file": faces.path(index).name,
                "male": bool(faces.labels[index, NAMES.index("Male")]),
                "edited": face.edit is not None,
                "descriptors": np.stack([judge.identity(crop) for crop in crops]),
                "tone": np.linalg.norm(np.subtract(*(skin_colour(crop, skin) for crop in crops))),
            } | {
                f"{classifier} {when}": value
                for when, values in zip(("before", "after"), predictions, strict=True)
                for classifier, value in zip(CLASSIFIERS, values, strict=True)
            }


def _with_identity(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds identity columns to one edit's rows. Recognised means nearest to its own original."""
    before, after = np.stack(list(rows["descriptors"]), 1)
    distances = cdist(after, before)
    return rows.drop(columns="descriptors").assign(
        identity=distances.diagonal(), recognised=distances.diagonal() == distances.min(1)
    )


def _summary(rows: pd.DataFrame) -> dict[str, float]:
    """A classifier's rates count only the faces that it classed as negative before the edit."""
    edited, rates = rows[rows["edited"]], {}
    for classifier in CLASSIFIERS:
        before, after = edited[f"{classifier} before"], edited[f"{classifier} after"]
        rates[f"{classifier} sees"] = (after > 0.5)[before <= 0.5].mean()
        rates[f"{classifier} rose"] = (after > before)[before <= 0.5].mean()
    return {
        "faces": len(edited),
        "skipped": len(rows) - len(edited),
        **rates,
        "identity": edited["identity"].mean(),
        "same person": (edited["identity"] < SAME_PERSON_DISTANCE).mean(),
        "recognised": edited["recognised"].mean(),
        "tone": edited["tone"].mean(),
    }


def evaluate_translator(run: Run, model: Path, limit: int) -> None:
    """Runs the product on up to `limit` test faces for each edit, all without its attribute."""
    edits = pd.DataFrame(_measure_faces(run, model, limit)).groupby("edit", sort=False)
    rows = pd.concat([_with_identity(edit_rows) for _, edit_rows in edits])
    path = run.folder / "translations.csv"
    write_csv(path, rows.columns, rows.itertuples(index=False))
    summaries = {}
    for edit, edit_rows in rows.groupby("edit", sort=False):
        summaries[edit] = _summary(edit_rows)
        if edit_rows["male"].nunique() > 1:
            summaries[f"{edit}, women"] = _summary(edit_rows[~edit_rows["male"]])
            summaries[f"{edit}, men"] = _summary(edit_rows[edit_rows["male"]])
    run.log(pd.DataFrame.from_dict(summaries, orient="index").round(3).to_string())
    run.log(f"evaluate: {path} has each face")
