"""Every option, declared once.

The Python calls, the command, presets, the HTTP API and the Studio take their names, defaults,
ranges and help from here. Each group is a `TypedDict`, so type checkers know the options too.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, TypedDict, TypeVar

from fagans_fast.base.checks import check_choice, check_flag, check_number
from fagans_fast.models.bundle import BUILT_IN, DEFAULT_MODEL, METHODS, ModelName

Function = TypeVar("Function", bound=Callable[..., Any])
FaceChoice = Iterable[int] | Callable[[Any], bool] | None
"""Face numbers, or a function that takes a `Face`."""
PerFace = Mapping[int, Mapping[str, float]] | None

MAX_MEGAPIXELS = 250.0
SMALLEST_SEARCH = 16
"""In pixels. The networks cannot tell a smaller face from any other blob."""
CEILINGS = {"shape": 1.5, "skin": 1.25, "eyes": 1.6, "lips": 1.6}
"""The parts of an edit, in the renderer's order, and what each one's factor levels off at.

At 1.25 the skin has lost all the unevenness that the model sees, and more would invert it.
"""


@dataclass(frozen=True)
class Option:
    help: str
    kind: type | None = None
    """Its type in a command, a preset or a request. None for an option that only Python has."""
    default: Any = None
    minimum: float | None = None
    choices: tuple[str, ...] = ()
    metavar: str | None = None

    def check(self, name: str, value: object) -> None:
        """Masks, paths and face numbers are checked later, against the photo."""
        if value is None and self.default is None:
            return
        if self.choices:
            check_choice(name, value, self.choices)
        elif self.minimum is not None:
            check_number(name, value, self.minimum, whole=self.kind is int)
        elif self.kind is bool:
            check_flag(name, value)


@dataclass(frozen=True)
class Slider(Option):
    parts: tuple[str, ...] = ()
    """The keys of `CEILINGS` that it multiplies."""
    label: str | None = None
    """In the Studio, which leaves out a slider that has none."""


def slider(help: str, parts: Iterable[str], label: str | None = None) -> Slider:
    return Slider(f"scales {help}", float, 1.0, 0, metavar="X", parts=tuple(parts), label=label)


def number(help: str, minimum: float, default: float | None = None, metavar: str = "N") -> Option:
    return Option(help, float, default, minimum, metavar=metavar)


def choice(help: str, choices: Iterable[str], default: str | None = None) -> Option:
    return Option(help, str, default, choices=tuple(choices))


def flag(help: str) -> Option:
    return Option(help, bool, False)


class Strength(TypedDict, total=False):
    """Apart from the other sliders, since calls also take it by position."""

    strength: Annotated[
        float,
        slider(
            "the whole edit; 0 changes nothing, and above 1 it levels off", CEILINGS, "Strength"
        ),
    ]


class PartSliders(TypedDict, total=False):
    geometry: Annotated[float, slider("the change of shape", ["shape"], "Shape")]
    appearance: Annotated[float, slider("skin, eyes and lips together", ["skin", "eyes", "lips"])]
    skin: Annotated[float, slider("the evening of the skin", ["skin"], "Skin")]
    eyes: Annotated[float, slider("the definition of eyes and brows", ["eyes"], "Eyes")]
    lips: Annotated[float, slider("the colour of the lips", ["lips"], "Lips")]


class SliderOptions(Strength, PartSliders, total=False):
    pass


class SearchOptions(TypedDict, total=False):
    quality: Annotated[str, choice("fast leaves out the finer work", ["best", "fast"], "best")]
    min_face: Annotated[
        float | None,
        number(
            "search down to faces this many pixels tall, and skip smaller ones",
            SMALLEST_SEARCH,
            metavar="PIXELS",
        ),
    ]


class ChoiceOptions(SearchOptions, total=False):
    faces: Annotated[
        FaceChoice,
        Option("retouch only these faces, numbered from 0 and from the left", list, metavar="0,2"),
    ]


class MaskOptions(TypedDict, total=False):
    per_face: Annotated[PerFace, Option("other sliders for some faces: {1: {'skin': 0.5}}")]
    keep: Annotated[
        Any,
        Option("a mask of the picture's size, white where nothing may change", str, metavar="MASK"),
    ]


class InputOptions(TypedDict, total=False):
    bgr: Annotated[bool, flag("the array's channels are in OpenCV's order")]
    max_megapixels: Annotated[
        float, number("refuse a larger picture before decoding it", 0, MAX_MEGAPIXELS)
    ]


class OutputOptions(TypedDict, total=False):
    out: Annotated[Any, Option("an array to render into and return, which may be the image")]
    strip_metadata: Annotated[bool, flag("keep only the colour profile and the orientation")]


class ModelOptions(TypedDict, total=False):
    model: Annotated[
        ModelName | None,
        Option(
            f"{', '.join(BUILT_IN)} or a model's folder; the default is {DEFAULT_MODEL}, "
            "and only classic allows commercial use",
            str,
        ),
    ]
    method: Annotated[
        str | None, choice("how the shape is changed; the default is the model's best", METHODS)
    ]
    device: Annotated[
        str, choice("auto takes the GPU if it works", ["auto", "cpu", "cuda"], "auto")
    ]


class EngineOptions(ModelOptions, total=False):
    threads: Annotated[
        int | None, Option("the cores to use; the default is all", int, minimum=1, metavar="N")
    ]


class FolderOptions(TypedDict, total=False):
    json: Annotated[bool, flag("print a line of JSON for each file")]
    compare: Annotated[bool, flag("write each face before and after, beside the output")]
    report: Annotated[bool, flag("write one HTML contact sheet")]
    save_edits: Annotated[bool, flag("write the edits beside the output, for --edits")]
    layers: Annotated[bool, flag("write the gain and the displacement as 16-bit TIFF files")]


class VideoOptions(TypedDict, total=False):
    codec: Annotated[
        str | None,
        Option("h264, hevc, vp9, av1, prores or ffv1; the default is the input's, or h264", str),
    ]
    crf: Annotated[float | None, number("lower is finer; the default is visually lossless", 0)]


# What each call takes.
class ReadOptions(SearchOptions, InputOptions, total=False):
    pass


class PlanOptions(ChoiceOptions, InputOptions, total=False):
    pass


class RenderOptions(PartSliders, MaskOptions, InputOptions, OutputOptions, total=False):
    pass


class EnhanceOptions(RenderOptions, ChoiceOptions, total=False):
    pass


class OneCallOptions(EnhanceOptions, ModelOptions, total=False):
    pass


class AllOptions(Strength, EnhanceOptions, EngineOptions, FolderOptions, VideoOptions, total=False):
    pass


@cache
def declared(group: type) -> dict[str, Any]:
    """Each `Option` of a group, by its name."""
    return {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}


@cache
def _defaults(group: type) -> dict[str, Any]:
    return {name: option.default for name, option in declared(group).items()}


OPTIONS: dict[str, Option] = declared(AllOptions)
SLIDERS: dict[str, Slider] = declared(SliderOptions)


def resolve(given: Mapping[str, Any], group: type) -> dict[str, Any]:
    """A value for every option of the group: the given one, checked, or else the default."""
    options = declared(group)
    for name, value in given.items():
        if name not in options:
            raise TypeError(f"there is no option {name!r}")
        options[name].check(name, value)
    return {**_defaults(group), **given}


def face_numbers(text: str) -> list[int]:
    """`faces`, as a command or a request writes it."""
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"expected numbers such as 0,2, not {text!r}") from None


def takes(group: type) -> Callable[[Function], Function]:
    """Shows a function's `**options` one by one to `help` and `inspect.signature`."""

    def describe(function: Function) -> Function:
        signature, options = inspect.signature(function), declared(group)
        *own, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in options.items()
        ]
        listed = OPTIONS | options
        lines = [f"    {p.name}: {listed[p.name].help}" for p in own + keywords if p.name in listed]
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        vars(function)["__signature__"] = signature.replace(parameters=own + keywords)
        return function

    return describe


class Sliders(Mapping[str, float]):
    """A value for every slider."""

    def __init__(self, **values: float) -> None:
        self._values: dict[str, float] = resolve(values, SliderOptions)

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "Sliders":
        return cls(**{name: options[name] for name in SLIDERS if name in options})

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def changed(self, entry: Mapping[str, float]) -> "Sliders":
        """With an entry of `per_face` applied."""
        if not isinstance(entry, Mapping):
            raise TypeError(
                f"each entry of per_face must look like {{'strength': 0.5}}, not {entry!r}"
            )
        for name in entry:
            check_choice("a setting in per_face", name, SLIDERS)
        return Sliders(**{**self._values, **entry})

    @cached_property
    def factors(self) -> tuple[float, ...]:
        """One for each part in `CEILINGS`: the product of its sliders, levelling off above 1."""
        factors = []
        for part, ceiling in CEILINGS.items():
            values = (self._values[name] for name, each in SLIDERS.items() if part in each.parts)
            # Capped first: a product that overflows would give NaN when it meets a zero.
            asked = math.prod(float(min(value, 1e6)) for value in values)
            room = ceiling - 1
            factors.append(asked if asked <= 1 else 1 + room * math.tanh((asked - 1) / room))
        return tuple(factors)
