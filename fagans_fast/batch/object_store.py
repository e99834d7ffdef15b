"""Places in S3 and the other stores that Arrow knows."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, Any

from fagans_fast.batch.places import Place, Status
from fagans_fast.errors import FagansError
from fagans_fast.files.buffers import Part

try:
    from pyarrow import fs
except ImportError:
    raise FagansError("object stores need an extra: pip install '.[cluster]'") from None

# Their objects appear whole or not at all.
SCHEMES = ("s3", "gs", "gcs")


@dataclass(frozen=True, slots=True)
class InStore(Place):
    scheme: str
    path: str
    store: Any = field(compare=False, repr=False)

    @classmethod
    def from_uri(cls, uri: str) -> Place:
        scheme = uri.partition(":")[0]
        if scheme not in SCHEMES:
            raise FagansError(f"{scheme}:// is not supported: give a path, s3:// or gs://")
        store, path = fs.FileSystem.from_uri(uri)
        return cls(scheme, path.rstrip("/"), store)

    def __str__(self) -> str:
        """Without any keys that the address held."""
        return f"{self.scheme}://{self.path}"

    def __truediv__(self, name: str) -> Place:
        return replace(self, path=f"{self.path}/{name}")

    @property
    def parent(self) -> Place:
        return replace(self, path=posixpath.dirname(self.path))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def resolved(self) -> Place:
        return self

    def is_folder(self) -> bool:
        return bool(self.store.get_file_info(self.path).type == fs.FileType.Directory)

    def children(self) -> Iterator[tuple[str, bool]]:
        for entry in self.store.get_file_info(fs.FileSelector(self.path)):
            yield entry.base_name, not entry.is_file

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
