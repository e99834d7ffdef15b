"""Places in S3 and the other stores that Arrow knows."""

import errno
import posixpath
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

from fagans_fast.batch.records import FOLDER, digest, name_digest
from fagans_fast.batch.storage import Entry, Location, Status
from fagans_fast.errors import FagansError, needing
from fagans_fast.io.buffers import Part

with needing("cluster"):
    from pyarrow import fs

# Their objects appear whole or not at all.
SCHEMES = ("s3", "gs", "gcs")
# In seconds: how long a rival's claim is waited for, and when it counts as left by a crash.
CLAIM_WAIT, CLAIM_LIFE = 5, 600


@dataclass(frozen=True, slots=True)
class ObjectPath(Location):
    scheme: str
    path: str
    store: Any = field(compare=False, repr=False)

    @classmethod
    def from_uri(cls, uri: str) -> Location:
        scheme = uri.partition(":")[0]
        if scheme not in SCHEMES:
            raise FagansError(f"{scheme}:// is not supported: give a path, s3:// or gs://")
        store, path = fs.FileSystem.from_uri(uri)
        return cls(scheme, path.rstrip("/"), store)

    def __str__(self) -> str:
        """Without any keys that the address held."""
        return f"{self.scheme}://{self.path}"

    def __truediv__(self, name: str) -> Location:
        return replace(self, path=f"{self.path}/{name}")

    @property
    def parent(self) -> Location:
        return replace(self, path=posixpath.dirname(self.path) or self.path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def resolved(self) -> Location:
        return self

    def is_folder(self) -> bool:
        return bool(self.store.get_file_info(self.path).type == fs.FileType.Directory)

    def children(self) -> Iterator[tuple[str, Entry]]:
        for entry in self.store.get_file_info(fs.FileSelector(self.path)):
            yield entry.base_name, Entry.FILE if entry.is_file else Entry.FOLDER

    def status(self) -> Status | None:
        info = self.store.get_file_info(self.path)
        return Status(info.size, str(info.mtime_ns)) if info.is_file else None

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self.store.open_input_file(self.path)
        return file

    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        data = b"".join(parts)  # First, since closing the stream publishes whatever it has got.
        with self.store.open_output_stream(self.path, compression=None) as stream:
            stream.write(data)

    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        """Arrow has no conditional write: each writer posts a claim, and goes on if it is alone."""
        data = b"".join(parts)
        # Named by the content, so that a run that repeats a crashed one takes its claim over.
        name = f"{posixpath.dirname(self.path)}/{FOLDER}/claims/{name_digest(self.name)}"
        claim = f"{name}-{digest([data])}"
        replace(self, path=claim).write([])
        try:
            deadline = time.monotonic() + CLAIM_WAIT
            # Of two that see each other, the later in the alphabet gives way.
            while (rivals := self._rivals(name, claim)) and claim < min(rivals):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            if rivals or self.status():
                raise FileExistsError(errno.EEXIST, "File exists", str(self))
            self.write([data])
        finally:
            with suppress(OSError):
                self.store.delete_file(claim)

    def _rivals(self, name: str, claim: str) -> list[str]:
        listed = self.store.get_file_info(fs.FileSelector(posixpath.dirname(name)))
        times = {one.path: one.mtime_ns / 1e9 for one in listed if one.path.startswith(name)}
        now = times.pop(claim, time.time())  # By the store's own clock.
        return [path for path, then in times.items() if now - then < CLAIM_LIFE]
