"""A study on disk: its design and its answers in one SQLite file, and its pictures beside it."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fagans_fast.errors import FagansError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"FAGS")
DATABASE, PICTURES, TOKEN = "study.sqlite", "pairs", "token"
ORIGINAL = "original"
BUSY_SECONDS = 30

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE study (question TEXT NOT NULL, raters_per_pair INTEGER NOT NULL,
    pairs_per_rater INTEGER NOT NULL);
CREATE TABLE conditions (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE comparisons (a INTEGER NOT NULL REFERENCES conditions,
    b INTEGER NOT NULL REFERENCES conditions);
CREATE TABLE pairs (id INTEGER PRIMARY KEY, face TEXT NOT NULL,
    a INTEGER NOT NULL REFERENCES conditions, b INTEGER NOT NULL REFERENCES conditions,
    answers INTEGER NOT NULL DEFAULT 0);
CREATE TABLE trials (rater TEXT NOT NULL, number INTEGER NOT NULL,
    pair INTEGER NOT NULL REFERENCES pairs, a_on_left INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'left', 'right', 'withdrawn')),
    time REAL NOT NULL, milliseconds INTEGER, PRIMARY KEY (rater, number));
CREATE INDEX trials_of_pair ON trials (pair);
CREATE INDEX open_trials ON trials (time) WHERE state = 'open';
"""
ANSWERS_QUERY = """
SELECT rater, number, face, on_left.name, on_right.name, state, milliseconds,
    strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch')
FROM trials JOIN pairs ON pairs.id = pair
JOIN conditions on_left ON on_left.id = CASE WHEN a_on_left THEN a ELSE b END
JOIN conditions on_right ON on_right.id = CASE WHEN a_on_left THEN b ELSE a END
WHERE state IN ('left', 'right') ORDER BY rater, number
"""


@dataclass(frozen=True)
class Design:
    question: str
    raters_per_pair: int
    pairs_per_rater: int
    conditions: list[str]
    """The first is the original."""
    comparisons: list[tuple[int, int]]
    """Comparisons between two non-original conditions, planned before any answers."""


class Pair(NamedTuple):
    face: str
    a: int
    b: int


class Answer(NamedTuple):
    rater: str
    number: int
    face: str
    left: str
    right: str
    choice: str
    milliseconds: int
    time: str


def picture_path(folder: Path, pair: int, a_on_left: bool) -> Path:
    return folder / PICTURES / f"{pair}-{'ab' if a_on_left else 'ba'}.jpg"


def write_design(folder: Path, design: Design, pairs: Sequence[Pair]) -> None:
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        db.executescript(f"BEGIN; {SCHEMA}")
        quotas = design.raters_per_pair, design.pairs_per_rater
        db.execute("INSERT INTO study VALUES (?, ?, ?)", (design.question, *quotas))
        db.executemany("INSERT INTO conditions VALUES (?, ?)", enumerate(design.conditions))
        db.executemany("INSERT INTO comparisons VALUES (?, ?)", design.comparisons)
        rows = ((number, *pair) for number, pair in enumerate(pairs))
        db.executemany("INSERT INTO pairs (id, face, a, b) VALUES (?, ?, ?, ?)", rows)


class Study:
    """An open study. Safe to use from several threads and processes.

    It uses SQLite's rollback journal rather than a write-ahead log, so that a copy of the database
    file holds every answer.
    """

    def __init__(self, path: Path) -> None:
        """`path` is a study's folder, or its database."""
        self.path = path / DATABASE if path.is_dir() else path
        self.folder = self.path.parent
        if not self.path.is_file():
            raise FagansError(f"there is no study at {path}: fagans study create makes one")
        self._lock = threading.Lock()
        with self.transaction(writing=False) as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise FagansError(f"{self.path} is not a study")
            if (format := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise FagansError(
                    f"{self.path} has format {format}, and this release reads up to {FORMAT}: "
                    "upgrade fagans_fast"
                )
            question, raters, pairs = db.execute("SELECT * FROM study").fetchone()
            names = [name for (name,) in db.execute("SELECT name FROM conditions ORDER BY id")]
            comparisons = db.execute("SELECT a, b FROM comparisons ORDER BY rowid").fetchall()
            self.design = Design(question, raters, pairs, names, comparisons)
            rows = db.execute("SELECT face, a, b FROM pairs ORDER BY id")
            self.pairs = [Pair(*row) for row in rows]

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sqlite3.Connection]:
        """Commits to disk on exit."""
        try:
            # SQLite polls a busy database with sleeps, so threads wait on a lock instead.
            with self._lock, closing(sqlite3.connect(self.path, BUSY_SECONDS)) as db, db:
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield db
        except sqlite3.DatabaseError as error:
            raise FagansError(f"cannot use {self.path}: {error}") from error

    @property
    def answers_wanted(self) -> int:
        return len(self.pairs) * self.design.raters_per_pair

    def answers(self) -> list[Answer]:
        with self.transaction(writing=False) as db:
            return [Answer(*row) for row in db.execute(ANSWERS_QUERY)]
