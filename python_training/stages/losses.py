"""The losses on a retouched image that the geometry and appearance stages share."""

import torch
from torch import Tensor

from python_training.data.augment import apply_pose, random_pose
from python_training.presets import Losses
from python_training.retouch.filters import blur, enlarge, grey, halve, mean_over, sample
from python_training.retouch.warp import SPANS, Warped
from python_training.run import Run
from python_training.stages import identity, ranker

# At this rating lift, in standard deviations, the reward's slope has halved. A linear reward would
# favour the faces that are easiest to improve.
LIFT_KNEE = 0.4
# Beyond about this squared distance between descriptors, the identity loss rises steeply.
IDENTITY_KNEE = 0.1
# The sizes in which groups differ. The fairness loss makes their change equal for all faces.
EQUALISED_SPANS = ("eye width", "eye opening", "nose width", "nostril spacing", "nose length")
# A narrower nose is one group's ideal, so the nose may only follow the cheeks.
MAX_NOSE_CHANGE = 0.02
MIN_TEXTURE = 0.88
TONE_TOLERANCE = 0.004
UNDER_EYES, BELOW_THEM = (229, 230, 231, 449, 450, 451), (50, 101, 101, 280, 330, 330)
CIRCLE_BRIGHTENING = 0.35
TEETH_STRENGTH = 0.8


class GeneratorLosses:
    def __init__(self, run: Run, weights: Losses) -> None:
        self.run, self.weights = run, weights
        self.ranker = ranker.load(run)
        self.describe = identity.load(run, self.ranker)
        self.equalised_spans = run.faces.tensor(
            [i for i, name in enumerate(SPANS) if name.endswith(EQUALISED_SPANS)]
        )

    def image_losses(
        self, before: Tensor, after: Tensor, l2_identity: bool = False
    ) -> dict[str, Tensor]:
        """The identity and rating losses. Unlike the paper's L2, ours tolerates small changes."""
        # Without random poses, the generator learns which pixels each loss network ignores.
        pose, small_pose = (
            random_pose(before, (1.0, 1.25)),
            random_pose(before, (0.96, 1.04), 0.06, 0.02),
        )
        posed = [apply_pose(crop, pose) for crop in (before, after)] if self.weights.rating else []
        jittered = [apply_pose(crop, small_pose) for crop in (before, after)]
        with self.run.autocast():
            squared = (self.describe(jittered[1]) - self.describe(jittered[0])).square().sum(1)
            scores = [self.ranker.score(crop) for crop in posed]
        cost = (
            (squared + 1e-9).sqrt() if l2_identity else squared * (1 + squared / IDENTITY_KNEE) / 2
        )
        losses = {"identity": self.weights.identity * cost.mean()}
        if scores:
            lift = scores[1] - scores[0]
            reward = LIFT_KNEE * (lift.relu() / LIFT_KNEE).log1p() + lift.clamp(max=0)
            losses["rating"] = -self.weights.rating * reward.mean()
        return losses

    def warp_losses(self, warped: Warped) -> dict[str, Tensor]:
        sizes = 100 * warped.spans[:, self.equalised_spans]
        nose = 100 * (warped.spans[:, list(SPANS).index("nose width")].abs() - MAX_NOSE_CHANGE)
        unequal = (sizes - sizes.mean(0)).square().mean() + nose.relu().square().mean()
        over = [(each - 1).relu().square().mean() for each in (warped.excess, warped.edge_excess)]
        return {
            "fairness": self.weights.fairness * unequal / 100,
            "rails": self.weights.rails * (over[0] + over[1]),
        }


def tone_loss(before: Tensor, after: Tensor, regions: Tensor) -> Tensor:
    """The shift of the skin's mean colour. Hue is more visible than lightness, so counts double."""
    shift = mean_over(halve(after - before), regions[:, 1:2])
    shift = grey(shift) + 2 * (shift - grey(shift))
    return ((shift.square().sum(1) + 1e-12).sqrt() - TONE_TOLERANCE).relu().mean() * 10


def texture_loss(before: Tensor, after: Tensor, skin: Tensor) -> Tensor:
    """Penalises keeping less than `MIN_TEXTURE` of the skin's finest contrast."""
    weights = enlarge(skin, before.shape[-1])
    logs = (grey(crop + 0.02).log() for crop in (before, after))
    old, new = (mean_over((log - blur(log, 0.85)).abs().clamp(max=0.04), weights) for log in logs)
    return (MIN_TEXTURE - new / (old + 1e-6)).relu().mean()


def care_loss(before: Tensor, after: Tensor, landmarks: Tensor, strengths: Tensor) -> Tensor:
    """Penalises dark circles that remain, and a teeth strength away from its target."""
    positions = torch.stack([landmarks[:, point, :2] for point in (*UNDER_EYES, *BELOW_THEM)], 2)
    logs = (
        sample(blur(grey(crop + 0.03).log(), 1.5), positions[:, :, None])
        for crop in (before, after)
    )
    (old, cheek), (new, _) = (log.flatten(1).chunk(2, 1) for log in logs)
    wanted = CIRCLE_BRIGHTENING * (cheek - old).clamp(0, 0.3)
    return (wanted - (new - old)).relu().mean() + 0.1 * (
        TEETH_STRENGTH - strengths[:, -1]
    ).square().mean()


def total_variation(planes: Tensor) -> Tensor:
    """The mean absolute difference between neighbouring pixels."""
    return planes.diff(dim=2).abs().mean() + planes.diff(dim=3).abs().mean()
