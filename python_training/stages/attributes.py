"""Fine-tunes the compact attribute network, and the classifier that guides the translator."""

import torch
from torch.nn import functional

from python_training.accuracy import mean_accuracies
from python_training.data.augment import sometimes, uniform
from python_training.loop import Loop
from python_training.networks.attributes import AttributeNetwork, FaceClassifier
from python_training.networks.backbones import load_pretrained
from python_training.run import Run

JITTER = 0.035


@torch.no_grad()
def _test(run: Run, network: AttributeNetwork) -> dict[str, float]:
    faces = run.celeba
    tested = faces.of_split("test")
    with run.autocast():
        crops = (faces.crops(index, network.WINDOW, network.SIZE) for index in tested.split(32))
        logits = torch.cat([network(crop) for crop in crops])
    return mean_accuracies((logits > 0).cpu().numpy(), faces.labels[tested].cpu().numpy())


def _fit(
    run: Run, loop: Loop, network: AttributeNetwork, sizes: dict[float, int]
) -> tuple[AttributeNetwork, dict[str, float]]:
    """`sizes` gives the crops' size up to each share of the steps. Small ones cost less."""
    faces = run.celeba
    learners = faces.of_split("train", "validation")
    load_pretrained(network.backbone, run.preset.pretrained)
    odds = faces.labels[learners].float().mean(0).logit(1e-3).cpu()
    for head in network.heads:
        weight, bias = (values.data for values in head.parameters())
        weight.zero_()
        bias[: len(odds)] = odds / len(network.heads)
    # The first filters are edges and colours for any task, and cost a sixth of each step.
    for layer in (network.backbone.conv1, network.backbone.bn1):
        layer.requires_grad_(False).eval()
    weights = [weight for weight in run.place(network).parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, loop.schedule.rate, weight_decay=0.1, fused=True)
    for step in loop.steps(network, optimizer):
        size = next(size for until, size in sizes.items() if step < until * loop.schedule.steps)
        index = loop.in_turn(learners, step)
        crop = faces.crops(index, network.WINDOW, size, JITTER)
        crop = torch.where(sometimes(crop, 0.5), crop.flip(3), crop)
        crop = (crop * (uniform(crop, 0.85, 1.1) * uniform(crop, 0.97, 1.03, 3))).clamp_(0, 1)
        with run.autocast():
            logits = network(crop)
        truth = faces.labels[index].float()
        loop.descend(optimizer, loss=functional.binary_cross_entropy_with_logits(logits, truth))
    return network.eval(), _test(run, network)


def train(run: Run, loop: Loop) -> tuple[AttributeNetwork, dict[str, float]]:
    return _fit(run, loop, AttributeNetwork(), {0.45: 96, 0.78: 128, 1: AttributeNetwork.SIZE})


def train_classifier(run: Run, loop: Loop) -> tuple[AttributeNetwork, dict[str, float]]:
    return _fit(run, loop, FaceClassifier(), {1: FaceClassifier.SIZE})
