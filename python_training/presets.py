"""Every setting of training, and the presets that give them values."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from python_training.errors import TrainingError

BackboneName = Literal["resnet18.a1_in1k", "vgg16.tv_in1k", "convnext_tiny.fb_in22k"]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    """For each process."""
    rate: float
    anneal: bool = True
    """Warm up, then let the rate fall along a cosine."""


@dataclass(frozen=True)
class Ranking(Schedule):
    backbones: tuple[BackboneName, ...] = ("convnext_tiny.fb_in22k", "resnet18.a1_in1k")
    """The discriminator looks through the last."""
    objective: Literal["score", "class"] = "score"
    """Predict the rating, or only tell Y from X."""


@dataclass(frozen=True)
class Losses(Schedule):
    """The weights that all generators have. The paper's loss is what remains at these defaults."""

    adversarial: float = 1
    identity: float = 0
    rating: float = 0
    fairness: float = 0
    """Against changing the eyes and nose of one face more than another's."""
    rails: float = 0
    """Against a warp that the guard rails would have to shrink."""


@dataclass(frozen=True)
class Geometry(Losses):
    residual: bool = True
    pull: float = 1
    """Towards no change or, without `residual`, towards a face of Y."""
    features: float = 0


@dataclass(frozen=True)
class Appearance(Losses):
    pixel: float = 0
    variation: float = 0
    tone: float = 0
    texture: float = 0
    care: float = 0
    """For lifting dark circles and brightening teeth, which the ranker hardly rewards."""
    consistency: float = 0
    """Of the one-pass network only."""


@dataclass(frozen=True)
class Translation(Schedule):
    architecture: Literal["small", "stargan"] = "small"
    width: int = 64
    """Of StarGAN's first layers."""
    adversarial: float = 1
    classification: float = 0.13
    reconstruction: float = 1
    """StarGAN's cycle. The small translator has none, and pays for the size of its change."""


_TWO_STEP = Appearance(
    800,
    32,
    1.5e-3,
    adversarial=0.05,
    identity=0.35,
    rating=1,
    pixel=1,
    variation=0.1,
    tone=1,
    texture=0.6,
    care=1,
)
_ONE_PASS = replace(_TWO_STEP, steps=500, rate=7e-4, fairness=1, rails=0.1, consistency=0.3)


@dataclass(frozen=True)
class Preset:
    seed: int = 0
    pretrained: str = "hub"
    """Where ImageNet weights come from: "hub", "none" or a folder."""
    descriptor: str = ""
    """The user's own face descriptor, as a `.pt2` file."""
    precision: Literal["bf16", "fp32"] = "bf16"
    top_share: float = 0.2
    """The share of each group that makes up Y."""
    generator: Literal["moves", "painter"] = "moves"
    least_amounts: tuple[float, ...] = (0.9, 0.9, 0, 0, 0.9, 0, 0)
    """Left to itself, the planner skips the skin that the ranker does not look at."""
    most_amounts: tuple[float, ...] = (2.0, 2.0, 1.3, 1.3, 1.3, 0.6, 0.8)
    """Spots, bumps, shadows, shine, blotches, hollows, flushes."""
    most_dials: tuple[float, ...] = (0.6, 0.9, 1.2, 0.6, 1.0, 0.6, 1.0)
    """Lashes, whites, brow depth, lip colour, lip depth, sparkle, teeth."""
    ranker: Ranking = Ranking(1000, 64, 1e-3)
    identity: Schedule = Schedule(3000, 256, 2e-3)
    skin: Schedule = Schedule(4000, 128, 4e-3)
    healer: Schedule = Schedule(7000, 128, 4e-3)
    geometry: Geometry = Geometry(
        400, 32, 2e-3, adversarial=0.02, identity=1.5, rating=1, fairness=1, rails=0.1, pull=0.002
    )
    extractor: Schedule = Schedule(1000, 64, 2e-3)
    appearance: Appearance = _TWO_STEP
    unified: Appearance = _ONE_PASS
    scorer: Schedule = Schedule(780, 32, 1e-3)
    attributes: Schedule = Schedule(3400, 48, 2e-3)
    classifier: Schedule = Schedule(1200, 32, 2e-3)
    translator: Translation = Translation(3300, 15, 1e-3)


_PAPER_GAN = Appearance(
    15_000, 8, 1e-4, anneal=False, adversarial=10, identity=1, pixel=5, variation=1e-5
)
PRESETS = {
    "default": Preset(),
    "paper": Preset(
        top_share=3702 / 7798,
        generator="painter",
        ranker=Ranking(1200, 64, 1e-3, backbones=("vgg16.tv_in1k",), objective="class"),
        geometry=Geometry(3000, 256, 1e-4, anneal=False, residual=False, features=1),
        appearance=_PAPER_GAN,
        unified=replace(_PAPER_GAN, consistency=1e3),
        translator=Translation(
            200_000, 16, 1e-4, architecture="stargan", classification=1, reconstruction=10
        ),
    ),
}


def _checked(name: str, value: Any, kind: Any, old: Any) -> Any:
    if get_origin(kind) is tuple:
        items = list(value) if isinstance(value, list | tuple) else [value]
        item = get_args(kind)[0]
        if not items or (item is float and len(items) != len(old)):
            raise TrainingError(f"{name} must be a list like {json.dumps(old)}, not {value!r}")
        return tuple(_checked(name, each, item, None) for each in items)
    if get_origin(kind) is Literal:
        valid, wanted = value in get_args(kind), " or ".join(get_args(kind))
    elif kind is float:
        valid, wanted = type(value) in (int, float) and 0 <= value < math.inf, "a number from 0 up"
    elif kind is int:
        least = {"seed": 0, "batch": 2}.get(name.rpartition(".")[2], 1)
        valid, wanted = type(value) is int and value >= least, f"a whole number from {least} up"
    else:
        valid, wanted = type(value) is kind, "true or false" if kind is bool else "text"
    if not valid:
        raise TrainingError(f"{name} must be {wanted}, not {value!r}")
    return value


def changed(settings: Any, changes: Mapping[str, Any], prefix: str = "") -> Any:
    """Keys look like `ranker.steps`. `*.steps` stands for every stage's."""
    kinds = get_type_hints(type(settings))
    for key, value in changes.items():
        name, _, rest = key.partition(".")
        stages = [field.name for field in fields(settings) if is_dataclass(kinds[field.name])]
        if rest and (name in stages or (name == "*" and stages)):
            for stage in stages if name == "*" else [name]:
                inner = changed(getattr(settings, stage), {rest: value}, f"{stage}.")
                settings = replace(settings, **{stage: inner})
        elif key in kinds and key not in stages:
            value = _checked(prefix + key, value, kinds[key], getattr(settings, key))
            settings = replace(settings, **{key: value})
        else:
            names = [f"{prefix}{name}{'.*' * (name in stages)}" for name in kinds]
            raise TrainingError(f"there is no setting {prefix + key!r}; try {', '.join(names)}")
    return settings
