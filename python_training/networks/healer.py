"""The network that finds spots, and predicts the log gain that removes each."""

from torch import Tensor, nn
from torch.nn import functional

from python_training.networks.layers import convolution, init_constant, upsample

MAX_GAIN = 0.6
# Smaller outputs are noise, and would change pores.
DEAD_ZONE = 0.006


class Healer(nn.Module):
    """From log RGB at normal exposure, with sides that divide by 8, to a log gain of its size.

    Spots multiply the skin's colour, so in logarithms they are alike on every tone.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to_half = convolution(3, 16, 2, size=4)
        self.to_quarter = convolution(16, 32, 2)
        self.to_eighth = nn.Sequential(
            convolution(32, 32, 2), convolution(32, 32), convolution(32, 32)
        )
        self.merge = convolution(32, 16)
        self.head = nn.Sequential(convolution(16, 16), last := nn.Conv2d(16, 12, 1))
        init_constant(last)

    def forward(self, log_crop: Tensor) -> Tensor:
        half = self.to_half(log_crop + 0.7)
        quarter = self.to_quarter(half)
        quarter = self.merge(quarter + upsample(self.to_eighth(quarter)))
        gain = functional.pixel_shuffle(self.head(half + upsample(quarter)).float(), 2) / 8
        if self.training:
            return gain
        return gain.clamp(-MAX_GAIN, MAX_GAIN) - gain.clamp(-DEAD_ZONE, DEAD_ZONE)
