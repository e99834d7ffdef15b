"""Keeps each photo's attributes, so that another analysis of the same faces runs no network."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from fagans_fast.arrays import Floats
from fagans_fast.attributes import NAMES
from fagans_fast.batch.places import OnDisk
from fagans_fast.batch.records import digest, name_digest
from fagans_fast.errors import FagansError, saying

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


class Cache:
    """A photo is known by its content, which is read only if the file was touched or moved.

    Its faces are rows of little-endian float32: the face's size, and then each probability.
    """

    def __init__(self, database: sqlite3.Connection, model: str) -> None:
        self._database, self._model = database, model
        self._new_files: list[tuple[str, str]] = []
        self._new_faces: list[tuple[str, str, bytes]] = []

    def content(self, path: Path) -> str:
        if (status := OnDisk(path).status()) is None or not path.is_file():
            raise OSError("it is a broken link, or not a regular file")
        stamp = name_digest(f"{path.absolute()} {status.size} {status.stamp}")
        query = "select content from files where stamp = ?"
        if known := self._database.execute(query, [stamp]).fetchone():
            return str(known[0])
        with path.open("rb") as file:
            content = digest(iter(lambda: file.read(2**22), b""))
        self._new_files.append((stamp, content))
        return content

    def get(self, content: str) -> Floats | None:
        query = "select faces from faces where model = ? and content = ?"
        known = self._database.execute(query, [self._model, content]).fetchone()
        return np.frombuffer(known[0], "<f4").reshape(-1, 1 + len(NAMES)) if known else None

    def put(self, content: str, faces: Floats) -> None:
        self._new_faces.append((self._model, content, faces.astype("<f4").tobytes()))
        if len(self._new_faces) >= 200:  # A few seconds' work is the most that a crash loses.
            self.save()

    def save(self) -> None:
        with self._database as database:
            database.executemany("insert or replace into files values (?, ?)", self._new_files)
            database.executemany("insert or replace into faces values (?, ?, ?)", self._new_faces)
        self._new_files, self._new_faces = [], []


@contextmanager
def open_cache(path: Path | None, model: str) -> Iterator[Cache]:
    """Without a path it lasts as long as the `with` block."""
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
