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
from fagans_fast.io.atomic import write_atomically
from fagans_fast.retouch.appearance import region_masks
from fagans_fast.retouch.edit import Edit, Face
from python_training.data.store import encode
from python_training.errors import TrainingError
from python_training.evaluation import measures, subjects
from python_training.evaluation.colour_transfer import ColourTransfer
from python_training.evaluation.judge import Judge, Scale, fit_scale
from python_training.evaluation.report import report
from python_training.run import Run

SHEET_FACES = 6
# From a photo to the result, and the face as it was planned if its shape was changed.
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
    def __init__(self, judge: Judge, scale: Scale, methods: dict[str, Method]) -> None:
        self.judge, self.scale, self.methods = judge, scale, methods
        self.finder = Enhancer(model="classic")

    def _look(self, image: Pixels, face: Face, warp: Edit | None = None) -> dict[str, Any]:
        aligned = self.judge.template.align(face.landmarks)
        crop = self.judge.crop(image, aligned)
        return {
            "crop": crop,
            "score": self.scale.score(self.judge.features(crop)),
            "identity": self.judge.identity(crop),
            "colour": measures.skin_colour(crop, region_masks(aligned.points)[1]),
            "pores": measures.pore_contrast(image, face, warp),
        }

    def _changes(self, old: dict[str, Any], new: dict[str, Any]) -> dict[str, float]:
        a, b = old["identity"], new["identity"]
        return {
            "gain": self.scale.percentile(new["score"]) - self.scale.percentile(old["score"]),
            "raw": new["score"] - old["score"],
            "identity": float(np.linalg.norm(b - a)),
            "cosine %": 100 * float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)),
            "tone": float(np.linalg.norm(new["colour"] - old["colour"])),
            "texture %": 100 * new["pores"] / max(old["pores"], 1e-9),
            "lightness": float(old["colour"][0]),
        }

    def __call__(
        self, name: str, people: Iterable[subjects.Subject]
    ) -> tuple[pd.DataFrame, list[Floats]]:
        """A row for each face and method, and a strip of pictures for each face."""
        rows, strips = [], []
        for subject in tqdm(people, name, unit="face"):
            if not (faces := self.finder.plan(subject.image)):
                tqdm.write(f"{subject.name}: no face")
                continue
            face = _largest(faces)
            old = self._look(subject.image, face)
            crops = [old["crop"]]
            for method, retouch in self.methods.items():
                start = time.perf_counter()
                result, reshaped = retouch(subject.image)
                row = {"method": method, "ms": 1000 * (time.perf_counter() - start)}
                new = self._look(result, face, reshaped.edit if reshaped else None)
                row |= {
                    "photo": subject.name,
                    "gender": subject.gender,
                    "ethnicity": subject.ethnicity,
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
    run: Run, model: Path | str, folders: Sequence[Path], scale: Path | None, limit: int
) -> None:
    """Prints the tables, and writes them into the run's folder with the rows and contact sheets."""
    methods, judge = _methods(run, model), Judge()
    comparison = Comparison(judge, Scale(scale or fit_scale(run, judge)), methods)
    sets = {
        f"{i + 1}-{folder.name}": subjects.in_folder(folder, limit)
        for i, folder in enumerate(folders)
    }
    for name, people in (sets or {"test-faces": subjects.held_out(run, limit)}).items():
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
        run.say(text)
