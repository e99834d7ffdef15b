"""Finds, aligns and crops the faces, with the product's own code."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from fagans_fast import _core
from fagans_fast.analysis.ratings import GENDERS
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.base.parallel import usable_cores
from fagans_fast.errors import ImageError
from fagans_fast.faces.alignment import Alignment, Template
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.image.srgb import to_srgb8
from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.image_file import ImageFile
from fagans_fast.options import MAX_MEGAPIXELS
from fagans_fast.retouch.appearance import crop_placement, region_masks
from python_training.data import frame, store
from python_training.data.skin_labels import skin_label
from python_training.data.sources import Entry
from python_training.errors import TrainingError

INDEX = "index.json"
TEMPLATE_FACES = 1000
# The healer learns from faces at least this many times the crop's size.
LARGE_SCALE = 1.7
POINT_STEP = 1 / 32
JPEG = (
    ".jpg",
    *(cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_OPTIMIZE, 1),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
Rows = dict[str, dict[str, Any]]


def read_photo(path: Path) -> Pixels:
    """The upright photo as 8-bit sRGB. Alpha is ignored."""
    photo = ImageFile.open(path, MAX_MEGAPIXELS).photo
    return to_srgb8(photo.whole(), photo.space)


def _rated_rows(entry: Entry, photo: Photo, face: Alignment) -> Rows:
    crop = photo.crop(*crop_placement(face, fine=False))
    exposure = _core.normal_exposure(crop, region_masks(face.points))
    columns = ("source", "split", "score", "gender", "ethnicity", "fold")
    rated = {column: getattr(entry, column) for column in columns} | {
        "name": entry.path.name,
        "crop": store.encode(crop, *JPEG),
        "skin": store.encode(
            skin_label(_core.appearance_input(crop, exposure), face.points), ".png"
        ),
        "points": np.rint(face.points / POINT_STEP).astype(np.int16),
    }
    if entry.split == "test" or abs(face.scale) < LARGE_SCALE:
        return {"rated": rated}
    large = store.encode(photo.crop(*crop_placement(face, fine=True)), *JPEG)
    return {"rated": rated, "large": {"crop": large, "skin": rated["skin"], "split": entry.split}}


def _person_rows(entry: Entry, photo: Photo, face: Alignment) -> Rows:
    step, corner = frame.Window(*frame.IDENTITY_WINDOW).placement(frame.IDENTITY_SIZE)
    crop = photo.crop(face.scale * step, face.scale * corner + face.shift, frame.IDENTITY_SIZE)
    encoded = store.encode(crop, ".webp", cv2.IMWRITE_WEBP_QUALITY, 80)
    return {"people": {"crop": encoded, "person": entry.person, "split": entry.split}}


class FaceCropper:
    def __init__(self, folder: Path, pool: ThreadPoolExecutor) -> None:
        self.folder, self.pool, self.finder = folder, pool, FaceFinder()

    def find(self, entry: Entry) -> tuple[Photo, Floats] | str:
        """The photo and the landmarks of its largest face, or an error message."""
        try:
            photo = Photo(read_photo(entry.path))
        except ImageError as error:
            cause = str(error).removeprefix(f"{entry.path}: ")
            return f"{entry.path}: cannot be read ({cause})"
        if not (faces := self.finder(photo, best=False)):
            return f"{entry.path}: no face"
        return photo, max(faces, key=lambda face: face.size).landmarks

    def mean_face(self, entries: Sequence[Entry]) -> Template:
        start = self.finder.template

        def frontal_points(entry: Entry) -> Floats | None:
            if isinstance(found := self.find(entry), str):
                return None
            face = start.align(found[1])
            frontal: Floats = (face.points - face.points.mean(0)) @ face.to_front
            return frontal

        training = [entry for entry in entries if entry.split == "train"]
        subset = training[:: max(len(training) // TEMPLATE_FACES, 1)]
        if not (
            heads := [found for found in self.pool.map(frontal_points, subset) if found is not None]
        ):
            raise TrainingError("no face was found in the training photos")
        arrays = frame.template_arrays(np.mean(heads, axis=0))
        write_atomically(self.folder / "template.npz", store.npz_bytes(arrays))
        return Template(**arrays)

    def crop_all(
        self,
        name: str,
        entries: Sequence[Entry],
        template: Template,
        rows_of: Callable[[Entry, Photo, Alignment], Rows],
    ) -> list[str]:
        """Writes the shards, skipping those of an interrupted run. Returns what was left out."""

        def crop(entry: Entry) -> Rows | str:
            found = self.find(entry)
            if isinstance(found, str):
                return found
            return rows_of(entry, found[0], template.align(found[1]))

        problems = []
        for start in tqdm(range(0, len(entries), store.SHARD), f"prepare {name}", unit="shard"):
            number = f"{start // store.SHARD:05}"
            done_marker = self.folder / f"{name}-{number}.json"
            if not done_marker.exists():
                results = list(self.pool.map(crop, entries[start : start + store.SHARD]))
                faces = [result for result in results if isinstance(result, dict)]
                for table in {table for face in faces for table in face}:
                    rows = [face[table] for face in faces if table in face]
                    store.write_shard(self.folder / f"{table}-{number}.npz", rows)
                left_out = [result for result in results if isinstance(result, str)]
                write_atomically(done_marker, json.dumps(left_out).encode())
            problems += json.loads(done_marker.read_bytes())
        return problems


def _digests(entries: Sequence[Entry]) -> Iterator[str]:
    """The entries' digest, and then each that an older run may have stored for the same photos.

    Older runs hashed the table's own words for the genders, such as `f` and `m`.
    """
    times = [e.path.stat().st_mtime_ns if e.path.exists() else None for e in entries]
    used = {e.gender for e in entries if e.source == "own"} & set(GENDERS.values())
    spellings = [[gender, *(w for w in GENDERS if GENDERS[w] == gender)] for gender in used]
    for chosen in product(*spellings):
        words = {("own", gender): word for gender, word in zip(used, chosen, strict=True)}
        spelt = [
            replace(e, gender=word) if (word := words.get((e.source, e.gender))) else e
            for e in entries
        ]
        yield hashlib.sha256(ascii([*zip(spelt, times, strict=True)]).encode()).hexdigest()


def reset_if_stale(folder: Path, entries: Sequence[Entry]) -> str:
    """Empties a folder that was prepared from other photos. Returns the digest of these."""
    stamp, digests = folder / "inputs.sha256", _digests(entries)
    digest = next(digests)
    if stamp.exists() and (stored := stamp.read_text()) != digest:
        if stored in digests:
            return stored
        shutil.rmtree(folder)
    elif not stamp.exists() and folder.exists() and any(folder.iterdir()):
        raise TrainingError(f"{folder} holds other files: choose another folder for the run")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(stamp, digest.encode())
    return digest


def prepare(folder: Path, rated: Sequence[Entry], people: Sequence[Entry]) -> list[str]:
    """Writes the shards into `folder`, which it may empty. Returns the photos left out, and why."""
    digest = reset_if_stale(folder, [*rated, *people])
    with ThreadPoolExecutor(usable_cores()) as pool:
        cropper = FaceCropper(folder, pool)
        template = cropper.mean_face(rated)
        problems = cropper.crop_all("rated", rated, template, _rated_rows)
        problems += cropper.crop_all("people", people, template, _person_rows)
    index = {"digest": digest, "sources": sorted({entry.source for entry in rated})}
    write_atomically(folder / INDEX, json.dumps(index).encode())
    return problems
