"""Simulated raters, whose preferences are known. No person has answered anything here."""

import random
from collections import defaultdict

import numpy as np
from scipy.special import expit

from fagans_fast.study import store
from fagans_fast.study.pair_assignment import Dealer
from fagans_fast.study.store import Answer, Design, Pair, Study

# Log odds against the original, in the order that the paper found, with its tie.
WORTH = {"make-up": 1.2, "feminine": 0.6, "lipstick": 0.0, "big nose": -0.8, "older": -0.8}
LEFT_BIAS = 0.2
# How far one rater's liking for an edit, and one face's gain from it, lie from the mean.
RATER_SPREAD, FACE_SPREAD = 0.7, 0.5
FACES, RATERS_PER_PAIR = 50, 40


def design(names=tuple(WORTH), raters=RATERS_PER_PAIR, pairs=FACES):
    neighbours = [(n, n + 1) for n in range(1, len(names))]
    return Design("Which is nicer?", raters, pairs, ["original", *names], neighbours)


def new_study(folder, design, faces):
    """Its pictures say which they are, in words."""
    pairs = [Pair(f"{n}.jpg", a, 0) for n in range(faces) for a in range(1, len(design.conditions))]
    (folder / store.PICTURES).mkdir(parents=True)
    store.write_design(folder, design, pairs)
    for number, pair in enumerate(pairs):
        for a_on_left, sides in ((True, (pair.a, 0)), (False, (0, pair.a))):
            words = [pair.face, *(design.conditions[side] for side in sides)]
            store.picture_path(folder, number, a_on_left).write_text("|".join(words))
    return Study(folder)


def true_preference(name):
    """Over all raters and faces, and both sides."""
    points, weights = np.polynomial.hermite_e.hermegauss(41)
    odds = WORTH[name] + np.hypot(RATER_SPREAD, FACE_SPREAD) * points
    sides = np.array(
        [expit(odds + bias) @ weights / weights.sum() for bias in (LEFT_BIAS, -LEFT_BIAS)]
    )
    return float(expit(np.log(sides / (1 - sides)).mean()))


class Crowd:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self._tastes = defaultdict(lambda: chance.gauss(0, RATER_SPREAD))
        self._gains = defaultdict(lambda: chance.gauss(0, FACE_SPREAD))

    def choose(self, rater, face, left, right):
        def worth(name):
            if name == "original":
                return 0
            return WORTH[name] + self._tastes[rater, name] + self._gains[face, name]

        chance_of_left = expit(LEFT_BIAS + worth(left) - worth(right))
        return "left" if self.chance.random() < chance_of_left else "right"

    def answers(self):
        """The paper's 10,000, without a database."""
        names, answers = list(WORTH), []
        for rater, face in np.ndindex(len(names) * RATERS_PER_PAIR, FACES):
            sides = self.chance.sample([names[(rater + face) % len(names)], "original"], 2)
            choice = self.choose(rater, face, *sides)
            answers.append(Answer(str(rater), face + 1, str(face), *sides, choice, 0, ""))
        return answers

    def take_part(self, study, raters, together=RATERS_PER_PAIR):
        """They come in waves, and within one they answer by turns."""
        names = study.design.conditions
        with study.transaction() as db:
            for first in range(0, raters, together):
                wave = range(first, min(first + together, raters))
                dealers = [Dealer(db, study.design, f"sim{n}", 0, self.chance) for n in wave]
                while busy := [(one, trial) for one in dealers if (trial := one.next_trial())]:
                    for dealer, trial in busy:
                        face, a, b = study.pairs[trial.pair]
                        left, right = (a, b) if trial.a_on_left else (b, a)
                        choice = self.choose(dealer.rater, face, names[left], names[right])
                        dealer.record(trial.number, choice, self.chance.randrange(800, 4000))
