"""Trains the geometry GAN on the codes of unpaired faces."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.loop import Loop
from python_training.networks.discriminator import adversarial_loss, discriminator_loss
from python_training.networks.shape import CODE, Perceptron, ShapeGenerator
from python_training.retouch.render import render
from python_training.run import Run
from python_training.stages.critics import Critics

# Codes are few and short, so without noise the discriminator learns them by heart.
NOISE = 0.3
CODES_A_STEP = 256


def load(run: Run) -> ShapeGenerator:
    return run.load("geometry", ShapeGenerator(len(run.mesh.edges), run.preset.geometry.residual))


def all_log_lengths(run: Run) -> Tensor:
    return run.warp.log_lengths(run.faces.landmarks, run.faces.to_front)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().sum(1) + 1e-9).sqrt().mean()


def train(run: Run, loop: Loop) -> tuple[ShapeGenerator, dict[str, float]]:
    settings, faces, warp = run.preset.geometry, run.faces, run.warp
    generator = run.place(ShapeGenerator(len(run.mesh.edges), settings.residual))
    discriminator = run.place(Perceptron(CODE + faces.group_count, 1))
    log_lengths = all_log_lengths(run)
    known = log_lengths[faces.training]
    kept = generator.code.fit(torch.cat([known, known[:, warp.mirrored]]))
    codes = generator.code(torch.stack([log_lengths, log_lengths[:, warp.mirrored]]))
    critics = Critics(run, settings) if settings.rating or settings.identity else None
    improve, discern = (
        torch.optim.Adam(network.parameters(), settings.rate, (0.5, 0.99))
        for network in (generator, discriminator)
    )

    def verdict(code: Tensor, group: Tensor) -> Tensor:
        label = functional.one_hot(group, faces.group_count)
        result: Tensor = discriminator(torch.cat([code + NOISE * torch.randn_like(code), label], 1))
        return result

    def reshape(index: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        batch = faces.batch(index)
        warped = warp(
            batch.landmarks, batch.to_front, warp.both_ways(generator, log_lengths[index])
        )
        after = render(batch.crop, offsets=warped.offsets)
        return (
            batch.crop,
            after,
            critics.picture(batch.crop, after) | critics.shape(warped) if critics else {},
        )

    def sheet() -> tuple[Tensor, Tensor]:
        return reshape(faces.draw(8, faces.shape_share))[:2]

    for _ in loop.steps(generator, discriminator, improve, discern, sheet=sheet):
        index = faces.draw(CODES_A_STEP, faces.shape_share)
        # The product shows the generator mirror images too.
        group, side = faces.group[index], torch.randint_like(index, 2)
        ideal, plain = (
            codes[side, faces.draw_peers(group, among)] for among in (run.admired, run.ordinary)
        )
        code = codes[side, index]
        new = code + generator.change(code)
        losses = {"adversarial": settings.adversarial * adversarial_loss(verdict(new, group))}
        losses["pull"] = settings.pull * _distance(new, code if settings.residual else ideal)
        if settings.features:
            pairs = zip(
                generator.layers.features(new), generator.layers.features(ideal), strict=True
            )
            losses["features"] = (
                settings.features * torch.stack([_distance(*pair) for pair in pairs]).sum()
            )
        if critics:
            losses |= reshape(index[: settings.batch])[2]
        loop.descend(improve, **losses)
        verdicts = (verdict(each, group) for each in (ideal, new.detach(), plain))
        loop.descend(discern, discriminator=discriminator_loss(*verdicts))
    return generator, {"variance in the code": kept}
