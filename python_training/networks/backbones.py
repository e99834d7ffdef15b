"""Image backbones, laid out so that timm's ImageNet weights load into them."""

from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from python_training.errors import TrainingError


class Backbone(nn.Module):
    """Takes RGB from 0 to 1."""

    widths: tuple[int, ...]
    """Of each level. The discriminator sees the first four."""
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", (0.485, 0.456, 0.406)), ("std", (0.229, 0.224, 0.225))):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def _levels(self, x: Tensor) -> Iterator[Tensor]:
        raise NotImplementedError

    def levels(self, image: Tensor, count: int | None = None) -> list[Tensor]:
        x = ((image - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        return list(islice(self._levels(x), count))


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())))


class ResNet18(Backbone):
    widths = (64, 64, 128, 256, 512)

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_ResidualBlock(wide, wider), _ResidualBlock(wider, wider))
            for wide, wider in pairwise(self.widths)
        )

    def _levels(self, x: Tensor) -> Iterator[Tensor]:
        yield (x := self.bn1(self.conv1(x)).relu())
        x = nn.functional.max_pool2d(x, 3, 2, 1)
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            yield (x := layer(x))


class Vgg16(Backbone):
    """Its levels are convolutions 2, 4, 7 and 10, as in the paper, and then the last."""

    widths = (64, 128, 256, 512, 512)

    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for width, depth in zip(self.widths, (2, 2, 3, 3, 3), strict=True):
            for _ in range(depth):
                self.features.append(nn.Conv2d(inputs, width, 3, padding=1)).append(nn.ReLU())
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def _levels(self, x: Tensor) -> Iterator[Tensor]:
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                yield x
            x = layer(x)


class _ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _ConvNextBlock(nn.Module):
    DROP_PATH = 0.1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)}
        )
        self.gamma = nn.Parameter(torch.full((width,), 1e-2))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.mlp["fc1"](self.norm(self.conv_dw(x).permute(0, 2, 3, 1)))
        change: Tensor = self.mlp["fc2"](nn.functional.gelu(hidden))
        kept = nn.functional.dropout(x.new_ones(len(x), 1, 1, 1), self.DROP_PATH, self.training)
        return x + (change * (self.gamma * kept).to(change.dtype)).permute(0, 3, 1, 2)


class ConvNextTiny(Backbone):
    widths = (96, 192, 384, 768)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 96, 4, 4), _ChannelNorm(96))
        self.stages = nn.ModuleList()
        for width, depth in zip(self.widths, (3, 3, 9, 3), strict=True):
            stage = nn.Sequential()
            if self.stages:
                halve = nn.Conv2d(width // 2, width, 2, 2)
                stage.add_module("downsample", nn.Sequential(_ChannelNorm(width // 2), halve))
            stage.add_module(
                "blocks", nn.Sequential(*(_ConvNextBlock(width) for _ in range(depth)))
            )
            self.stages.append(stage)

    def _levels(self, x: Tensor) -> Iterator[Tensor]:
        x = self.stem(x)
        for stage in self.stages:
            yield (x := stage(x))


BACKBONES: dict[str, type[Backbone]] = {
    "resnet18.a1_in1k": ResNet18,
    "vgg16.tv_in1k": Vgg16,
    "convnext_tiny.fb_in22k": ConvNextTiny,
}


def load_pretrained(backbone: Backbone, origin: str) -> None:
    """`origin` is "hub", "none", or a folder with a file `<name>.safetensors` for each backbone."""
    if origin == "none":
        return
    (name,) = (name for name, kind in BACKBONES.items() if isinstance(backbone, kind))
    from huggingface_hub import hf_hub_download

    try:
        path = Path(origin) / f"{name}.safetensors"
        if origin == "hub":
            path = Path(hf_hub_download(f"timm/{name}", "model.safetensors"))
        state = load_file(path)
    except OSError as error:
        raise TrainingError(
            f"cannot get the weights of timm/{name} ({error}). Without a connection, put "
            f"{name}.safetensors into a folder and give --set pretrained=FOLDER"
        ) from error
    backbone.load_state_dict({key: state[key] for key in backbone.state_dict()})
