"""The outcome of processing one file, and its description for the console and the report."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from fagans_fast.retouch.edit import Face


class Result(StrEnum):
    RETOUCHED = "retouched"
    UNTOUCHED = "untouched"
    """Written with unchanged pixels."""
    FINISHED = "already finished"
    EARLIER_OUTPUT = "earlier output"
    """Skipped, since it would be retouched twice."""
    IGNORED = "not an image"
    FAILED = "failed"


@dataclass
class Outcome:
    """All fields except the thumbnail make up the `--json` line."""

    input: str
    output: str | None
    status: Result
    faces: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    thumbnail: bytes | None = None


def summary(face: Face) -> dict[str, Any]:
    return {
        "index": face.index,
        "box": list(face.box),
        "confidence": round(float(face.confidence), 3),
        "skipped": face.skipped,
        "reduced": face.reduced,
    }


def describe(faces: list[dict[str, Any]]) -> list[str]:
    lines = []
    for face in faces:
        left, top, right, bottom = face["box"]
        verdict = f"retouched less, {face['reduced']}" if face["reduced"] else "retouched"
        verdict = f"skipped, {face['skipped']}" if face["skipped"] else verdict
        lines.append(
            f"face {face['index']} ({right - left} x {bottom - top} at {left}, {top}): {verdict}"
        )
    return lines or ["no face found: nothing was retouched"]
