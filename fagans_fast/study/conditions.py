"""A study's conditions. Each supplies a version of every photo, from a folder or by retouching."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Protocol

from fagans_fast.batch.jobs import find_jobs
from fagans_fast.batch.storage import LocalPath
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import FagansError
from fagans_fast.image.photo import Photo
from fagans_fast.io.format_detection import SUFFIXES, SUPPORTED
from fagans_fast.io.image_file import ImageFile
from fagans_fast.options import MAX_MEGAPIXELS


class Condition(Protocol):
    name: str

    def version(self, name: str, original: ImageFile) -> Photo:
        """This condition's version of the named photo. Raises `FagansError` if it has none."""


def list_photos(
    folder: Path, exclude: list[Path], on_skip: Callable[[str], None]
) -> dict[str, Path]:
    """The photos by relative path, skipping any folders in `exclude` that lie inside `folder`."""
    if not folder.is_dir():
        raise FagansError(f"{folder} is not a folder")
    root = folder.resolve()
    inner = [path for other in exclude if root in (path := other.resolve()).parents]
    photos = {}
    for job in find_jobs([LocalPath(folder)], LocalPath(folder)):
        path = Path(str(job.source))
        if job.problem and path.is_dir():
            raise FagansError(f"{path}: {job.problem}")
        name = path.relative_to(folder)
        if any(map((root / name).is_relative_to, inner)):
            continue
        if path.suffix.lower() in SUFFIXES:
            photos[name.as_posix()] = path
        else:
            on_skip(f"{path}: only {SUPPORTED}")
    if not photos:
        raise FagansError(f"there are no photos in {folder}")
    return photos


def _stem(name: str) -> str:
    """The name without suffix, case or Unicode form, all of which other programs may change."""
    return unicodedata.normalize("NFC", str(PurePosixPath(name).with_suffix(""))).casefold()


class Folder:
    def __init__(self, name: str, photos: dict[str, Path], originals: dict[str, Path]) -> None:
        self.name, self._photos = name, photos
        self._original_counts = Counter(map(_stem, originals))
        self._names_by_stem = defaultdict[str, list[str]](list)
        for path_name in photos:
            self._names_by_stem[_stem(path_name)].append(path_name)
        self.unmatched = [
            path
            for path_name, path in photos.items()
            if _stem(path_name) not in self._original_counts
        ]

    def version(self, name: str, original: ImageFile) -> Photo:
        found = [name] if name in self._photos else self._names_by_stem.get(_stem(name), [])
        if not found or (found != [name] and self._original_counts[_stem(name)] > 1):
            raise FagansError("the folder has no photo of this name")
        if len(found) > 1:
            raise FagansError(f"the folder has {' and '.join(found)}, and either might be meant")
        return ImageFile.open(self._photos[found[0]], MAX_MEGAPIXELS).photo


class Method:
    def __init__(self, name: str, enhancer: Enhancer) -> None:
        self.name, self._enhancer = name, enhancer

    def version(self, name: str, original: ImageFile) -> Photo:
        file = ImageFile(original.data, MAX_MEGAPIXELS)
        self._enhancer(file)
        if not file.changed:
            raise FagansError("it has no face that can be retouched")
        return file.photo
