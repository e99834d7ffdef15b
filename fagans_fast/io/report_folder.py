"""Writes a report's files together, without replacing the user's files or mixing two runs."""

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
from fagans_fast.io.atomic import real_path, would_replace, write_atomically


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # As existing reports store it.


@dataclass(frozen=True)
class ReportFolder:
    path: Path
    kind: str
    marks: Mapping[str, bytes]
    """For each file name, a signature that its first bytes contain, ignoring quotes.

    The first file is part of every report.
    """
    inputs: Sequence[Path]
    overwrite: bool

    @property
    def _digests_path(self) -> Path:
        """The file with the digests of what the last run wrote."""
        return self.path / ".fagans" / f"{self.kind}.digests"

    def _is_unchanged_report_file(self, name: str) -> bool:
        with suppress(FileNotFoundError, ValueError, AttributeError):
            return bool(
                json.loads(self._digests_path.read_bytes()).get(name)
                == _file_digest(self.path / name)
            )
        # Without digests, a report is recognised by its files' signatures.
        has_report = (self.path / next(iter(self.marks))).is_file()
        with (self.path / name).open("rb") as file:
            return has_report and self.marks[name] in file.read(300).replace(b'"', b"")

    def _check_folder(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FagansError(f"{self.path} is a file, but the report needs a folder")

    def check(self) -> None:
        """Raises `FagansError` if writing would replace an input, or a file that is not ours."""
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
                if not self.overwrite and not self._is_unchanged_report_file(name):
                    raise FagansError(
                        f"{path} is not from an earlier analysis, or was changed since: choose "
                        "another folder, or allow replacing it with --overwrite"
                    )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yields a temporary folder. On success, its files replace all those of the last run."""
        with saying(f"writing to {self.path}"):
            self._check_folder()
            self._digests_path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._digests_path.with_suffix(".lock")):
                self.check()
                with TemporaryDirectory(dir=self._digests_path.parent) as scratch:
                    yield Path(scratch)
                    self._move_into_place([*Path(scratch).iterdir()])

    def _move_into_place(self, files: list[Path]) -> None:
        # Delete the old files first, so that not even a crash leaves files of two runs.
        for name in reversed([*self.marks]):
            real_path(self.path / name).unlink(missing_ok=True)
        write_atomically(
            self._digests_path, json.dumps({f.name: _file_digest(f) for f in files}).encode()
        )
        for file in files:
            shutil.move(file, real_path(self.path / file.name))
