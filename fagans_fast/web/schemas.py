"""What the API takes and gives. The OpenAPI description is made from these."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fagans_fast.options import OPTIONS, SLIDERS, SMALLEST_SEARCH, face_numbers
from fagans_fast.retouch.edit import Reason

Format = Literal["jpeg", "png", "webp", "tiff", "heic", "avif"]


def _slider(name: str) -> Any:
    return Field(1.0, ge=0, description=SLIDERS[name].help.capitalize())


class Options(BaseModel):
    """A misspelt option is an error, since the default would silently stand in for it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Search(Options):
    quality: Literal["best", "fast"] = Field("best", description="fast leaves out the finer work")
    min_face: float | None = Field(
        None, ge=SMALLEST_SEARCH, description="Search down to faces this tall, and skip smaller"
    )


class FaceOptions(Search):
    landmarks: bool = Field(False, description="Include each face's 468 points")


class Look(Options):
    strength: float = _slider("strength")
    geometry: float = _slider("geometry")
    appearance: float = _slider("appearance")
    skin: float = _slider("skin")
    eyes: float = _slider("eyes")
    lips: float = _slider("lips")
    faces: str | None = Field(None, description="Only these, such as 0,2, numbered from the left")

    def face_numbers(self) -> list[int] | None:
        try:
            return None if self.faces is None else face_numbers(self.faces)
        except ValueError as error:
            raise ValueError(f"faces: {error}") from None

    def sliders(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SLIDERS}


class Delivery(Look):
    strip_metadata: bool = Field(False, description=OPTIONS["strip_metadata"].help.capitalize())


class EnhanceOptions(Search, Delivery):
    format: Format | None = Field(None, description="The default is the upload's own")


class FoundFace(BaseModel):
    index: int = Field(description="Counted from 0, from left to right")
    box: tuple[int, int, int, int] = Field(description="Left, top, right and bottom, in pixels")
    size: float = Field(description="From forehead to chin, in pixels")
    pose: dict[str, float] = Field(description="yaw, pitch and roll, in degrees")
    confidence: float = Field(description="The detector's score, 0 to 1")
    skipped: Reason | None = Field(description="Why it would not be retouched")
    reduced: Reason | None = Field(description="Why it would be retouched less")
    landmarks: list[list[float]] | None = Field(description="x, y and depth, if asked for")


class FoundFaces(BaseModel):
    width: int = Field(description="Of the photo as it is displayed")
    height: int = Field(description="Of the photo as it is displayed")
    faces: list[FoundFace]


class About(BaseModel):
    version: str = Field(description="Of fagans_fast")
    model: str = Field(description="The model's name")
    method: str = Field(description="fa-gans, two-step or knn")
    terms: str = Field(description="The model's terms of use")
    commercial_use: bool = Field(description="Whether they allow it")
    max_upload: int = Field(description="The largest upload, in bytes")
    max_megapixels: float = Field(description="The largest photo")
    memory: int = Field(description="The bytes of uploads that it holds at one time")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, in words")
