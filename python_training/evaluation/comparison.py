"""Runs every method on a set of faces, through the product, and measures the results."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from fagans_fast import Enhancer
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.io.atomic import write_atomically
from fagans_fast.retouch.appearance import region_masks
from fagans_fast.retouch.edit import Edit, Face, describe
from python_training.data.store import encode
from python_training.errors import TrainingError
from python_training.evaluation import measures, portraits
from python_training.evaluation.colour_transfer import ColourTransfer
from python_training.evaluation.judge import Judge, RatingModel, fit_rating_model
from python_training.evaluation.report import LIFT, report
from python_training.run import Run

SHEET_FACES = 6
# Takes a photo. Returns the result, and the planned face if the method changes shape.
Method = Callable[[Pixels], tuple[Pixels, Face | None]]


def _largest(faces: Sequence[Face]) -> Face:
    return max(faces, key=lambda face: face.size)


def _methods(run: Run, model: Path | str) -> dict[str, Method]:
    enhancers = {name: Enhancer(name, model) for name in Enhancer(model=model).model.methods}
    transfer = ColourTransfer(run)

    def retouch(
        name: str, image: Pixels, *, recolour: bool = False, **sliders: Any
    ) -> tuple[Pixels, Face | None]:
        face = _largest(enhancers[name].plan(image))
        source = transfer(image, face.landmarks) if recolour else image
        result = enhancers[name].render(source, [face], **sliders)
        return result, face if sliders.get("geometry", 1) else None

    methods: dict[str, Method] = {name: partial(retouch, name) for name in enhancers}
    methods["appearance alone"] = partial(retouch, "two-step", geometry=0)
    methods["colour transfer"] = partial(
        retouch, "two-step", recolour=True, geometry=0, appearance=0
    )
    for name, label in (("two-step", "geometry"), ("knn", "knn geometry")):
        if name in enhancers:
            methods[f"{label} alone"] = partial(retouch, name, appearance=0)
            methods[f"{label} + colour"] = partial(retouch, name, recolour=True, appearance=0)
    return methods


class Comparison:
    def __init__(self, judge: Judge, rating_model: RatingModel, methods: dict[str, Method]) -> None:
        self.judge, self.rating_model, self.methods = judge, rating_model, methods
        self.finder = FaceFinder()

    def _measure(self, image: Pixels, face: Face, warp: Edit | None = None) -> dict[str, Any]:
        aligned = self.judge.template.align(face.landmarks)
        crop = self.judge.crop(image, aligned)
        return {
            "crop": crop,
            "score": self.rating_model.score(self.judge.features(crop)),
            "identity": self.judge.identity(crop),
            "colour": measures.skin_colour(crop, region_masks(aligned.points)[1]),
            "pores": measures.pore_contrast(image, face, warp),
        }

    def _changes(self, old: dict[str, Any], new: dict[str, Any]) -> dict[str, float]:
        a, b = old["identity"], new["identity"]
        return {
            LIFT: self.rating_model.percentile(new["score"])
            - self.rating_model.percentile(old["score"]),
            "raw": new["score"] - old["score"],
            "identity": float(np.linalg.norm(b - a)),
            "cosine %": 100 * float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)),
            "tone": float(np.linalg.norm(new["colour"] - old["colour"])),
            "texture %": 100 * new["pores"] / max(old["pores"], 1e-9),
            "lightness": float(old["colour"][0]),
        }

    def __call__(
        self, name: str, people: Iterable[portraits.Portrait]
    ) -> tuple[pd.DataFrame, list[Floats]]:
        """A row for each face and method, and a strip of crops for each face."""
        rows, strips = [], []
        for portrait in tqdm(people, name, unit="face"):
            if not (faces := self.finder(Photo(portrait.image))):
                tqdm.write(f"{portrait.name}: no face")
                continue
            face = _largest([*map(describe, faces)])
            old = self._measure(portrait.image, face)
            crops = [old["crop"]]
            for method, retouch in self.methods.items():
                start = time.perf_counter()
                result, reshaped = retouch(portrait.image)
                row = {"method": method, "ms": 1000 * (time.perf_counter() - start)}
                new = self._measure(result, face, reshaped.edit if reshaped else None)
                row |= {
                    "photo": portrait.name,
                    "gender": portrait.gender,
                    "ethnicity": portrait.ethnicity,
                }
                rows.append(
                    row
                    | self._changes(old, new)
                    | (measures.size_changes(reshaped) if reshaped else {})
                )
                crops.append(new["crop"])
            strips.append(np.concatenate(crops, axis=2).astype(np.float16))
        if not rows:
            raise TrainingError(f"{name} holds no face to evaluate on")
        return pd.DataFrame(rows), strips


def evaluate(
    run: Run, model: Path | str, folders: Sequence[Path], judge_path: Path | None, limit: int
) -> None:
    """Prints the tables, and writes them into the run's folder with the rows and contact sheets."""
    methods, judge = _methods(run, model), Judge()
    comparison = Comparison(judge, RatingModel(judge_path or fit_rating_model(run, judge)), methods)
    sets = {
        f"{i + 1}-{folder.name}": portraits.in_folder(folder, limit)
        for i, folder in enumerate(folders)
    }
    for name, people in (sets or {"test-faces": portraits.held_out(run, limit)}).items():
        rows, strips = comparison(name, people)
        text, folder = report(name, rows), run.folder / "evaluation" / name
        folder.mkdir(parents=True, exist_ok=True)
        text += f"\nThe sheets in {folder} show the original, then: {', '.join(methods)}.\n"
        write_atomically(folder / "report.txt", text.encode(errors="backslashreplace"))
        write_atomically(folder / "faces.json", rows.to_json(orient="records", indent=1).encode())
        for start in range(0, len(strips), SHEET_FACES):
            sheet = np.concatenate(strips[start : start + SHEET_FACES], axis=1, dtype=np.float32)
            write_atomically(
                folder / f"sheet-{start // SHEET_FACES + 1:03}.png", encode(sheet, ".png")
            )
        run.log(text)
