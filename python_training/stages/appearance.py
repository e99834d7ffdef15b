"""Trains the appearance GAN: alone, or as the one pass that changes the shape too."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from python_training.data.augment import recapture, relight, sometimes, uniform
from python_training.data.faces import Batch
from python_training.loop import Loop
from python_training.networks.discriminator import (
    LEVELS,
    PyramidDiscriminator,
    adversarial_loss,
    discriminator_loss,
)
from python_training.networks.painter import Painter
from python_training.networks.planner import Planner
from python_training.networks.shape import Extractor
from python_training.presets import Appearance
from python_training.retouch.filters import enlarge
from python_training.retouch.moves import expose, gain_planes, normal_exposure
from python_training.retouch.render import render
from python_training.run import Run
from python_training.stages import geometry
from python_training.stages.critics import (
    Critics,
    care_loss,
    texture_loss,
    tone_loss,
    total_variation,
)
from python_training.stages.skin import Teacher, new_planner

Generator = Planner | Painter
# Keeps the masks as sharp as the skin stage left them.
MASK_WEIGHT = 5


def new_generator(run: Run) -> Generator:
    return Painter() if run.preset.generator == "painter" else new_planner(run)


class Attempt(NamedTuple):
    before: Tensor
    after: Tensor
    losses: dict[str, Tensor]


class _Consistency:
    """Ties the one-pass network to the geometry branch."""

    def __init__(self, run: Run) -> None:
        self.run, self.shape = run, geometry.load(run)
        self.extractor = run.load("extractor", Extractor())

    def _read(self, picture: Tensor) -> Tensor:
        with self.run.autocast():
            code: Tensor = self.extractor(picture)
        return code.float()

    def _distance(self, a: Tensor, b: Tensor) -> Tensor:
        distance: Tensor = ((a - b) * self.shape.code.scale).norm(dim=1).mean()
        return distance

    def of_picture(self, batch: Batch, after: Tensor) -> Tensor:
        """The paper's loss."""
        code = self.shape.code(self.run.warp.log_lengths(batch.landmarks, batch.to_front))
        return self._distance(self._read(after), code + self.shape.change(code))

    def of_warp(
        self, batch: Batch, draw: Callable[[Tensor], Tensor], after: Tensor, log_ratios: Tensor
    ) -> Tensor:
        """E errs by more than a guarded warp moves, so it reads the two-step picture too."""
        warp, pose = self.run.warp, (batch.landmarks, batch.to_front)
        with torch.no_grad():
            asked = warp.both_ways(self.shape, warp.log_lengths(*pose))
            two_step = self._read(draw(warp(*pose, asked).offsets))
        miss: Tensor = (log_ratios - asked).norm(dim=1).mean()
        return miss + self._distance(self._read(after), two_step)


class _Training:
    def __init__(self, run: Run, loop: Loop, settings: Appearance, one_pass: bool) -> None:
        self.run, self.settings = run, settings
        self.critics = Critics(run, settings)
        self.consistency = _Consistency(run) if one_pass else None
        self.generator = new_generator(run)
        if isinstance(self.generator, Planner):
            self.teacher = Teacher(run, loop)
            # Batch norm stays frozen, so that faces and lessons need not look alike.
            run.load("appearance" if one_pass else "skin", self.generator).requires_grad_()
        run.place(self.generator)
        self.eyes = self.critics.ranker.members[-1]
        self.discriminator = run.place(
            PyramidDiscriminator(self.eyes.widths, run.faces.group_count)
        )

    def verdict(self, crop: Tensor, regions: Tensor, group: Tensor) -> Tensor:
        if isinstance(self.generator, Planner):  # It can do nothing about hair and backgrounds.
            crop = 0.5 + (crop - 0.5) * enlarge(regions[:, :1], crop.shape[-1])
        with self.run.autocast():
            result: Tensor = self.discriminator(self.eyes.levels(crop, LEVELS), group)
        return result

    def vary(self, batch: Batch) -> Tensor:
        """The faces as the generator gets them."""
        crop = batch.crop
        if isinstance(self.generator, Painter):
            return expose(crop, normal_exposure(crop, batch.regions))
        crop = relight(crop, uniform(crop, 0, 0.7) * sometimes(crop, 0.5))
        return torch.lerp(crop, recapture(crop), 0.5)

    def _paint(self, batch: Batch) -> Attempt:
        before = self.vary(batch)
        with self.run.autocast():
            after = self.generator(before, batch.regions)["image"]
        losses = self.critics.picture(before, after, plain=True)
        losses["pixel"] = self.settings.pixel * (after - before).abs().mean()
        losses["variation"] = self.settings.variation * total_variation(after) * after[0].numel()
        if self.consistency:
            losses["consistency"] = self.settings.consistency * self.consistency.of_picture(
                batch, after
            )
        return Attempt(before, after, losses)

    def _move(self, batch: Batch) -> Attempt:
        run, settings, regions = self.run, self.settings, batch.regions
        before = self.vary(batch)
        exposure = normal_exposure(before, regions)
        lesson = self.teacher(run.faces.batch(run.faces.draw(settings.batch)))
        with run.autocast():
            both = self.generator(
                torch.cat([expose(before, exposure), lesson.crop]),
                torch.cat([regions, lesson.regions]),
            )
        plan = {name: values[: len(before)] for name, values in both.items()}
        planes = gain_planes(before, exposure, regions, plan)
        toned = after = render(before, planes)
        losses = {
            "masks": MASK_WEIGHT * lesson.loss(both["mask_logits"][len(before) :]),
            "pixel": settings.pixel * ((toned - before).abs() / (before + 0.05)).mean(),
            "care": settings.care * care_loss(before, toned, batch.landmarks, plan["dials"]),
            "variation": settings.variation * total_variation(plan["amounts"]),
            "texture": settings.texture
            * texture_loss(before, toned, plan["masks"][:, :1].detach() * regions[:, 1:2]),
        }
        if self.consistency:

            def draw(offsets: Tensor) -> Tensor:
                return render(before, planes, offsets * batch.shape_share.view(-1, 1, 1, 1))

            log_ratios = run.warp.symmetric(
                self.consistency.shape.code.edge_changes(plan["change"])
            )
            warped = run.warp(batch.landmarks, batch.to_front, log_ratios)
            after = draw(warped.offsets)
            losses |= self.critics.shape(warped)
            tie = self.consistency.of_warp(batch, draw, after, log_ratios)
            losses["consistency"] = settings.consistency * tie
        losses["tone"] = settings.tone * tone_loss(before, after, regions)
        return Attempt(before, after, losses | self.critics.picture(before, after))

    def attempt(self, batch: Batch) -> Attempt:
        return self._move(batch) if isinstance(self.generator, Planner) else self._paint(batch)


def _train(run: Run, loop: Loop, settings: Appearance, one_pass: bool) -> Generator:
    training, faces = _Training(run, loop, settings, one_pass), run.faces
    networks = (training.generator, training.discriminator)
    improve, discern = (
        torch.optim.Adam(n.parameters(), settings.rate, (0.5, 0.99)) for n in networks
    )
    # Lower ranks come up more, but the best faces must be seen too, to be left alone.
    appeal = 1.5 - faces.rank if isinstance(training.generator, Planner) else ~run.admired

    def sheet() -> list[Tensor]:
        return [before, after, 0.5 + 3 * (after - before)]

    for _ in loop.steps(*networks, improve, discern, sheet=sheet):
        batch = faces.batch(faces.draw(settings.batch, appeal))
        before, after, losses = training.attempt(batch)
        verdict = training.verdict(after, batch.regions, batch.group)
        loop.descend(
            improve, adversarial=settings.adversarial * adversarial_loss(verdict), **losses
        )

        # The discriminator must not tell real from retouched by the changes of light.
        real = faces.batch(
            torch.cat([faces.draw_peers(batch.group, a) for a in (run.admired, run.ordinary)])
        )
        crops = torch.cat([training.vary(real), after.detach()])
        verdicts = training.verdict(
            crops, torch.cat([real.regions, batch.regions]), batch.group.repeat(3)
        )
        best, plain, generated = verdicts.chunk(3)
        loop.descend(discern, discriminator=discriminator_loss(best, generated, plain))
    return training.generator


def train(run: Run, loop: Loop) -> tuple[Generator, dict[str, float]]:
    return _train(run, loop, run.preset.appearance, one_pass=False), {}


def train_unified(run: Run, loop: Loop) -> tuple[Generator, dict[str, float]]:
    return _train(run, loop, run.preset.unified, one_pass=True), {}
