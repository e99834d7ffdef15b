"""Records of what each output was made from, so that a rerun can skip it or safely replace it.

Each output has its own small JSON file, so workers need no lock and object stores no appending.
"""

import io
import json
import os
from dataclasses import asdict, dataclass, field
from typing import IO, Any

from fagans_fast.batch.storage import Location, mtime_of
from fagans_fast.io.buffers import Parts, total_size
from fagans_fast.io.digests import digest, read_blocks

FORMAT = 2
FOLDER = ".fagans"


def name_digest(name: object) -> str:
    """Hides a path: records are copied with the photos, and must not reveal where originals are."""
    return digest([os.fsencode(str(name))])


@dataclass(frozen=True)
class Fingerprint:
    size: int
    digest: str
    stamp: str = ""

    @classmethod
    def of(cls, content: Parts | IO[bytes], stamp: str = "") -> "Fingerprint":
        if isinstance(content, list):
            return cls(total_size(content), digest(content), stamp)
        return cls(content.seek(0, io.SEEK_END), digest(read_blocks(content)), stamp)

    def matches(self, location: Location) -> bool:
        """Whether the file has this content. It is read only if its stamp has changed."""
        status = location.status()
        if status is None or status.size != self.size:
            return False
        if status.stamp == self.stamp:
            return True
        with location.open() as file:
            return digest(read_blocks(file)) == self.digest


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
    """The suffixes of the sidecar files that this run wrote."""
    status: str
    faces: list[dict[str, Any]]
    notes: list[str]
    beside: dict[str, Fingerprint] = field(default_factory=dict)
    """The fingerprints of this and earlier runs' sidecars, by suffix. Format 1 has none."""

    def is_sidecar_unchanged(self, suffix: str, file: Location) -> bool:
        """Whether a sidecar file is unchanged since it was written."""
        if suffix in self.beside:
            return self.beside[suffix].matches(file)
        # Format 1 implies only that it was written before the output.
        status, stamp = file.status(), self.output.stamp
        return bool(
            suffix in self.extras and status and stamp and mtime_of(status.stamp) <= mtime_of(stamp)
        )

    @staticmethod
    def location(output: Location, name: str) -> Location:
        return output / FOLDER / f"{name_digest(name)}.json"

    @classmethod
    def read(cls, location: Location) -> "Record | None":
        """Returns None if the record is missing, damaged or from a newer release."""
        try:
            fields = json.loads(location.read())
            if fields.pop("format") not in range(1, FORMAT + 1):
                return None
            fingerprints = {key: Fingerprint(**fields[key]) for key in ("input", "output")}
            beside = {
                suffix: Fingerprint(**values) for suffix, values in fields.pop("beside", {}).items()
            }
            return cls(**fields | fingerprints, beside=beside)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def write(self, location: Location) -> None:
        location.write([json.dumps({"format": FORMAT, **asdict(self)}).encode()], durable=False)
