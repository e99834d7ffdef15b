"""Fine-tunes the compact attribute network, and the classifier that guides the translator."""

import torch
from torch.nn import functional

from python_training.accuracy import mean_accuracies
from python_training.data.augment import bernoulli, uniform
from python_training.loop import Loop
from python_training.networks.attributes import AttributeNetwork, FaceClassifier
from python_training.networks.backbones import load_pretrained
from python_training.run import Run

JITTER = 0.035


@torch.no_grad()
def _test(run: Run, network: AttributeNetwork) -> dict[str, float]:
    faces = run.celeba
    test_indices = faces.of_split("test")
    with run.autocast():
        crops = (
            faces.crops(index, network.WINDOW, network.SIZE) for index in test_indices.split(32)
        )
        logits = torch.cat([network(crop) for crop in crops])
    return mean_accuracies((logits > 0).cpu().numpy(), faces.labels[test_indices].cpu().numpy())


def _fit(
    run: Run, loop: Loop, network: AttributeNetwork, sizes: dict[float, int]
) -> tuple[AttributeNetwork, dict[str, float]]:
    """Progressive resizing: `sizes` maps a share of the steps to the crop size until then."""
    faces = run.celeba
    train_indices = faces.of_split("train", "validation")
    load_pretrained(network.backbone, run.preset.pretrained)
    prior_logits = faces.labels[train_indices].float().mean(0).logit(1e-3).cpu()
    for head in network.heads:
        weight, bias = (values.data for values in head.parameters())
        weight.zero_()
        bias[: len(prior_logits)] = prior_logits / len(network.heads)
    # Freeze the stem: its filters suit any task, and cost a sixth of each step.
    for layer in (network.backbone.conv1, network.backbone.bn1):
        layer.requires_grad_(False).eval()
    weights = [weight for weight in run.to_device(network).parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, loop.schedule.rate, weight_decay=0.1, fused=True)
    for step in loop.steps(network, optimizer):
        size = next(size for until, size in sizes.items() if step < until * loop.schedule.steps)
        index = loop.batch_indices(train_indices, step)
        crop = faces.crops(index, network.WINDOW, size, JITTER)
        crop = torch.where(bernoulli(crop, 0.5), crop.flip(3), crop)
        crop = (crop * (uniform(crop, 0.85, 1.1) * uniform(crop, 0.97, 1.03, 3))).clamp_(0, 1)
        with run.autocast():
            logits = network(crop)
        truth = faces.labels[index].float()
        loop.optimise(optimizer, loss=functional.binary_cross_entropy_with_logits(logits, truth))
    return network.eval(), _test(run, network)


def train(run: Run, loop: Loop) -> tuple[AttributeNetwork, dict[str, float]]:
    return _fit(run, loop, AttributeNetwork(), {0.45: 96, 0.78: 128, 1: AttributeNetwork.SIZE})


def train_classifier(run: Run, loop: Loop) -> tuple[AttributeNetwork, dict[str, float]]:
    return _fit(run, loop, FaceClassifier(), {1: FaceClassifier.SIZE})
