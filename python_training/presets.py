"""Every setting of training, and the presets that give them values.

The names of these classes and fields are stored in runs (see `pipeline.fingerprint`), so they
cannot change. X and Y are the paper's low-rated and top-rated faces.
"""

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
    """Faces per step in each process."""
    rate: float
    """The peak learning rate."""
    anneal: bool = True
    """Linear warm-up, then cosine decay."""


@dataclass(frozen=True)
class Ranking(Schedule):
    backbones: tuple[BackboneName, ...] = ("convnext_tiny.fb_in22k", "resnet18.a1_in1k")
    """The appearance discriminator uses the features of the last one."""
    objective: Literal["score", "class"] = "score"
    """Predict the rating, or only tell Y from X."""


@dataclass(frozen=True)
class Losses(Schedule):
    """The loss weights that all generators have. The defaults leave the paper's loss."""

    adversarial: float = 1
    identity: float = 0
    rating: float = 0
    fairness: float = 0
    """Penalises changing the eyes and nose of one face more than another's."""
    rails: float = 0
    """Penalises a warp that the guard rails would have to shrink."""


@dataclass(frozen=True)
class Geometry(Losses):
    residual: bool = True
    pull: float = 1
    """The L2 loss towards no change or, without `residual`, towards a face of Y."""
    features: float = 0


@dataclass(frozen=True)
class Appearance(Losses):
    pixel: float = 0
    variation: float = 0
    tone: float = 0
    texture: float = 0
    care: float = 0
    """Rewards lifting dark circles and brightening teeth, which the ranker hardly does."""
    consistency: float = 0
    """Of the one-pass network only."""


@dataclass(frozen=True)
class Translation(Schedule):
    architecture: Literal["small", "stargan"] = "small"
    width: int = 64
    """Of StarGAN's first layers."""
    adversarial: float = 0.6
    classification: float = 0.22
    reconstruction: float = 1
    """StarGAN's cycle loss. For the small translator, a penalty on the size of its change."""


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
    """`AppearanceNetwork` ("moves"), or the paper's `ImageToImageGenerator` ("painter")."""
    least_amounts: tuple[float, ...] = (0.9, 0.9, 0, 0, 0.9, 0, 0)
    """Minimum of each skin operation. At 0, the network skips skin that the ranker ignores."""
    most_amounts: tuple[float, ...] = (2.0, 2.0, 1.3, 1.3, 1.3, 0.6, 0.8)
    """Maximum of each skin operation: spots, bumps, shadows, shine, blotches, hollows, flushes."""
    most_dials: tuple[float, ...] = (0.6, 0.9, 1.2, 0.6, 1.0, 0.6, 1.0)
    """Maximum feature strengths: lashes, whites, brows, lip colour, lip depth, sparkle, teeth."""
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
    translator: Translation = Translation(900, 15, 1e-3)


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
            200_000,
            16,
            1e-4,
            architecture="stargan",
            adversarial=1,
            classification=1,
            reconstruction=10,
        ),
    ),
}


def _validate(name: str, value: Any, annotation: Any, old: Any) -> Any:
    if get_origin(annotation) is tuple:
        items = list(value) if isinstance(value, list | tuple) else [value]
        item = get_args(annotation)[0]
        if not items or (item is float and len(items) != len(old)):
            raise TrainingError(f"{name} must be a list like {json.dumps(old)}, not {value!r}")
        return tuple(_validate(name, each, item, None) for each in items)
    if get_origin(annotation) is Literal:
        valid, wanted = value in get_args(annotation), " or ".join(get_args(annotation))
    elif annotation is float:
        valid, wanted = type(value) in (int, float) and 0 <= value < math.inf, "a number from 0 up"
    elif annotation is int:
        minimum = {"seed": 0, "batch": 2}.get(name.rpartition(".")[2], 1)
        valid, wanted = type(value) is int and value >= minimum, f"a whole number from {minimum} up"
    else:
        valid, wanted = type(value) is annotation, "true or false" if annotation is bool else "text"
    if not valid:
        raise TrainingError(f"{name} must be {wanted}, not {value!r}")
    return value


def with_changes(settings: Any, changes: Mapping[str, Any], prefix: str = "") -> Any:
    """A copy with those changes. Keys look like `ranker.steps`, or `*.steps` for every stage."""
    annotations = get_type_hints(type(settings))
    for key, value in changes.items():
        name, _, rest = key.partition(".")
        stages = [field.name for field in fields(settings) if is_dataclass(annotations[field.name])]
        if rest and (name in stages or (name == "*" and stages)):
            for stage in stages if name == "*" else [name]:
                inner = with_changes(getattr(settings, stage), {rest: value}, f"{stage}.")
                settings = replace(settings, **{stage: inner})
        elif key in annotations and key not in stages:
            value = _validate(prefix + key, value, annotations[key], getattr(settings, key))
            settings = replace(settings, **{key: value})
        else:
            names = [f"{prefix}{name}{'.*' * (name in stages)}" for name in annotations]
            raise TrainingError(f"there is no setting {prefix + key!r}; try {', '.join(names)}")
    return settings
