"""Lists the photos of the public data sets, with their labels and splits."""

import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from fagans_fast.attributes import NAMES
from fagans_fast.io.format_detection import SUFFIXES
from python_training.errors import TrainingError

SPLITS = ("train", "validation", "test")
# The faces whose results the paper's authors published.
PAPER_FACES = frozenset(
    f"AF{number}.jpg"
    for number in (84, 155, 175, 201, 249, 251, 283, 343, 394, 423, 450, 505, 577, 666, 844, 1003)
)
SCUT_FOLDS = 5
SCUT_GROUPS = {"A": "asian", "C": "caucasian", "F": "female", "M": "male"}


@dataclass(frozen=True)
class Entry:
    """One photo. Its `repr` is hashed into a run's digest, so these names cannot change."""

    path: Path
    source: str
    """Scores can be compared within one source only."""
    split: str
    score: float = 0.0
    gender: str = ""
    ethnicity: str = ""
    fold: int = 0
    """The cross-validation fold that tests on it, from 1. Photos of fold 0 are in none."""
    person: str = ""
    labels: tuple[bool, ...] = field(default=(), repr=False)
    """CelebA's attributes."""


def stable_hash(name: str, modulus: int) -> int:
    """A number below `modulus` that depends on the name alone, so that splits are stable."""
    return zlib.crc32(name.encode()) % modulus


def _read_pairs(path: Path) -> list[tuple[str, str]]:
    """Each line's name, which may hold spaces, and its last word."""
    if not path.is_file():
        raise TrainingError(f"{path} is missing: give the data set's top folder")
    lines = (line.strip().rpartition(" ") for line in path.read_text("utf-8-sig").splitlines())
    return [(name, value) for name, _, value in lines if name]


def scut(folder: Path) -> list[Entry]:
    """SCUT-FBP5500. Its first fold is the test set."""
    entries = []
    for fold in range(1, SCUT_FOLDS + 1):
        lists = folder / "train_test_files/5_folders_cross_validations_files"
        for name, score in _read_pairs(lists / f"cross_validation_{fold}/test_{fold}.txt"):
            split = "train" if stable_hash(name, 25) else "validation"
            if fold == 1 or name in PAPER_FACES:
                split = "test"
            ethnicity, gender = (SCUT_GROUPS[letter] for letter in name[:2].upper())
            path = folder / "Images" / name
            entries.append(
                Entry(path, "SCUT-FBP5500", split, float(score), gender, ethnicity, fold)
            )
    return entries


def mebeauty(folder: Path) -> list[Entry]:
    """MEBeauty. A photo that it lists in two splits counts for the later one."""
    entries = {}
    for split, prefix in zip(SPLITS, ("train", "val", "test"), strict=True):
        for crop, score in _read_pairs(folder / f"scores/{prefix}_2022.txt"):
            gender, ethnicity, name = PurePosixPath(crop.strip('"')).parts[-3:]
            path = folder / "original_images" / gender / ethnicity / name
            entries[name, gender] = Entry(path, "MEBeauty", split, float(score), gender, ethnicity)
    return list(entries.values())


def photos_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise TrainingError(f"{folder} is not a folder")
    return sorted(p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES and p.name[0] != ".")


def people(folder: Path) -> list[Entry]:
    """Photos by person: a folder for each, or CelebA's photos with `identity_CelebA.txt`."""
    photos = photos_in(folder)
    if (table := folder / "identity_CelebA.txt").exists():
        known = dict(_read_pairs(table))
        names = {path: known.get(path.name.rpartition("_")[2]) for path in photos}
    else:
        names = {p: p.relative_to(folder).parts[0] for p in photos if p.parent != folder}
    if len(set(names.values()) - {None}) < 2:
        raise TrainingError(f"{folder} must hold a folder for each person, or identity_CelebA.txt")
    return [
        Entry(path, "people", "train" if stable_hash(person, 20) else "test", person=person)
        for path, person in names.items()
        if person
    ]


def _attribute_lines(folder: Path) -> list[str]:
    table = folder / "list_attr_celeba.txt"
    if table.exists():
        return table.read_text("utf-8-sig").splitlines()
    try:
        return zipfile.Path(table.with_suffix(".zip"), table.name).read_text().splitlines()
    except (OSError, KeyError, zipfile.BadZipFile):
        raise TrainingError(f"{table} is missing: give the data set's top folder") from None


def celeba(folder: Path) -> list[Entry]:
    """CelebA's photos, all or some, under their own names or as `<person>_<name>`."""
    photos = {path.name.rpartition("_")[2]: path for path in photos_in(folder)}
    splits = dict(_read_pairs(folder / "list_eval_partition.txt"))
    rows = (line.split() for line in _attribute_lines(folder)[1:] if line.strip())
    if tuple(next(rows, ())) != NAMES:
        raise TrainingError(f"line 2 of list_attr_celeba.txt in {folder} must name 40 attributes")
    entries = []
    for name, *values in rows:
        if name in photos:
            if len(values) != len(NAMES) or splits.get(name) not in ("0", "1", "2"):
                raise TrainingError(f"{name} lacks 40 attributes or a partition in {folder}")
            labels = tuple(value == "1" for value in values)
            entries.append(Entry(photos[name], "CelebA", SPLITS[int(splits[name])], labels=labels))
    if not entries:
        raise TrainingError(f"{folder} holds none of the photos that list_attr_celeba.txt names")
    return entries
