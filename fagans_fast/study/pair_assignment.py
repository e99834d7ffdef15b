"""Which pair a rater sees next, and which way round."""

import random
import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from fagans_fast.study.store import Design

HOLD_SECONDS = 600
"""For this long, a pair on someone's screen keeps its place in the quota."""
ANSWERED = "state IN ('left', 'right')"


class Trial(NamedTuple):
    number: int
    pair: int
    a_on_left: bool


@dataclass(frozen=True)
class Dealer:
    """For one rater, within one transaction."""

    db: sqlite3.Connection
    design: Design
    rater: str
    now: float
    chance: random.Random

    def answered(self) -> int:
        query = f"SELECT count(*) FROM trials WHERE rater = ? AND {ANSWERED}"
        return int(self.db.execute(query, [self.rater]).fetchone()[0])

    def open_trial(self) -> Trial | None:
        query = "SELECT number, pair, a_on_left FROM trials WHERE rater = ? AND state = 'open'"
        row = self.db.execute(query, [self.rater]).fetchone()
        return Trial(*row) if row else None

    def next_trial(self) -> Trial | None:
        """The same one until it is answered. None when the rater, or the study, is done."""
        if trial := self._standing_trial():
            self._mark(trial, "open")
            return trial
        return self._deal() if self.answered() < self.design.pairs_per_rater else None

    def record(self, number: int, choice: str, milliseconds: int) -> None:
        """An answer that comes twice, or from a stale tab, is passed over."""
        trial = self._standing_trial()
        if trial and trial.number == number:
            self._mark(trial, choice, milliseconds)
            self.db.execute("UPDATE pairs SET answers = answers + 1 WHERE id = ?", [trial.pair])

    def _mark(self, trial: Trial, state: str, milliseconds: int | None = None) -> None:
        self.db.execute(
            "UPDATE trials SET state = ?, time = ?, milliseconds = ? "
            "WHERE rater = ? AND number = ?",
            (state, self.now, milliseconds, self.rater, trial.number),
        )

    def _held_by_others(self) -> Counter[int]:
        query = "SELECT pair FROM trials WHERE state = 'open' AND time > ? AND rater != ?"
        rows = self.db.execute(query, (self.now - HOLD_SECONDS, self.rater))
        return Counter(pair for (pair,) in rows)

    def _standing_trial(self) -> Trial | None:
        """The open one, unless others have filled its quota while the rater was away."""
        if trial := self.open_trial():
            query = "SELECT answers FROM pairs WHERE id = ?"
            (answers,) = self.db.execute(query, [trial.pair]).fetchone()
            if answers + self._held_by_others()[trial.pair] < self.design.raters_per_pair:
                return trial
            self._mark(trial, "withdrawn")
        return None

    def _deal(self) -> Trial | None:
        query = "SELECT face, a, b FROM trials JOIN pairs ON id = pair WHERE rater = ?"
        seen = self.db.execute(query, [self.rater]).fetchall()
        # Whoever saw a face twice would know the original as the picture that came back.
        faces = {face for face, _, _ in seen}
        kinds = Counter((a, b) for _, a, b in seen)
        held, quota = self._held_by_others(), self.design.raters_per_pair
        # The emptiest pair goes first, so a study that is stopped early is still balanced.
        ranks = {
            pair: (taken, kinds[a, b])
            for pair, face, a, b, answers in self.db.execute("SELECT * FROM pairs")
            if face not in faces and (taken := answers + held.get(pair, 0)) < quota
        }
        if not ranks:
            return None
        first = min(ranks.values())
        pair = self.chance.choice([pair for pair, rank in ranks.items() if rank == first])
        trial = Trial(len(seen) + 1, pair, self._side(pair))
        row = self.rater, *trial, self.now
        self.db.execute("INSERT INTO trials VALUES (?, ?, ?, ?, 'open', ?, NULL)", row)
        return trial

    def _side(self, pair: int) -> bool:
        """The way round that the pair has been shown less, or else the toss of a coin."""
        (surplus,) = self.db.execute(
            "SELECT total(2 * a_on_left - 1) FROM trials "
            f"WHERE pair = ? AND ({ANSWERED} OR state = 'open' AND time > ?)",
            (pair, self.now - HOLD_SECONDS),
        ).fetchone()
        return bool(surplus < 0) if surplus else self.chance.random() < 0.5
