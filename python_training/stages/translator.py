"""Trains the small translator, with StarGAN's losses on a frozen classifier's features."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from fagans_fast.translation.regions import SIZE, SKIN
from fagans_fast.translation.targets import TARGETS
from python_training.data.augment import apply_pose, random_pose, uniform
from python_training.data.domains import ADDS, COLUMNS, Domains
from python_training.loop import Loop
from python_training.networks.attributes import FaceClassifier
from python_training.networks.discriminator import (
    PyramidDiscriminator,
    adversarial_loss,
    discriminator_loss,
)
from python_training.networks.translators import Change, SmallTranslator, apply_change
from python_training.retouch.filters import blur, mean_over, pixel_grid, sample
from python_training.run import Run

# For each edit, the logit beyond which the loss flattens. Hair also shows age and gender, so for
# those the face must change more. The loss's logarithm limits the weight of the hardest faces.
MARGINS = (3, 3, 4, 5, 6)
# The edits of a batch, in turn. Lipstick is learned quickly, and age takes longest.
EDIT_SCHEDULE = (0, 2, 3, 4, 1, 3, 4, 0, 2, 3, 4, 0, 2, 3, 4)
# A steeper warp becomes visible, and is penalised.
FREE_SLOPE = 0.3


def _augment(crop: Tensor) -> Tensor:
    """Keeps the generator from adversarial patterns that work at one scale and position only."""
    crop = apply_pose(crop, random_pose(crop, (0.94, 1.06), 0.06, 0.04))
    crop = torch.lerp(crop, blur(crop, 0.8), uniform(crop, 0, 1))
    return crop * uniform(crop, 0.85, 1.1) * uniform(crop, 0.97, 1.03, 3)


def _differences(planes: Tensor) -> Tensor:
    return torch.cat([planes.diff(dim=2).flatten(1), planes.diff(dim=3).flatten(1)], 1)


def _change_penalty(change: Change, regions: Tensor) -> Tensor:
    return (
        change.gain.abs().mean()
        + 2 * _differences(change.gain).abs().mean()
        + 0.3 * _differences(change.contrast).abs().mean()
        + 0.5 * mean_over(change.gain, regions[:, SKIN, None]).abs().mean()
        + 0.02 * change.flow.square().mean()
        + 20 * (_differences(change.flow).abs() - FREE_SLOPE).relu().mean()
    )


def train(run: Run, loop: Loop) -> SmallTranslator:
    settings, domains = run.preset.translator, Domains(run.celeba)
    classifier = run.load("classifier", FaceClassifier())
    generator = run.to_device(SmallTranslator())
    discriminator = run.to_device(
        PyramidDiscriminator(classifier.backbone.widths, len(TARGETS), compress=False)
    )
    ema = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True)
    generator_optimizer, discriminator_optimizer = (
        torch.optim.Adam(network.parameters(), share * settings.rate, (0.5, 0.99), fused=True)
        for network, share in ((generator, 1), (discriminator, 2))
    )
    columns, margins = (torch.tensor(values, device=run.device) for values in (COLUMNS, MARGINS))
    signs, preserved = (
        2 * torch.tensor(ADDS, device=run.device) - 1,
        domains.preserved.to(run.device),
    )

    def sheet() -> list[Tensor]:
        return [before, after, 0.5 + 2 * (after - before)]

    for step in loop.steps(
        generator, discriminator, ema, generator_optimizer, discriminator_optimizer, sheet=sheet
    ):
        edits = torch.tensor(EDIT_SCHEDULE)[
            (step * settings.batch + torch.arange(settings.batch)) % len(EDIT_SCHEDULE)
        ]
        lacking = domains.sample_lacking(edits)
        before, regions = domains.crops(lacking)
        peers = domains.train_indices[domains.sample_peers(edits, lacking)]
        real = run.celeba.crops(peers, classifier.WINDOW, SIZE)
        edits = edits.to(run.device)
        with run.autocast():
            change = generator(before, regions, functional.one_hot(edits, len(TARGETS)).float())
        after = sample(
            apply_change(before, change), pixel_grid(SIZE, run.device) + change.flow
        ).clamp(0, 1)

        augmented, references = _augment(after), _augment(torch.cat([real, before]))
        with run.autocast():
            levels, reference_levels = classifier.levels(augmented), classifier.levels(references)
            logits, logits_before = (
                classifier.logits(levels),
                classifier.logits(reference_levels).chunk(2)[1],
            )
            score = discriminator(levels, edits)
        target_logit = signs[edits] * logits.gather(1, columns[edits, None])[:, 0]
        drift = (logits.sigmoid() - logits_before.sigmoid()).square() * preserved[edits]
        loop.optimise(
            generator_optimizer,
            adversarial=settings.adversarial * adversarial_loss(score),
            classes=settings.classification
            * 2
            * functional.softplus(margins[edits] - target_logit).log1p().mean(),
            preserved=settings.classification * drift.sum(1).mean(),
            change=settings.reconstruction * _change_penalty(change, regions),
        )
        loop.track(success=(target_logit > 0).float().mean())
        ema.update_parameters(generator)

        with run.autocast():
            all_levels = [
                torch.cat([a, b.detach()]) for a, b in zip(reference_levels, levels, strict=True)
            ]
            real_scores, negative_scores, fake_scores = discriminator(
                all_levels, edits.repeat(3)
            ).chunk(3)
        loop.optimise(
            discriminator_optimizer,
            discriminator=discriminator_loss(real_scores, fake_scores, negative_scores),
        )
    generator.load_state_dict(ema.module.state_dict())
    return generator
