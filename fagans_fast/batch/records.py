"""What an output was made from, so that a second run can skip it.

Each output has a small file of its own, so workers need no lock and stores need no appending.
"""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import IO, Any

import xxhash

from fagans_fast.batch.places import Place
from fagans_fast.files.buffers import Part

FORMAT = 1
FOLDER = ".fagans"


def digest(parts: Iterable[Part]) -> str:
    """XXH3, since SHA-256 would take a thirtieth of a JPEG's time."""
    hash = xxhash.xxh3_128()
    for part in parts:
        hash.update(part)
    return hash.hexdigest()


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    """All of a file, a little at a time."""
    file.seek(0)
    while piece := file.read(2**22):
        yield piece


def name_digest(name: object) -> str:
    """Records travel with the photos, and should not tell where the originals are."""
    return digest([os.fsencode(str(name))])


@dataclass(frozen=True)
class Fingerprint:
    size: int
    digest: str
    stamp: str = ""

    def fits(self, place: Place) -> bool:
        """The file is read only if it has been touched or copied since."""
        status = place.status()
        if status is None or status.size != self.size:
            return False
        if status.stamp == self.stamp:
            return True
        with place.open() as file:
            return digest(pieces(file)) == self.digest


@dataclass(frozen=True)
class Record:
    run: str
    settings: str
    """A digest of the settings, the model and the release."""
    origin: str
    """A digest of the input's path."""
    input: Fingerprint
    output: Fingerprint
    extras: list[str]
    """The endings of the files that were written beside the output."""
    status: str
    faces: list[dict[str, Any]]
    notes: list[str]

    @staticmethod
    def place(output: Place, name: str) -> Place:
        return output / FOLDER / f"{name_digest(name)}.json"

    @classmethod
    def read(cls, place: Place) -> "Record | None":
        """None if there is none, or none that this release understands."""
        try:
            fields = json.loads(place.read())
            if fields.pop("format") != FORMAT:
                return None
            return cls(**fields | {key: Fingerprint(**fields[key]) for key in ("input", "output")})
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def write(self, place: Place) -> None:
        place.write([json.dumps({"format": FORMAT, **asdict(self)}).encode()], durable=False)
