"""The geometry code, and the networks that work on it."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from fagans_fast._core import CROP_SIZE
from python_training.networks.layers import convolution, init_constant

CODE = 32
HIDDEN = 64


class ShapeCode(nn.Module):
    """The PCA of the mesh's edge lengths, each component scaled to unit variance.

    The paper takes the lengths themselves. With logarithms, a short edge counts like a long one.
    """

    mean: Tensor
    basis: Tensor
    scale: Tensor

    def __init__(self, edges: int, logarithmic: bool) -> None:
        super().__init__()
        self.logarithmic = logarithmic
        self.register_buffer("mean", torch.zeros(edges))
        self.register_buffer("basis", torch.zeros(CODE, edges))
        self.register_buffer("scale", torch.ones(CODE))

    def _values(self, log_lengths: Tensor) -> Tensor:
        return log_lengths if self.logarithmic else log_lengths.exp() / CROP_SIZE

    def fit(self, log_lengths: Tensor) -> float:
        """Returns the share of the variance that the code keeps."""
        values = self._values(log_lengths).double().cpu()
        variances, vectors = torch.linalg.eigh(values.T.cov())
        self.mean.copy_(values.mean(0))
        self.basis.copy_(vectors.T.flip(0)[:CODE])
        self.scale.copy_(variances.flip(0)[:CODE].clamp(min=1e-6 * variances[-1]).sqrt())
        return float(variances[-CODE:].sum() / variances.sum())

    def forward(self, log_lengths: Tensor) -> Tensor:
        return (self._values(log_lengths) - self.mean) @ self.basis.T / self.scale

    def edge_changes(self, change: Tensor) -> Tensor:
        return change * self.scale @ self.basis

    def log_ratios(self, log_lengths: Tensor, change: Tensor) -> Tensor:
        if self.logarithmic:
            return self.edge_changes(change)
        return (1 + self.edge_changes(change) / self._values(log_lengths)).clamp(min=0.1).log()


class Perceptron(nn.Module):
    """The paper's five layers, for the generator and the discriminator alike."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise((inputs, *[HIDDEN] * 4)))
        self.last = nn.Linear(HIDDEN, outputs)

    def features(self, x: Tensor) -> list[Tensor]:
        return [x := layer(x).relu() for layer in self.hidden]

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.last(self.features(x)[-1])
        return output


class ShapeGenerator(nn.Module):
    """From the log lengths of the mesh's edges to how much each should change.

    The paper predicts the new code itself, which pulls every face to the mean face. `residual`
    predicts the change.
    """

    def __init__(self, edges: int, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        self.code = ShapeCode(edges, logarithmic=residual)
        self.layers = Perceptron(CODE, CODE)
        if residual:
            init_constant(self.layers.last)

    def change(self, code: Tensor) -> Tensor:
        output: Tensor = self.layers(code)
        return output if self.residual else output - code

    def forward(self, log_lengths: Tensor) -> Tensor:
        return self.code.log_ratios(log_lengths, self.change(self.code(log_lengths)))


class Extractor(nn.Sequential):
    """The paper's E: from a crop to its geometry code."""

    def __init__(self) -> None:
        widths, strides = (32, 64, 128, 128, 128, 128, 64, 32, 16), (2, 2, 1, 1, 1, 2, 2, 2)
        super().__init__(
            convolution(3, widths[0], size=9),
            *(convolution(*pair, s) for pair, s in zip(pairwise(widths), strides, strict=True)),
            nn.Flatten(),
            nn.Linear(784, 512),
            nn.ReLU(),
            nn.Linear(512, CODE),
        )
