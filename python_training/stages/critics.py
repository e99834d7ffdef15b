"""The losses that judge a retouched picture, whichever generator made it."""

from torch import Tensor

from python_training.data.augment import random_pose, repose
from python_training.presets import Losses
from python_training.retouch.filters import blur, enlarge, grey, halve, mean_over
from python_training.retouch.warp import SPANS, Warped
from python_training.run import Run
from python_training.stages import identity, ranker

# A gain of this many standard deviations is worth half as much as the first. Without it, the
# generator would spend all its effort on the faces that gain most easily.
SATIETY = 0.5
# The sizes in which groups differ.
ALIKE = ("eye width", "eye opening", "nose width", "nostril spacing", "nose length")
# A narrower nose is one group's ideal, so it may do no more than follow the cheeks.
MOST_NOSE_CHANGE = 0.02
LEAST_TEXTURE = 0.88
FREE_TONE = 0.004


class Critics:
    def __init__(self, run: Run, weights: Losses) -> None:
        self.run, self.weights = run, weights
        self.ranker = ranker.load(run)
        self.describe = identity.load(run, self.ranker)
        self.alike = run.faces.tensor([i for i, name in enumerate(SPANS) if name.endswith(ALIKE)])

    def picture(self, before: Tensor, after: Tensor, plain: bool = False) -> dict[str, Tensor]:
        """`plain` takes the paper's L2 distance for identity. Its square spares small changes."""
        losses = {}
        pose = random_pose(before, (1.0, 1.25))
        posed = [repose(crop, pose) for crop in (before, after)] if self.weights.rating else []
        with self.run.autocast():
            distance = (self.describe(after) - self.describe(before)).square().sum(1)
            scores = [self.ranker.score(crop) for crop in posed]
        losses["identity"] = (
            self.weights.identity * ((distance + 1e-9).sqrt() if plain else distance).mean()
        )
        if scores:
            gain = scores[1] - scores[0]
            worth = SATIETY * (gain.relu() / SATIETY).log1p() + gain.clamp(max=0)
            losses["rating"] = -self.weights.rating * worth.mean()
        return losses

    def shape(self, warped: Warped) -> dict[str, Tensor]:
        sizes = 100 * warped.spans[:, self.alike]
        nose = 100 * (warped.spans[:, list(SPANS).index("nose width")].abs() - MOST_NOSE_CHANGE)
        unequal = (sizes - sizes.mean(0)).square().mean() + nose.relu().square().mean()
        return {
            "fairness": self.weights.fairness * unequal / 100,
            "rails": self.weights.rails * (warped.excess - 1).relu().square().mean(),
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
    return (LEAST_TEXTURE - new / (old + 1e-6)).relu().mean()


def total_variation(planes: Tensor) -> Tensor:
    """For each element."""
    return planes.diff(dim=2).abs().mean() + planes.diff(dim=3).abs().mean()
