"""Chooses the pair that a rater sees next and its left-right order, and records the answer."""

import random
import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from fagans_fast.study.store import Design

HOLD_SECONDS = 600
"""How long an unanswered trial counts towards its pair's quota."""
ANSWERED = "state IN ('left', 'right')"


class Trial(NamedTuple):
    """One showing of a pair to a rater."""

    number: int
    pair: int
    a_on_left: bool


@dataclass(frozen=True)
class PairAssigner:
    """Assigns pairs to one rater, within one database transaction."""

    db: sqlite3.Connection
    design: Design
    rater: str
    now: float
    rng: random.Random

    def answered(self) -> int:
        query = f"SELECT count(*) FROM trials WHERE rater = ? AND {ANSWERED}"
        return int(self.db.execute(query, [self.rater]).fetchone()[0])

    def open_trial(self) -> Trial | None:
        query = "SELECT number, pair, a_on_left FROM trials WHERE rater = ? AND state = 'open'"
        row = self.db.execute(query, [self.rater]).fetchone()
        return Trial(*row) if row else None

    def next_trial(self) -> Trial | None:
        """Returns the same trial until it is answered. None when the rater or study is done."""
        if trial := self._valid_open_trial():
            self._set_state(trial, "open")
            return trial
        return self._assign_trial() if self.answered() < self.design.pairs_per_rater else None

    def record(self, number: int, choice: str, milliseconds: int) -> None:
        """Ignores an answer that is repeated or comes from a stale tab."""
        trial = self._valid_open_trial()
        if trial and trial.number == number:
            self._set_state(trial, choice, milliseconds)
            self.db.execute("UPDATE pairs SET answers = answers + 1 WHERE id = ?", [trial.pair])

    def _set_state(self, trial: Trial, state: str, milliseconds: int | None = None) -> None:
        self.db.execute(
            "UPDATE trials SET state = ?, time = ?, milliseconds = ? "
            "WHERE rater = ? AND number = ?",
            (state, self.now, milliseconds, self.rater, trial.number),
        )

    def _held_by_others(self) -> Counter[int]:
        query = "SELECT pair FROM trials WHERE state = 'open' AND time > ? AND rater != ?"
        rows = self.db.execute(query, (self.now - HOLD_SECONDS, self.rater))
        return Counter(pair for (pair,) in rows)

    def _valid_open_trial(self) -> Trial | None:
        """The open trial. It is withdrawn if others have filled its pair's quota meanwhile."""
        if trial := self.open_trial():
            query = "SELECT answers FROM pairs WHERE id = ?"
            (answers,) = self.db.execute(query, [trial.pair]).fetchone()
            if answers + self._held_by_others()[trial.pair] < self.design.raters_per_pair:
                return trial
            self._set_state(trial, "withdrawn")
        return None

    def _assign_trial(self) -> Trial | None:
        query = "SELECT face, a, b FROM trials JOIN pairs ON id = pair WHERE rater = ?"
        seen = self.db.execute(query, [self.rater]).fetchall()
        # A rater who saw a face twice could identify the original as the repeated picture.
        faces = {face for face, _, _ in seen}
        seen_conditions = Counter((a, b) for _, a, b in seen)
        held, quota = self._held_by_others(), self.design.raters_per_pair
        # The pair with the fewest answers goes first, so a study stopped early is balanced.
        ranks = {
            pair: (taken, seen_conditions[a, b])
            for pair, face, a, b, answers in self.db.execute("SELECT * FROM pairs")
            if face not in faces and (taken := answers + held.get(pair, 0)) < quota
        }
        if not ranks:
            return None
        first = min(ranks.values())
        pair = self.rng.choice([pair for pair, rank in ranks.items() if rank == first])
        trial = Trial(len(seen) + 1, pair, self._choose_a_on_left(pair))
        row = self.rater, *trial, self.now
        self.db.execute("INSERT INTO trials VALUES (?, ?, ?, ?, 'open', ?, NULL)", row)
        return trial

    def _choose_a_on_left(self, pair: int) -> bool:
        """The order in which the pair has been shown less often, or a random one on a tie."""
        (surplus,) = self.db.execute(
            "SELECT total(2 * a_on_left - 1) FROM trials "
            f"WHERE pair = ? AND ({ANSWERED} OR state = 'open' AND time > ?)",
            (pair, self.now - HOLD_SECONDS),
        ).fetchone()
        return bool(surplus < 0) if surplus else self.rng.random() < 0.5
