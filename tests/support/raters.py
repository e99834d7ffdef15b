"""Simulated raters, whose preferences are known. No person has answered anything here."""

import random
from collections import defaultdict

import numpy as np
from scipy.special import expit

from fagans_fast.study import store
from fagans_fast.study.pair_assignment import PairAssigner
from fagans_fast.study.store import Answer, Design, Pair, Study

# Log odds against the original, in the order that the paper found, with its tie.
WORTH = {"make-up": 1.2, "feminine": 0.6, "lipstick": 0.0, "big nose": -0.8, "older": -0.8}
LEFT_BIAS = 0.2
# Standard deviations of an edit's log odds between raters and between faces.
RATER_SPREAD, FACE_SPREAD = 0.7, 0.5
FACES, RATERS_PER_PAIR = 50, 40


def design(names=tuple(WORTH), raters=RATERS_PER_PAIR, pairs=FACES):
    neighbours = [(n, n + 1) for n in range(1, len(names))]
    return Design("Which is nicer?", raters, pairs, ["original", *names], neighbours)


def new_study(folder, design, faces):
    """Each picture file holds the text "face|left condition|right condition"."""
    pairs = [Pair(f"{n}.jpg", a, 0) for n in range(faces) for a in range(1, len(design.conditions))]
    (folder / store.PICTURES).mkdir(parents=True)
    store.write_design(folder, design, pairs)
    for number, pair in enumerate(pairs):
        for a_on_left, sides in ((True, (pair.a, 0)), (False, (0, pair.a))):
            words = [pair.face, *(design.conditions[side] for side in sides)]
            store.picture_path(folder, number, a_on_left).write_text("|".join(words))
    return Study(folder)


def true_preference(name):
    """The preference for a condition, averaged over raters, faces and sides."""
    points, weights = np.polynomial.hermite_e.hermegauss(41)
    odds = WORTH[name] + np.hypot(RATER_SPREAD, FACE_SPREAD) * points
    sides = np.array(
        [expit(odds + bias) @ weights / weights.sum() for bias in (LEFT_BIAS, -LEFT_BIAS)]
    )
    return float(expit(np.log(sides / (1 - sides)).mean()))


class Crowd:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self._rater_effects = defaultdict(lambda: rng.gauss(0, RATER_SPREAD))
        self._face_effects = defaultdict(lambda: rng.gauss(0, FACE_SPREAD))

    def choose(self, rater, face, left, right):
        def worth(name):
            if name == "original":
                return 0
            return WORTH[name] + self._rater_effects[rater, name] + self._face_effects[face, name]

        chance_of_left = expit(LEFT_BIAS + worth(left) - worth(right))
        return "left" if self.rng.random() < chance_of_left else "right"

    def answers(self):
        """10,000 answers, as in the paper, without a database."""
        names, answers = list(WORTH), []
        for rater, face in np.ndindex(len(names) * RATERS_PER_PAIR, FACES):
            sides = self.rng.sample([names[(rater + face) % len(names)], "original"], 2)
            choice = self.choose(rater, face, *sides)
            answers.append(Answer(str(rater), face + 1, str(face), *sides, choice, 0, ""))
        return answers

    def take_part(self, study, raters, together=RATERS_PER_PAIR):
        """Raters arrive in groups of `together`, and take turns to answer."""
        names = study.design.conditions
        with study.transaction() as db:
            for first in range(0, raters, together):
                wave = range(first, min(first + together, raters))
                assigners = [PairAssigner(db, study.design, f"sim{n}", 0, self.rng) for n in wave]
                while pending := [(one, trial) for one in assigners if (trial := one.next_trial())]:
                    for assigner, trial in pending:
                        face, a, b = study.pairs[trial.pair]
                        left, right = (a, b) if trial.a_on_left else (b, a)
                        choice = self.choose(assigner.rater, face, names[left], names[right])
                        assigner.record(trial.number, choice, self.rng.randrange(800, 4000))
