"""Photos whose attributes are known, since they are written in their pixels."""

import numpy as np
import pandas as pd
from PIL import Image

from fagans_fast.attributes import NAMES, AttributeReader, FaceAttributes


class PlantedReader(AttributeReader):
    """Each row of a picture is a face: its size, and then each probability out of 255."""

    def __init__(self, model=None, threads=None, digest="planted"):
        self.threads, self.digest, self.calls = 1, digest, 0
        self.thresholds = np.full(40, 0.5)
        self.balanced_accuracy = np.where(np.array(NAMES) == "Oval_Face", 0.6, 0.9)

    def __call__(self, image, **options):
        self.calls += 1
        rows = [row for row in image.photo.whole()[..., 0] if row[0]]
        return [
            FaceAttributes(i, (0, 0, 1, 1), float(r[0]), r[1:] / 255) for i, r in enumerate(rows)
        ]


def plant(path, *faces):
    """Each of `faces` is a size and 40 booleans."""
    rows = [[size, *np.where(present, 230, 20)] for size, present in faces] or [[0] * 41]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(rows)).save(path, "PNG")


def population(count, seed=0):
    """Simulated raters like smiles and women, and dislike glasses. Lipstick only marks women."""
    random = np.random.default_rng(seed)
    faces = pd.DataFrame(random.random((count, 40)) < 0.4, columns=NAMES)
    faces["Bald"] = np.arange(count) < 3
    faces["Wearing_Lipstick"] = random.random(count) < np.where(faces.Male, 0.15, 0.85)
    true_score = 4 + 0.8 * faces.Smiling - 0.6 * faces.Eyeglasses - 1.0 * faces.Male
    faces.index = [f"f{number:03}.png" for number in range(count)]
    return faces, pd.Series(true_score.to_numpy() + random.normal(0, 0.4, count), faces.index)


def long_ratings(true_score, raters, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.8, (len(true_score), raters))
    wide = pd.DataFrame(
        np.rint(true_score.to_numpy()[:, None] + noise).clip(1, 7), true_score.index
    )
    return wide.stack().astype(int).rename_axis(["file", "rater"]).reset_index(name="rating")
