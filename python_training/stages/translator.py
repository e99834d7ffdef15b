"""Trains the small translator: StarGAN's game, played on a frozen classifier's features."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from fagans_fast.translation.regions import SIZE, SKIN
from fagans_fast.translation.targets import TARGETS
from python_training.data.augment import random_pose, repose, uniform
from python_training.data.domains import ADDS, COLUMNS, Domains
from python_training.loop import Loop
from python_training.networks.attributes import FaceClassifier
from python_training.networks.discriminator import (
    PyramidDiscriminator,
    adversarial_loss,
    discriminator_loss,
)
from python_training.networks.translators import Change, SmallTranslator, paint
from python_training.retouch.filters import blur, mean_over, pixel_grid, sample
from python_training.run import Run

# For each edit, the logit past which it earns little more. Hair tells of age and gender too, so
# there the face must say more. The loss's logarithm keeps hopeless faces from driving the edit.
MARGINS = (3, 3, 4, 5, 6)
# Lipstick is learned in moments, and age takes longest.
TURNS = (0, 2, 3, 4, 1, 3, 4, 0, 2, 3, 4, 0, 2, 3, 4)
# Where a warp starts to look like one.
EASY_SLOPE = 0.25


def _vary(crop: Tensor) -> Tensor:
    """A pattern that fools the classifier at one scale and place does not survive this."""
    crop = repose(crop, random_pose(crop, (0.94, 1.06), 0.06, 0.04))
    crop = torch.lerp(crop, blur(crop, 0.8), uniform(crop, 0, 1))
    return crop * uniform(crop, 0.85, 1.1) * uniform(crop, 0.97, 1.03, 3)


def _steps(planes: Tensor) -> Tensor:
    return torch.cat([planes.diff(dim=2).flatten(1), planes.diff(dim=3).flatten(1)], 1)


def _restraint(change: Change, regions: Tensor) -> Tensor:
    return (
        change.gain.abs().mean()
        + 2 * _steps(change.gain).abs().mean()
        + 0.3 * _steps(change.contrast).abs().mean()
        + 0.5 * mean_over(change.gain, regions[:, SKIN, None]).abs().mean()
        + 0.02 * change.flow.square().mean()
        + 20 * (_steps(change.flow).abs() - EASY_SLOPE).relu().mean()
    )


def train(run: Run, loop: Loop) -> SmallTranslator:
    settings, domains = run.preset.translator, Domains(run.celeba)
    classifier = run.load("classifier", FaceClassifier())
    generator = run.place(SmallTranslator())
    discriminator = run.place(
        PyramidDiscriminator(classifier.backbone.widths, len(TARGETS), squash=False)
    )
    mean = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True)
    improve, discern = (
        torch.optim.Adam(network.parameters(), share * settings.rate, (0.5, 0.99), fused=True)
        for network, share in ((generator, 1), (discriminator, 2))
    )
    columns, margins = (torch.tensor(values, device=run.device) for values in (COLUMNS, MARGINS))
    signs, kept = 2 * torch.tensor(ADDS, device=run.device) - 1, domains.kept.to(run.device)

    def sheet() -> list[Tensor]:
        return [before, after, 0.5 + 2 * (after - before)]

    for step in loop.steps(generator, discriminator, mean, improve, discern, sheet=sheet):
        edits = torch.tensor(TURNS)[
            (step * settings.batch + torch.arange(settings.batch)) % len(TURNS)
        ]
        lacking = domains.without(edits)
        before, regions = domains.crops(lacking)
        peers = domains.learners[domains.peers(edits, lacking)]
        real = run.celeba.crops(peers, classifier.WINDOW, SIZE)
        edits = edits.to(run.device)
        with run.autocast():
            change = generator(before, regions, functional.one_hot(edits, len(TARGETS)).float())
        after = sample(paint(before, change), pixel_grid(SIZE, run.device) + change.flow).clamp(
            0, 1
        )

        varied, known = _vary(after), _vary(torch.cat([real, before]))
        with run.autocast():
            levels, known_levels = classifier.levels(varied), classifier.levels(known)
            logits, at_first = (
                classifier.logits(levels),
                classifier.logits(known_levels).chunk(2)[1],
            )
            verdict = discriminator(levels, edits)
        seen = signs[edits] * logits.gather(1, columns[edits, None])[:, 0]
        drift = (logits.sigmoid() - at_first.sigmoid()).square() * kept[edits]
        loop.descend(
            improve,
            adversarial=settings.adversarial * adversarial_loss(verdict),
            classes=settings.classification
            * 2
            * functional.softplus(margins[edits] - seen).log1p().mean(),
            kept=settings.classification * drift.sum(1).mean(),
            restraint=settings.reconstruction * _restraint(change, regions),
        )
        loop.watch(seen=(seen > 0).float().mean())
        mean.update_parameters(generator)

        with run.autocast():
            every = [torch.cat([a, b.detach()]) for a, b in zip(known_levels, levels, strict=True)]
            having, ordinary, generated = discriminator(every, edits.repeat(3)).chunk(3)
        loop.descend(discern, discriminator=discriminator_loss(having, generated, ordinary))
    generator.load_state_dict(mean.module.state_dict())
    return generator
