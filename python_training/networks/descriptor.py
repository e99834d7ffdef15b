"""Face descriptors, for the identity loss."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from python_training.data.frame import IDENTITY_SIZE, IDENTITY_WINDOW
from python_training.networks.backbones import ResNet18

LENGTH = 256


class Descriptor(nn.Module):
    """Takes a face at 112 pixels, from -1 to 1, as most published descriptors do."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNet18()
        self.backbone.conv1.stride = (1, 1)  # It was pretrained on images twice as large.
        # No pooling, which would lose each feature's position.
        self.head = nn.Sequential(
            nn.Conv2d(512, 64, 1, bias=False),
            nn.BatchNorm2d(64),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(64 * 7 * 7, LENGTH, bias=False),
            nn.BatchNorm1d(LENGTH),
        )

    def forward(self, face: Tensor) -> Tensor:
        descriptor: Tensor = self.head(self.backbone.levels(face / 2 + 0.5)[-1])
        return descriptor


def describe(network: Callable[[Tensor], Tensor], crop: Tensor) -> Tensor:
    """Descriptors of length 1, for the product's crops."""
    left, top, side = IDENTITY_WINDOW
    window = crop[..., top : top + side, left : left + side]
    face = functional.interpolate(window, IDENTITY_SIZE, mode="bilinear", antialias=True)
    return functional.normalize(network(2 * face - 1).float())
