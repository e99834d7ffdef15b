"""Trains the appearance GAN, alone or as the one-pass network that also changes shape."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from python_training.data.augment import bernoulli, random_camera, random_lighting, uniform
from python_training.data.faces import Batch
from python_training.loop import Loop
from python_training.networks.appearance import AppearanceNetwork
from python_training.networks.discriminator import (
    LEVELS,
    PyramidDiscriminator,
    adversarial_loss,
    discriminator_loss,
)
from python_training.networks.image_to_image import ImageToImageGenerator
from python_training.networks.shape import Extractor
from python_training.presets import Appearance
from python_training.retouch.filters import enlarge
from python_training.retouch.operations import expose, gain_planes, normal_exposure
from python_training.retouch.render import render
from python_training.run import Run
from python_training.stages import geometry
from python_training.stages.losses import (
    GeneratorLosses,
    care_loss,
    texture_loss,
    tone_loss,
    total_variation,
)
from python_training.stages.skin import MaskExampleMaker, new_network

Generator = AppearanceNetwork | ImageToImageGenerator
# Keeps the masks as sharp as the skin stage left them.
MASK_WEIGHT = 5


def new_generator(run: Run) -> Generator:
    return ImageToImageGenerator() if run.preset.generator == "painter" else new_network(run)


class GeneratorStep(NamedTuple):
    before: Tensor
    after: Tensor
    losses: dict[str, Tensor]


class _ConsistencyLoss:
    """Keeps the one-pass network's change of shape close to the geometry branch's."""

    def __init__(self, run: Run) -> None:
        self.run, self.shape = run, geometry.load(run)
        self.extractor = run.load("extractor", Extractor())

    def _extract_code(self, image: Tensor) -> Tensor:
        with self.run.autocast():
            code: Tensor = self.extractor(image)
        return code.float()

    def _distance(self, a: Tensor, b: Tensor) -> Tensor:
        distance: Tensor = ((a - b) * self.shape.code.scale).norm(dim=1).mean()
        return distance

    def of_image(self, batch: Batch, after: Tensor) -> Tensor:
        """The paper's loss."""
        code = self.shape.code(self.run.warp.log_lengths(batch.landmarks, batch.to_front))
        return self._distance(self._extract_code(after), code + self.shape.change(code))

    def of_warp(
        self,
        batch: Batch,
        render_warped: Callable[[Tensor], Tensor],
        after: Tensor,
        log_ratios: Tensor,
    ) -> Tensor:
        """E's error exceeds a guarded warp, so the target is E's code for the two-step image."""
        warp, pose = self.run.warp, (batch.landmarks, batch.to_front)
        with torch.no_grad():
            branch_ratios = warp.mirror_average(self.shape, warp.log_lengths(*pose))
            two_step = self._extract_code(render_warped(warp(*pose, branch_ratios).offsets))
        ratio_error: Tensor = (log_ratios - branch_ratios).norm(dim=1).mean()
        return ratio_error + self._distance(self._extract_code(after), two_step)


class _AppearanceGan:
    def __init__(self, run: Run, loop: Loop, settings: Appearance, one_pass: bool) -> None:
        self.run, self.settings = run, settings
        self.generator_losses = GeneratorLosses(run, settings)
        self.consistency = _ConsistencyLoss(run) if one_pass else None
        self.generator = new_generator(run)
        if isinstance(self.generator, AppearanceNetwork):
            self.make_examples = MaskExampleMaker(run, loop)
            # Batch norm stays frozen, so that faces and mask examples may differ in statistics.
            run.load("appearance" if one_pass else "skin", self.generator).requires_grad_()
        run.to_device(self.generator)
        self.backbone = self.generator_losses.ranker.members[-1]
        self.discriminator = run.to_device(
            PyramidDiscriminator(self.backbone.widths, run.faces.group_count)
        )

    def discriminate(self, crop: Tensor, regions: Tensor, group: Tensor) -> Tensor:
        if isinstance(self.generator, AppearanceNetwork):  # Mask out what it cannot change.
            crop = 0.5 + (crop - 0.5) * enlarge(regions[:, :1], crop.shape[-1])
        with self.run.autocast():
            result: Tensor = self.discriminator(self.backbone.levels(crop, LEVELS), group)
        return result

    def augment(self, batch: Batch) -> Tensor:
        """The faces as the generator gets them."""
        crop = batch.crop
        if isinstance(self.generator, ImageToImageGenerator):
            return expose(crop, normal_exposure(crop, batch.regions))
        crop = random_lighting(crop, uniform(crop, 0, 0.7) * bernoulli(crop, 0.5))
        return torch.lerp(crop, random_camera(crop), 0.5)

    def _generate_image(self, batch: Batch) -> GeneratorStep:
        before = self.augment(batch)
        with self.run.autocast():
            after = self.generator(before, batch.regions)["image"]
        losses = self.generator_losses.image_losses(before, after, l2_identity=True)
        losses["pixel"] = self.settings.pixel * (after - before).abs().mean()
        losses["variation"] = self.settings.variation * total_variation(after) * after[0].numel()
        if self.consistency:
            losses["consistency"] = self.settings.consistency * self.consistency.of_image(
                batch, after
            )
        return GeneratorStep(before, after, losses)

    def _generate_gain(self, batch: Batch) -> GeneratorStep:
        run, settings, regions = self.run, self.settings, batch.regions
        before = self.augment(batch)
        exposure = normal_exposure(before, regions)
        examples = self.make_examples(run.faces.batch(run.faces.sample(settings.batch)))
        with run.autocast():
            both = self.generator(
                torch.cat([expose(before, exposure), examples.crop]),
                torch.cat([regions, examples.regions]),
            )
        output = {name: values[: len(before)] for name, values in both.items()}
        planes = gain_planes(before, exposure, regions, output)
        recoloured = after = render(before, planes)
        losses = {
            "masks": MASK_WEIGHT * examples.loss(both["mask_logits"][len(before) :]),
            "pixel": settings.pixel * ((recoloured - before).abs() / (before + 0.05)).mean(),
            "care": settings.care
            * care_loss(before, recoloured, batch.landmarks, output["strengths"]),
            "variation": settings.variation * total_variation(output["amounts"]),
            "texture": settings.texture
            * texture_loss(before, recoloured, output["masks"][:, :1].detach() * regions[:, 1:2]),
        }
        if self.consistency:

            def render_warped(offsets: Tensor) -> Tensor:
                return render(before, planes, offsets * batch.shape_share.view(-1, 1, 1, 1))

            log_ratios = run.warp.symmetric(
                self.consistency.shape.code.edge_changes(output["change"])
            )
            warped = run.warp(batch.landmarks, batch.to_front, log_ratios)
            after = render_warped(warped.offsets)
            losses |= self.generator_losses.warp_losses(warped)
            consistency = self.consistency.of_warp(batch, render_warped, after, log_ratios)
            losses["consistency"] = settings.consistency * consistency
        losses["tone"] = settings.tone * tone_loss(before, after, regions)
        return GeneratorStep(
            before, after, losses | self.generator_losses.image_losses(before, after)
        )

    def generate(self, batch: Batch) -> GeneratorStep:
        return (
            self._generate_gain(batch)
            if isinstance(self.generator, AppearanceNetwork)
            else self._generate_image(batch)
        )


def _train(run: Run, loop: Loop, settings: Appearance, one_pass: bool) -> Generator:
    gan, faces = _AppearanceGan(run, loop, settings, one_pass), run.faces
    networks = (gan.generator, gan.discriminator)
    generator_optimizer, discriminator_optimizer = (
        torch.optim.Adam(n.parameters(), settings.rate, (0.5, 0.99)) for n in networks
    )
    # Low-rated faces are sampled more, but it must also learn to leave top-rated ones alone.
    sampling_weights = (
        1.5 - faces.rank if isinstance(gan.generator, AppearanceNetwork) else ~run.top_rated
    )

    def sheet() -> list[Tensor]:
        return [before, after, 0.5 + 3 * (after - before)]

    for _ in loop.steps(*networks, generator_optimizer, discriminator_optimizer, sheet=sheet):
        batch = faces.batch(faces.sample(settings.batch, sampling_weights))
        before, after, losses = gan.generate(batch)
        score = gan.discriminate(after, batch.regions, batch.group)
        loop.optimise(
            generator_optimizer,
            adversarial=settings.adversarial * adversarial_loss(score),
            **losses,
        )

        # Real faces are augmented too, or the discriminator would learn the augmentation.
        real = faces.batch(
            torch.cat([faces.sample_peers(batch.group, a) for a in (run.top_rated, run.low_rated)])
        )
        crops = torch.cat([gan.augment(real), after.detach()])
        scores = gan.discriminate(
            crops, torch.cat([real.regions, batch.regions]), batch.group.repeat(3)
        )
        top, low, generated = scores.chunk(3)
        loop.optimise(
            discriminator_optimizer, discriminator=discriminator_loss(top, generated, low)
        )
    return gan.generator


def train(run: Run, loop: Loop) -> tuple[Generator, dict[str, float]]:
    return _train(run, loop, run.preset.appearance, one_pass=False), {}


def train_unified(run: Run, loop: Loop) -> tuple[Generator, dict[str, float]]:
    return _train(run, loop, run.preset.unified, one_pass=True), {}
