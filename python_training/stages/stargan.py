"""Trains StarGAN as Choi et al. did: Wasserstein, classification and reconstruction losses."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.data.augment import uniform
from python_training.data.domains import Domains
from python_training.loop import Loop
from python_training.networks.translators import StarDiscriminator, StarGenerator
from python_training.run import Run

DISCRIMINATOR_STEPS = 5
GRADIENT_PENALTY = 10


def _gradient_penalty(discriminator: StarDiscriminator, real: Tensor, fake: Tensor) -> Tensor:
    interpolated = torch.lerp(real, fake, uniform(real, 0, 1)).requires_grad_()
    (slope,) = torch.autograd.grad(
        discriminator(interpolated)[0].sum(), interpolated, create_graph=True
    )
    # The bound of 1 is meant for images from -1 to 1, and ours are from 0 to 1.
    penalty: Tensor = (slope.flatten(1).norm(dim=1) / 2 - 1).square().mean()
    return penalty


def _class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels) * labels.shape[1]


def train(run: Run, loop: Loop) -> StarGenerator:
    settings, domains = run.preset.translator, Domains(run.celeba)
    generator = run.to_device(StarGenerator(settings.width))
    discriminator = run.to_device(StarDiscriminator(settings.width))
    generator_optimizer, discriminator_optimizer = (
        torch.optim.Adam(network.parameters(), settings.rate, (0.5, 0.999))
        for network in (generator, discriminator)
    )

    def sheet() -> list[Tensor]:
        return [real, fake]

    for step in loop.steps(
        generator, discriminator, generator_optimizer, discriminator_optimizer, sheet=sheet
    ):
        positions = torch.randint(len(domains.train_indices), (settings.batch,))
        real, has = domains.crops(positions)[0], domains.has[positions].float().to(run.device)
        wanted = has.roll(1, 0)
        with run.autocast(), torch.no_grad():
            fake = generator.image(real, wanted - has)
        with run.autocast():
            (real_score, classes), (fake_score, _) = discriminator(real), discriminator(fake)
        loop.optimise(
            discriminator_optimizer,
            wasserstein=fake_score.mean() - real_score.mean(),
            real_classes=settings.classification * _class_loss(classes, has),
            penalty=GRADIENT_PENALTY * _gradient_penalty(discriminator, real, fake),
        )
        if step % DISCRIMINATOR_STEPS == 0:
            with run.autocast():
                fake = generator.image(real, wanted - has)
                fake_score, classes = discriminator(fake)
                reconstructed = generator.image(fake, has - wanted)
            loop.optimise(
                generator_optimizer,
                adversarial=-settings.adversarial * fake_score.mean(),
                classes=settings.classification * _class_loss(classes, wanted),
                reconstruction=settings.reconstruction * 2 * (reconstructed - real).abs().mean(),
            )
    return generator
