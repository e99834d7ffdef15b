"""A report's files: all from one run, and none in the place of a file that is the user's."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from fagans_fast.errors import FagansError, saying
from fagans_fast.io.atomic import destination, would_replace, write_atomically


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class ReportFolder:
    path: Path
    kind: str
    marks: Mapping[str, bytes]
    """By name, what the start of each file holds, without quotes. The first is always written."""
    inputs: Sequence[Path]
    overwrite: bool

    @property
    def _record(self) -> Path:
        """The digests of what the last run wrote."""
        return self.path / ".fagans" / f"{self.kind}.digests"

    def _is_ours(self, name: str) -> bool:
        with suppress(FileNotFoundError, ValueError, AttributeError):
            return bool(
                json.loads(self._record.read_bytes()).get(name) == _digest(self.path / name)
            )
        # A report without a record is known by how its files start.
        is_whole = (self.path / next(iter(self.marks))).is_file()
        with (self.path / name).open("rb") as file:
            return is_whole and self.marks[name] in file.read(300).replace(b'"', b"")

    def _check_folder(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FagansError(f"{self.path} is a file, but the report needs a folder")

    def check(self) -> None:
        self._check_folder()
        for name in self.marks:
            with saying(f"reading {(path := self.path / name)}"):
                if not path.exists():
                    continue
                if not path.is_file():
                    raise FagansError(f"{path} is not a regular file: choose another folder")
                for source in self.inputs:
                    if source.exists() and would_replace(path, source):
                        raise FagansError(
                            f"the report would replace {source}: choose another folder"
                        )
                if not self.overwrite and not self._is_ours(name):
                    raise FagansError(
                        f"{path} is not from an earlier analysis, or was changed since: choose "
                        "another folder, or allow replacing it with --overwrite"
                    )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a folder to fill, whose files then take the place of all of the last run's."""
        with saying(f"writing to {self.path}"):
            self._check_folder()
            self._record.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._record.with_suffix(".lock")):
                self.check()
                with TemporaryDirectory(dir=self._record.parent) as scratch:
                    yield Path(scratch)
                    self._put_in_place([*Path(scratch).iterdir()])

    def _put_in_place(self, files: list[Path]) -> None:
        # The old ones go first, so that not even a crash leaves files of two runs.
        for name in reversed([*self.marks]):
            destination(self.path / name).unlink(missing_ok=True)
        write_atomically(self._record, json.dumps({f.name: _digest(f) for f in files}).encode())
        for file in files:
            shutil.move(file, destination(self.path / file.name))
