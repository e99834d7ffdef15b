"""The query options and JSON responses of the HTTP API, from which OpenAPI is generated."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from fagans_fast.options import OPTIONS, SLIDERS, SearchOptions, declared, face_numbers
from fagans_fast.retouch.edit import Reason

Format = Literal["jpeg", "png", "webp", "tiff", "heic", "avif"]
Model = TypeVar("Model", bound=BaseModel)


def _field(name: str, help_suffix: str = "") -> Any:
    """The default, range and help of the option that `options.py` declares under this name."""
    option = OPTIONS[name]
    return Field(option.default, ge=option.minimum, description=option.help + help_suffix)


def _annotation(name: str) -> Any:
    option = OPTIONS[name]
    kind: Any = Literal[option.choices] if option.choices else option.kind
    return kind | None if option.default is None else kind


def _with_options(names: Iterable[str]) -> Callable[[type[Model]], type[Model]]:
    """A class decorator that adds a field for each of these options."""
    fields: dict[str, Any] = {name: (_annotation(name), _field(name)) for name in names}
    return lambda model: create_model(model.__name__, __base__=model, **fields)


class Options(BaseModel):
    """Unknown names are rejected, or a misspelt option would silently get its default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@_with_options(declared(SearchOptions))
class SearchFields(Options):
    def search_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in declared(SearchOptions)}


@_with_options(SLIDERS)
class SliderFields(Options):
    def sliders(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SLIDERS}


class FaceOptions(SearchFields):
    landmarks: bool = Field(False, description="include each face's 468 landmarks")


class RetouchOptions(SliderFields):
    faces: str | None = _field("faces", f", as in {OPTIONS['faces'].metavar}")

    def face_numbers(self) -> list[int] | None:
        try:
            return None if self.faces is None else face_numbers(self.faces)
        except ValueError as error:
            raise ValueError(f"faces: {error}") from None


class DownloadOptions(RetouchOptions):
    strip_metadata: bool = _field("strip_metadata")


class EnhanceOptions(SearchFields, DownloadOptions):
    format: Format | None = Field(None, description="the output format; the default is the input's")


class FoundFace(BaseModel):
    index: int = Field(description="Counted from 0, from left to right")
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom, in pixels")
    size: float = Field(description="From forehead to chin, in pixels")
    pose: dict[str, float] = Field(description="yaw, pitch and roll, in degrees")
    confidence: float = Field(description="The detector's score, 0 to 1")
    skipped: Reason | None = Field(description="Why it would not be retouched")
    reduced: Reason | None = Field(description="Why it would be retouched less")
    landmarks: list[list[float]] | None = Field(description="x, y and depth, if requested")


class FoundFaces(BaseModel):
    width: int = Field(description="In pixels, as the photo is displayed")
    height: int = Field(description="In pixels, as the photo is displayed")
    faces: list[FoundFace]


class About(BaseModel):
    version: str = Field(description="The version of fagans_fast")
    model: str = Field(description="The model's name")
    method: str = Field(description="fa-gans, two-step or knn")
    terms: str = Field(description="The model's terms of use")
    commercial_use: bool = Field(description="Whether the terms allow commercial use")
    max_upload: int = Field(description="The largest upload, in bytes")
    max_megapixels: float = Field(description="The largest photo, in megapixels")
    memory: int = Field(description="The memory for uploads and responses, in bytes")


class Refusal(BaseModel):
    detail: str = Field(description="The error message")
