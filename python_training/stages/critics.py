"""The losses that judge a retouched picture, whichever generator made it."""

import torch
from torch import Tensor

from python_training.data.augment import random_pose, repose
from python_training.presets import Losses
from python_training.retouch.filters import blur, enlarge, grey, halve, mean_over, sample
from python_training.retouch.warp import SPANS, Warped
from python_training.run import Run
from python_training.stages import identity, ranker

# A gain of this many standard deviations is worth half as much as the first. Without it, the
# generator would spend all its effort on the faces that gain most easily.
SATIETY = 0.4
# From about this squared distance between descriptors, its cost rises steeply.
LIKENESS = 0.1
# The sizes in which groups differ.
ALIKE = ("eye width", "eye opening", "nose width", "nostril spacing", "nose length")
# A narrower nose is one group's ideal, so it may do no more than follow the cheeks.
MAX_NOSE_CHANGE = 0.02
MIN_TEXTURE = 0.88
FREE_TONE = 0.004
UNDER_EYES, BELOW_THEM = (229, 230, 231, 449, 450, 451), (50, 101, 101, 280, 330, 330)
CIRCLE_LIFT = 0.35
TEETH = 0.8


class Critics:
    def __init__(self, run: Run, weights: Losses) -> None:
        self.run, self.weights = run, weights
        self.ranker = ranker.load(run)
        self.describe = identity.load(run, self.ranker)
        self.alike = run.faces.tensor([i for i, name in enumerate(SPANS) if name.endswith(ALIKE)])

    def picture(self, before: Tensor, after: Tensor, plain: bool = False) -> dict[str, Tensor]:
        """`plain` takes the paper's L2 distance for identity. Ours spares small changes."""
        # In a fixed frame, a generator learns which pixels each critic cannot see.
        pose, nudge = (
            random_pose(before, (1.0, 1.25)),
            random_pose(before, (0.96, 1.04), 0.06, 0.02),
        )
        posed = [repose(crop, pose) for crop in (before, after)] if self.weights.rating else []
        nudged = [repose(crop, nudge) for crop in (before, after)]
        with self.run.autocast():
            squared = (self.describe(nudged[1]) - self.describe(nudged[0])).square().sum(1)
            scores = [self.ranker.score(crop) for crop in posed]
        cost = (squared + 1e-9).sqrt() if plain else squared * (1 + squared / LIKENESS) / 2
        losses = {"identity": self.weights.identity * cost.mean()}
        if scores:
            gain = scores[1] - scores[0]
            worth = SATIETY * (gain.relu() / SATIETY).log1p() + gain.clamp(max=0)
            losses["rating"] = -self.weights.rating * worth.mean()
        return losses

    def shape(self, warped: Warped) -> dict[str, Tensor]:
        sizes = 100 * warped.spans[:, self.alike]
        nose = 100 * (warped.spans[:, list(SPANS).index("nose width")].abs() - MAX_NOSE_CHANGE)
        unequal = (sizes - sizes.mean(0)).square().mean() + nose.relu().square().mean()
        over = [(each - 1).relu().square().mean() for each in (warped.excess, warped.edge_excess)]
        return {
            "fairness": self.weights.fairness * unequal / 100,
            "rails": self.weights.rails * (over[0] + over[1]),
        }


def tone_loss(before: Tensor, after: Tensor, regions: Tensor) -> Tensor:
    """The shift of the skin's mean colour. The eye minds its hue more than its lightness."""
    shift = mean_over(halve(after - before), regions[:, 1:2])
    shift = grey(shift) + 2 * (shift - grey(shift))
    return ((shift.square().sum(1) + 1e-12).sqrt() - FREE_TONE).relu().mean() * 10


def texture_loss(before: Tensor, after: Tensor, skin: Tensor) -> Tensor:
    """What is missing of the skin's finest contrast."""
    weights = enlarge(skin, before.shape[-1])
    logs = (grey(crop + 0.02).log() for crop in (before, after))
    old, new = (mean_over((log - blur(log, 0.85)).abs().clamp(max=0.04), weights) for log in logs)
    return (MIN_TEXTURE - new / (old + 1e-6)).relu().mean()


def care_loss(before: Tensor, after: Tensor, landmarks: Tensor, dials: Tensor) -> Tensor:
    """What is left undone about dark circles and teeth."""
    places = torch.stack([landmarks[:, point, :2] for point in (*UNDER_EYES, *BELOW_THEM)], 2)
    logs = (
        sample(blur(grey(crop + 0.03).log(), 1.5), places[:, :, None]) for crop in (before, after)
    )
    (old, cheek), (new, _) = (log.flatten(1).chunk(2, 1) for log in logs)
    wanted = CIRCLE_LIFT * (cheek - old).clamp(0, 0.3)
    return (wanted - (new - old)).relu().mean() + 0.1 * (TEETH - dials[:, -1]).square().mean()


def total_variation(planes: Tensor) -> Tensor:
    """For each element."""
    return planes.diff(dim=2).abs().mean() + planes.diff(dim=3).abs().mean()
