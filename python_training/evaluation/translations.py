"""Do classifiers that took no part in its training see what a translator did to test faces?"""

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

WITNESSES = ("network", "dinov2")
ANOTHER_PERSON = 0.6


class _Witnesses:
    """The built-in attribute network, and a logistic regression on DINOv2."""

    def __init__(self, run: Run) -> None:
        self.reader, self.dino = AttributeReader(threads=1), features.dino(run)
        frame = self.dino.window.template(mean_face(), self.dino.size)
        self.template, self.device = Template(frame["crop"], frame["head"]), run.device
        known, labels = features.described(run, self.dino, "train", features.LEARNERS)
        self.probes = {
            name: make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=300)).fit(
                known, labels[:, NAMES.index(name)]
            )
            for name, _ in TARGETS.values()
        }

    def see(self, image: Pixels, face: Face, to: str) -> list[float]:
        """Each one's probability that the face has had the edit. A face that is lost has not."""
        name, adds = TARGETS[to]
        found = max(self.reader(image), key=lambda one: one.size, default=None)
        read = found.probabilities[NAMES.index(name)] if found else not adds
        place = self.template.align(face.landmarks)
        crop = Photo(image).crop(place.scale, place.shift, self.dino.size)
        described = self.dino.describe(torch.tensor(crop[None], device=self.device))
        probed = self.probes[name].predict_proba(described)[0, 1]
        return [float(chance if adds else 1 - chance) for chance in (read, probed)]


def _trials(run: Run, model: Path, limit: int) -> Iterator[dict[str, Any]]:
    faces, judge, witnesses = run.celeba, Judge(), _Witnesses(run)
    tested = faces.of_split("test")
    for to, (name, adds) in TARGETS.items():
        translator = Translator(to, model, threads=1)
        lacking = tested[faces.labels[tested, NAMES.index(name)].cpu() != adds]
        for index in tqdm(lacking[:: -(-len(lacking) // limit) or 1].tolist(), to, mininterval=2):
            before = read_photo(faces.path(index))
            if not (planned := translator.plan(before)):
                continue
            face = max(planned, key=lambda one: one.size)
            after, place = translator.render(before, [face]), judge.template.align(face.landmarks)
            crops = [judge.crop(image, place) for image in (before, after)]
            skin = region_masks(place.points)[SKIN]
            seen = (witnesses.see(image, face, to) for image in (before, after))
            yield {
                "edit": to,
                "file": faces.path(index).name,
                "male": bool(faces.labels[index, NAMES.index("Male")]),
                "edited": face.edit is not None,
                "descriptors": np.stack([judge.identity(crop) for crop in crops]),
                "tone": np.linalg.norm(np.subtract(*(skin_colour(crop, skin) for crop in crops))),
            } | {
                f"{witness} {when}": answer
                for when, answers in zip(("before", "after"), seen, strict=True)
                for witness, answer in zip(WITNESSES, answers, strict=True)
            }


def _with_identity(trials: pd.DataFrame) -> pd.DataFrame:
    """Of one edit. A face is recognised if, of all the originals, its own is the nearest."""
    before, after = np.stack(list(trials["descriptors"]), 1)
    distances = cdist(after, before)
    return trials.drop(columns="descriptors").assign(
        identity=distances.diagonal(), recognised=distances.diagonal() == distances.min(1)
    )


def _summary(trials: pd.DataFrame) -> dict[str, float]:
    """A face counts for a witness only if that did not see the attribute in it beforehand."""
    edited, rates = trials[trials["edited"]], {}
    for witness in WITNESSES:
        before, after = edited[f"{witness} before"], edited[f"{witness} after"]
        rates[f"{witness} sees"] = (after > 0.5)[before <= 0.5].mean()
        rates[f"{witness} rose"] = (after > before)[before <= 0.5].mean()
    return {
        "faces": len(edited),
        "skipped": len(trials) - len(edited),
        **rates,
        "identity": edited["identity"].mean(),
        "same person": (edited["identity"] < ANOTHER_PERSON).mean(),
        "recognised": edited["recognised"].mean(),
        "tone": edited["tone"].mean(),
    }


def evaluate_translator(run: Run, model: Path, limit: int) -> None:
    """Through the product, on up to `limit` test faces for each edit that lack its attribute."""
    edits = pd.DataFrame(_trials(run, model, limit)).groupby("edit", sort=False)
    trials = pd.concat([_with_identity(own) for _, own in edits])
    path = run.folder / "translations.csv"
    write_csv(path, trials.columns, trials.itertuples(index=False))
    rows = {}
    for edit, own in trials.groupby("edit", sort=False):
        rows[edit] = _summary(own)
        if own["male"].nunique() > 1:
            rows[f"{edit}, women"] = _summary(own[~own["male"]])
            rows[f"{edit}, men"] = _summary(own[own["male"]])
    run.say(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())
    run.say(f"evaluate: {path} has each face")
