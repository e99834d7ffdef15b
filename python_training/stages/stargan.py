"""Trains StarGAN as Choi et al. did: Wasserstein, classification and reconstruction losses."""

import torch
from torch import Tensor
from torch.nn import functional

from python_training.data.augment import uniform
from python_training.data.domains import Domains
from python_training.loop import Loop
from python_training.networks.translators import StarDiscriminator, StarGenerator
from python_training.run import Run

CRITIC_STEPS = 5
GRADIENT_PENALTY = 10


def _gradient_penalty(discriminator: StarDiscriminator, real: Tensor, fake: Tensor) -> Tensor:
    between = torch.lerp(real, fake, uniform(real, 0, 1)).requires_grad_()
    (slope,) = torch.autograd.grad(discriminator(between)[0].sum(), between, create_graph=True)
    # The bound of 1 is meant for pictures from -1 to 1.
    penalty: Tensor = (slope.flatten(1).norm(dim=1) / 2 - 1).square().mean()
    return penalty


def _class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels) * labels.shape[1]


def train(run: Run, loop: Loop) -> StarGenerator:
    settings, domains = run.preset.translator, Domains(run.celeba)
    generator = run.place(StarGenerator(settings.width))
    discriminator = run.place(StarDiscriminator(settings.width))
    improve, discern = (
        torch.optim.Adam(network.parameters(), settings.rate, (0.5, 0.999))
        for network in (generator, discriminator)
    )

    def sheet() -> list[Tensor]:
        return [real, fake]

    for step in loop.steps(generator, discriminator, improve, discern, sheet=sheet):
        learners = torch.randint(len(domains.learners), (settings.batch,))
        real, has = domains.crops(learners)[0], domains.has[learners].float().to(run.device)
        wanted = has.roll(1, 0)
        with run.autocast(), torch.no_grad():
            fake = generator.picture(real, wanted - has)
        with run.autocast():
            (genuine, classes), (generated, _) = discriminator(real), discriminator(fake)
        loop.descend(
            discern,
            critic=generated.mean() - genuine.mean(),
            real_classes=settings.classification * _class_loss(classes, has),
            penalty=GRADIENT_PENALTY * _gradient_penalty(discriminator, real, fake),
        )
        if step % CRITIC_STEPS == 0:
            with run.autocast():
                fake = generator.picture(real, wanted - has)
                generated, classes = discriminator(fake)
                back = generator.picture(fake, has - wanted)
            loop.descend(
                improve,
                adversarial=-settings.adversarial * generated.mean(),
                classes=settings.classification * _class_loss(classes, wanted),
                reconstruction=settings.reconstruction * 2 * (back - real).abs().mean(),
            )
    return generator
