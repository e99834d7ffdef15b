"""Picks the rated face in each photo and reads its attributes, through the cache."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from fagans_fast import __version__
from fagans_fast.analysis.cache import Cache
from fagans_fast.attributes import NAMES, AttributeReader, read_folder
from fagans_fast.base.arrays import Floats

# A face this many times as tall as any other in the photo is taken for the rated one.
MIN_SIZE_RATIO = 1.5


@dataclass(frozen=True)
class RatedFaces:
    present: pd.DataFrame
    """By photo, a column of bool for each attribute."""
    left_out: dict[str, str]
    with_bystanders: int


def cache_key(reader: AttributeReader) -> str:
    """Includes the release, since face detection and alignment affect the attributes."""
    return f"{reader.digest} {__version__}"


def _all_faces(
    files: Mapping[str, str], reader: AttributeReader, cache: Cache, progress: bool
) -> dict[str, Floats | str]:
    """For each photo, its faces in the cache's format, or why it cannot be read."""
    contents, problems = cache.contents(files.values())
    known = cache.get(contents.values())
    found: dict[str, Floats | str] = {}
    missing = {}
    for photo, file in files.items():
        if file in problems:
            found[photo] = problems[file]
        elif contents[file] in known:
            found[photo] = known[contents[file]]
        else:
            missing[photo] = contents[file]
    if not missing:
        return found
    readings = read_folder([files[photo] for photo in missing], reader)
    bar = tqdm(readings, total=len(missing), unit="photo", leave=False, disable=not progress)
    for (photo, content), reading in zip(missing.items(), bar, strict=True):
        if reading.error:
            found[photo] = reading.error
            continue
        rows = [[face.size, *face.probabilities] for face in reading.faces]
        found[photo] = faces = np.array(rows, np.float32).reshape(-1, 1 + len(NAMES))
        cache.put(content, faces)
    cache.save()
    return found


def rated_faces(
    files: Mapping[str, str], reader: AttributeReader, cache: Cache, progress: bool
) -> RatedFaces:
    chosen, left_out, with_bystanders = {}, {}, 0
    for photo, faces in _all_faces(files, reader, cache, progress).items():
        if isinstance(faces, str):
            left_out[photo] = faces
        elif len(faces) == 0:
            left_out[photo] = "no face"
        elif len(faces) == 1:
            chosen[photo] = faces[0, 1:]
        else:
            *_, second, largest = faces[faces[:, 0].argsort()]
            if largest[0] >= MIN_SIZE_RATIO * second[0]:
                chosen[photo] = largest[1:]
                with_bystanders += 1
            else:
                left_out[photo] = "several faces of like size: crop it to the one that was rated"
    present = np.reshape([*chosen.values()], (-1, len(NAMES))) >= reader.thresholds
    table = pd.DataFrame(present, index=list(chosen), columns=list(NAMES))
    return RatedFaces(table.sort_index(), left_out, with_bystanders)
