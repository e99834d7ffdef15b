"""The faces that a model is evaluated on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fagans_fast.base.arrays import Pixels
from python_training.data.prepare import read_photo
from python_training.data.sources import photos_in
from python_training.data.table import groups_in
from python_training.run import Run


class Portrait(NamedTuple):
    name: str
    image: Pixels
    gender: str
    ethnicity: str


def _evenly_spaced(count: int, limit: int) -> list[int]:
    return sorted({index * count // limit for index in range(limit)}) if count else []


def held_out(run: Run, limit: int) -> Iterator[Portrait]:
    index, table = run.faces.of_split("test").tolist(), run.faces.table
    for i in (index[position] for position in _evenly_spaced(len(index), limit)):
        name, gender, ethnicity = (str(table[key][i]) for key in ("name", "gender", "ethnicity"))
        yield Portrait(name, run.faces.image(i), gender, ethnicity)


def in_folder(folder: Path, limit: int) -> Iterator[Portrait]:
    """A `people.csv` in the folder or beside it gives each photo's id, gender and ethnicity."""
    tables = [
        path for path in (folder / "people.csv", folder.parent / "people.csv") if path.exists()
    ]
    photos = photos_in(folder)
    people = groups_in(folder, tables[0]) if tables and photos else {}
    for path in (photos[position] for position in _evenly_spaced(len(photos), limit)):
        gender, ethnicity = people.get(path.relative_to(folder).as_posix(), ["", ""])
        yield Portrait(path.name, read_photo(path), gender, ethnicity)
