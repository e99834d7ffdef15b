"""An SQLite cache of each photo's attributes, so that a repeated analysis runs no network."""

import json
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fagans_fast.attributes import NAMES
from fagans_fast.base.arrays import Floats
from fagans_fast.batch.records import name_digest
from fagans_fast.errors import FagansError, saying
from fagans_fast.io.digests import digest, read_blocks

APPLICATION, FORMAT = int.from_bytes(b"FAGa"), 1
SCHEMA = f"""
begin immediate;
create table if not exists files (stamp text primary key, content text not null) without rowid;
create table if not exists faces (
    model text, content text, faces blob not null, primary key (model, content)
) without rowid;
pragma application_id = {APPLICATION};
pragma user_version = {FORMAT};
commit;
"""


def _stamp(file: str) -> str:
    """A digest of the file's path and status, which changes when it is modified or moved."""
    status = os.stat(file)  # noqa: PTH116 (A Path for each photo would double the time.)
    if not stat.S_ISREG(status.st_mode):
        raise OSError("it is not a regular file")
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return name_digest(f"{file} {status.st_size} {status.st_ino} {times}")


@contextmanager
def _recording_errors(problems: dict[str, str], file: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problems[file] = f"cannot read it: {error.strerror or error}"


class Cache:
    """Keyed by a digest of the photo's content, which is recomputed only if its stamp changed.

    Each face is a row of little-endian float32: its size, and then each attribute's probability.
    """

    def __init__(self, database: sqlite3.Connection, model: str) -> None:
        self._database, self._model = database, model
        self._new_files: list[tuple[str, str]] = []
        self._new_faces: list[tuple[str, str, bytes]] = []

    def _look_up(self, query: str, keys: Iterable[str], *more: str) -> dict[str, Any]:
        """Looks up all keys in one query, which is several times as fast as a query for each."""
        condition = " in (select value from json_each(?))"
        return dict(self._database.execute(query + condition, [*more, json.dumps([*keys])]))

    def contents(self, files: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        """The digest of each readable file, and the error for each of the others."""
        stamps, contents, problems = {}, {}, dict[str, str]()
        for file in files:
            with _recording_errors(problems, file):
                stamps[file] = _stamp(file)
        known = self._look_up("select stamp, content from files where stamp", stamps.values())
        for file, stamp in stamps.items():
            if stamp in known:
                contents[file] = known[stamp]
                continue
            with _recording_errors(problems, file), Path(file).open("rb") as stream:
                contents[file] = digest(read_blocks(stream))
                self._new_files.append((stamp, contents[file]))
        return contents, problems

    def get(self, contents: Iterable[str]) -> dict[str, Floats]:
        query = "select content, faces from faces where model = ? and content"
        return {
            content: np.frombuffer(faces, "<f4").reshape(-1, 1 + len(NAMES))
            for content, faces in self._look_up(query, contents, self._model).items()
        }

    def put(self, content: str, faces: Floats) -> None:
        self._new_faces.append((self._model, content, faces.astype("<f4").tobytes()))
        if len(self._new_faces) >= 200:  # A crash loses at most a few seconds of work.
            self.save()

    def save(self) -> None:
        with self._database as database:
            database.executemany("insert or replace into files values (?, ?)", self._new_files)
            database.executemany("insert or replace into faces values (?, ?, ?)", self._new_faces)
        self._new_files, self._new_faces = [], []


@contextmanager
def open_cache(path: Path | None, model: str) -> Iterator[Cache]:
    """Without a path, the cache is in memory and lasts for the `with` block."""
    if path:
        with saying(f"making a folder for the cache {path}"):
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=60)) as database:
            application, version, tables = database.execute(
                "select *, (select count(*) from sqlite_master) "
                "from pragma_application_id, pragma_user_version"
            ).fetchone()
            if not tables:
                database.executescript(SCHEMA)
            elif application != APPLICATION:
                raise FagansError(f"{path} is another program's database: choose another cache")
            elif version > FORMAT:
                raise FagansError(f"{path} is from a newer release: upgrade, or use another cache")
            cache = Cache(database, model)
            try:
                yield cache
            finally:
                cache.save()
    except sqlite3.Error as error:
        raise FagansError(
            f"cannot use {path} as a cache ({error}): delete it if it is a damaged one, or choose "
            "another"
        ) from error
