"""Storage in S3 and Google Cloud Storage, through Apache Arrow."""

import errno
import posixpath
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any

from fagans_fast.batch.records import FOLDER, name_digest
from fagans_fast.batch.storage import EntryType, Location, Status
from fagans_fast.errors import FagansError, needing
from fagans_fast.io.buffers import Part
from fagans_fast.io.digests import digest

with needing("cluster"):
    from pyarrow import fs

# The stores whose writes are atomic.
SCHEMES = ("s3", "gs", "gcs")
# In seconds: how long to wait for a competing claim, and the age at which a claim is stale.
CLAIM_WAIT, CLAIM_EXPIRY = 5, 600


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
        """The URI, without any credentials that it was given with."""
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

    def children(self) -> Iterator[tuple[str, EntryType]]:
        for entry in self.store.get_file_info(fs.FileSelector(self.path)):
            yield entry.base_name, EntryType.FILE if entry.is_file else EntryType.FOLDER

    def status(self) -> Status | None:
        info = self.store.get_file_info(self.path)
        return Status(info.size, str(info.mtime_ns)) if info.is_file else None

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self.store.open_input_file(self.path)
        return file

    def write(self, parts: Iterable[Part], mode: int = 0o666, *, durable: bool = True) -> None:
        data = b"".join(parts)  # Join first: closing the stream publishes even a partial object.
        with self.store.open_output_stream(self.path, compression=None) as stream:
            stream.write(data)

    def create(self, parts: Iterable[Part], mode: int = 0o666) -> None:
        """Arrow has no conditional write, so each writer posts a claim and checks for others."""
        data = b"".join(parts)
        # Named by the content, so that a rerun after a crash reuses the old claim.
        name = f"{posixpath.dirname(self.path)}/{FOLDER}/claims/{name_digest(self.name)}"
        claim = f"{name}-{digest([data])}"
        replace(self, path=claim).write([])
        try:
            deadline = time.monotonic() + CLAIM_WAIT
            # If two writers see each other, the one whose claim sorts later gives up.
            while (competing := self._competing_claims(name, claim)) and claim < min(competing):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            if competing or self.status():
                raise FileExistsError(errno.EEXIST, "File exists", str(self))
            self.write([data])
        finally:
            with suppress(OSError):
                self.store.delete_file(claim)

    def _competing_claims(self, name: str, claim: str) -> list[str]:
        listed = self.store.get_file_info(fs.FileSelector(posixpath.dirname(name)))
        times = {info.path: info.mtime_ns / 1e9 for info in listed if info.path.startswith(name)}
        now = times.pop(claim, time.time())  # By the store's own clock.
        return [path for path, posted in times.items() if now - posted < CLAIM_EXPIRY]
