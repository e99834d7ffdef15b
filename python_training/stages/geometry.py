"""Trains the geometry GAN on the codes of unpaired faces."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.loop import Loop
from python_training.networks.discriminator import adversarial_loss, discriminator_loss
from python_training.networks.shape import CODE, Perceptron, ShapeGenerator
from python_training.retouch.render import render
from python_training.run import Run
from python_training.stages.losses import GeneratorLosses

# Instance noise. Codes are few and short, so without it the discriminator memorises them.
NOISE = 0.3
CODES_PER_STEP = 256


def load(run: Run) -> ShapeGenerator:
    return run.load("geometry", ShapeGenerator(len(run.mesh.edges), run.preset.geometry.residual))


def all_log_lengths(run: Run) -> Tensor:
    return run.warp.log_lengths(run.faces.landmarks, run.faces.to_front)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().sum(1) + 1e-9).sqrt().mean()


def train(run: Run, loop: Loop) -> tuple[ShapeGenerator, dict[str, float]]:
    settings, faces, warp = run.preset.geometry, run.faces, run.warp
    generator = run.to_device(ShapeGenerator(len(run.mesh.edges), settings.residual))
    discriminator = run.to_device(Perceptron(CODE + faces.group_count, 1))
    log_lengths = all_log_lengths(run)
    train_lengths = log_lengths[faces.training]
    variance_kept = generator.code.fit(torch.cat([train_lengths, train_lengths[:, warp.mirrored]]))
    codes = generator.code(torch.stack([log_lengths, log_lengths[:, warp.mirrored]]))
    generator_losses = (
        GeneratorLosses(run, settings) if settings.rating or settings.identity else None
    )
    generator_optimizer, discriminator_optimizer = (
        torch.optim.Adam(network.parameters(), settings.rate, (0.5, 0.99))
        for network in (generator, discriminator)
    )

    def discriminate(code: Tensor, group: Tensor) -> Tensor:
        label = functional.one_hot(group, faces.group_count)
        result: Tensor = discriminator(torch.cat([code + NOISE * torch.randn_like(code), label], 1))
        return result

    def warp_batch(index: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        batch = faces.batch(index)
        warped = warp(
            batch.landmarks, batch.to_front, warp.mirror_average(generator, log_lengths[index])
        )
        after = render(batch.crop, offsets=warped.offsets)
        return (
            batch.crop,
            after,
            generator_losses.image_losses(batch.crop, after) | generator_losses.warp_losses(warped)
            if generator_losses
            else {},
        )

    def sheet() -> tuple[Tensor, Tensor]:
        return warp_batch(faces.sample(8, faces.shape_share))[:2]

    for _ in loop.steps(
        generator, discriminator, generator_optimizer, discriminator_optimizer, sheet=sheet
    ):
        index = faces.sample(CODES_PER_STEP, faces.shape_share)
        # The product shows the generator mirror images too.
        group, is_mirrored = faces.group[index], torch.randint_like(index, 2)
        top, low = (
            codes[is_mirrored, faces.sample_peers(group, among)]
            for among in (run.top_rated, run.low_rated)
        )
        code = codes[is_mirrored, index]
        new = code + generator.change(code)
        losses = {"adversarial": settings.adversarial * adversarial_loss(discriminate(new, group))}
        losses["pull"] = settings.pull * _distance(new, code if settings.residual else top)
        if settings.features:
            pairs = zip(generator.layers.features(new), generator.layers.features(top), strict=True)
            losses["features"] = (
                settings.features * torch.stack([_distance(*pair) for pair in pairs]).sum()
            )
        if generator_losses:
            losses |= warp_batch(index[: settings.batch])[2]
        loop.optimise(generator_optimizer, **losses)
        scores = (discriminate(each, group) for each in (top, new.detach(), low))
        loop.optimise(discriminator_optimizer, discriminator=discriminator_loss(*scores))
    return generator, {"variance in the code": variance_kept}
