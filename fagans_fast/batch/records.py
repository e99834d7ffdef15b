"""What an output was made from, so that a later run can skip it, or knows that it may replace it.

Each output has a small file of its own, so workers need no lock and stores need no appending.
"""

import io
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import IO, Any

import xxhash

from fagans_fast.batch.storage import Location, modified
from fagans_fast.io.buffers import Part, Parts, size_of

FORMAT = 2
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

    @classmethod
    def of(cls, content: Parts | IO[bytes], stamp: str = "") -> "Fingerprint":
        if isinstance(content, list):
            return cls(size_of(content), digest(content), stamp)
        return cls(content.seek(0, io.SEEK_END), digest(pieces(content)), stamp)

    def fits(self, place: Location) -> bool:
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
    beside: dict[str, Fingerprint] = field(default_factory=dict)
    """By ending: `extras`, and what earlier runs wrote beside the output. Format 1 has none."""

    def wrote(self, ending: str, file: Location) -> bool:
        """Whether the file beside the output is still as it was written."""
        if ending in self.beside:
            return self.beside[ending].fits(file)
        # Format 1 knows only that it was written before the output.
        status, stamp = file.status(), self.output.stamp
        return bool(
            ending in self.extras and status and stamp and modified(status.stamp) <= modified(stamp)
        )

    @staticmethod
    def place(output: Location, name: str) -> Location:
        return output / FOLDER / f"{name_digest(name)}.json"

    @classmethod
    def read(cls, place: Location) -> "Record | None":
        """None if there is none, or none that this release understands."""
        try:
            fields = json.loads(place.read())
            if fields.pop("format") not in range(1, FORMAT + 1):
                return None
            prints = {key: Fingerprint(**fields[key]) for key in ("input", "output")}
            beside = {end: Fingerprint(**one) for end, one in fields.pop("beside", {}).items()}
            return cls(**fields | prints, beside=beside)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def write(self, place: Location) -> None:
        place.write([json.dumps({"format": FORMAT, **asdict(self)}).encode()], durable=False)
