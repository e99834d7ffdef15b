"""Creates a study's folder atomically: its pair images and its database."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fagans_fast.base.parallel import usable_cores
from fagans_fast.errors import FagansError, one_line, saying
from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.io.image_file import ImageFile
from fagans_fast.options import MAX_MEGAPIXELS
from fagans_fast.study import stimuli, store
from fagans_fast.study.conditions import Condition
from fagans_fast.study.store import Design, Pair


@dataclass
class StudyBuilder:
    design: Design
    originals: dict[str, Path]
    conditions: list[Condition]
    """The design's conditions, except the original."""
    long_side: int
    close_up: bool
    head_to_head: bool
    on_skip: Callable[[str], None]
    """Called with the reason for each version or pair that is skipped."""

    def create(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise FagansError(f"{folder} exists already: a study needs a new or empty folder")
        target = folder.resolve()
        with saying(f"cannot write {folder}"):
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fagans-", dir=target.parent) as scratch:
                # Private, since it holds faces and the key to which picture is which.
                (draft := Path(scratch, "study")).mkdir(0o700)
                self._fill(draft)
                if target.exists():
                    target.rmdir()
                draft.rename(target)

    def _fill(self, folder: Path) -> None:
        (folder / store.PICTURES).mkdir()
        pairs: list[Pair] = []
        pool = ThreadPoolExecutor(usable_cores())
        try:
            made = pool.map(self._make_pairs, self.originals)
            total = len(self.originals)
            for pictures in tqdm(made, total=total, unit="photo", leave=False, disable=None):
                for pair, orders in pictures.items():
                    for a_on_left, data in orders.items():
                        store.picture_path(folder, len(pairs), a_on_left).write_bytes(data)
                    pairs.append(pair)
        finally:
            pool.shutdown(cancel_futures=True)
        used = {condition for pair in pairs for condition in (pair.a, pair.b)}
        for number, condition in enumerate(self.conditions, 1):
            if number not in used:
                raise FagansError(f"no pair could be made for {condition.name}")
        per_rater = min(self.design.pairs_per_rater, len({pair.face for pair in pairs}))
        store.write_design(folder, replace(self.design, pairs_per_rater=per_rater), pairs)

    @cached_property
    def _finder(self) -> FaceFinder:
        return FaceFinder()

    def _region(self, photo: Photo) -> stimuli.Region:
        if self.close_up:
            return stimuli.largest_face_region(self._finder, photo)
        return stimuli.WHOLE_PHOTO

    def _make_pairs(self, name: str) -> dict[Pair, dict[bool, bytes]]:
        """A photo's pairs, each with its JPEG in both left-right orders."""
        try:
            original = ImageFile.open(self.originals[name], MAX_MEGAPIXELS)
            photos, regions = {0: original.photo}, [self._region(original.photo)]
            for number, condition in enumerate(self.conditions, 1):
                try:
                    photo = condition.version(name, original)
                    stimuli.check_same_shape(photo, original.photo)
                    regions.append(self._region(photo))
                    photos[number] = photo
                except FagansError as error:
                    self.on_skip(f"{name}, {condition.name}: {error}")
            shown = stimuli.at_common_size(
                list(photos.values()), stimuli.bounding_region(regions), self.long_side
            )
        except FagansError as error:
            self.on_skip(f"{name}: {error}")
            return {}
        pairs = {}
        for (b, second), (a, first) in combinations(zip(photos, shown, strict=True), 2):
            if b and not self.head_to_head:
                continue
            if np.array_equal(first, second):
                names = self.design.conditions
                self.on_skip(f"{name}: {names[a]} and {names[b]} are the same picture")
                continue
            pairs[Pair(one_line(name), a, b)] = {
                True: stimuli.side_by_side(first, second),
                False: stimuli.side_by_side(second, first),
            }
        return pairs
