"""Edits as files: NumPy's zip of arrays, with a versioned JSON description and no pickles."""

import io
import json
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fagans_fast import _core
from fagans_fast.alignment import Pose
from fagans_fast.edit import Edit, Face, Reason, checked_faces
from fagans_fast.errors import EditsError
from fagans_fast.files.atomic import write_atomically
from fagans_fast.options import check_number, checked_path
from fagans_fast.sources import FilePath

FORMAT = 1
TRANSFORMS = ("to_crop", "to_mesh", "to_gain")
ARRAYS = (*TRANSFORMS, "mesh", "gain")
# RuntimeError is the zip reader's word for a flipped bit that reads as a password or a new codec.
DAMAGE = (
    LookupError,
    ValueError,
    TypeError,
    EOFError,
    OSError,
    RuntimeError,
    BadZipFile,
    zlib.error,
)


def save_edits(edits: Iterable[Face], path: FilePath) -> None:
    """Writes the faces that `Enhancer.plan` returned."""
    from fagans_fast.files.kinds import SUFFIXES

    data, path = pack(checked_faces(edits)), checked_path("path", path)
    if path.suffix.lower() in SUFFIXES and path.exists():
        raise ValueError(f"{path} is a photo: save the edits beside it, as {path.name}.edits.npz")
    write_atomically(path, data)


def load_edits(path: FilePath) -> list[Face]:
    """The faces, for `Enhancer.render`."""
    return unpack(checked_path("path", path).read_bytes(), str(path))


def resize_edits(edits: Iterable[Face], size: tuple[int, int]) -> list[Face]:
    """The edits for the same picture at another width and height."""
    sides = list(size) if np.iterable(size) else []
    if len(sides) != 2:
        raise ValueError(f"size must be (width, height), not {size!r}")
    for side in sides:
        check_number("a side of size", side, 1, whole=True)
        if side > _core.MAX_SIDE:
            raise ValueError(f"no side of size may pass {_core.MAX_SIDE} pixels")
    return [_resized(face, *map(int, sides)) for face in checked_faces(edits)]


def pack(edits: Iterable[Face]) -> bytes:
    faces, arrays = [], dict[str, Any]()
    for number, face in enumerate(edits):
        faces.append(
            {
                "index": face.index,
                "box": face.box,
                "size": float(face.size),
                "pose": face.pose,
                "confidence": float(face.confidence),
                "image_size": face.image_size,
                "skipped": face.skipped and face.skipped.name,
                "reduced": face.reduced and face.reduced.name,
            }
        )
        arrays[f"{number}/landmarks"] = face.landmarks
        if face.edit:
            arrays |= {f"{number}/{name}": getattr(face.edit, name) for name in ARRAYS}
    description = json.dumps({"format": FORMAT, "faces": faces}).encode()
    file = io.BytesIO()
    np.savez_compressed(file, edits=np.frombuffer(description, np.uint8), **arrays)
    return file.getvalue()


def unpack(data: bytes, name: str) -> list[Face]:
    try:
        with np.load(io.BytesIO(data)) as stored:
            description = json.loads(stored["edits"].tobytes())
            if (format := description["format"]) <= FORMAT:
                return [_face(face, stored, f"{n}/") for n, face in enumerate(description["faces"])]
    except DAMAGE:
        raise EditsError(f"{name} is damaged, or is not a file of saved edits") from None
    raise EditsError(
        f"{name} has format {format}, and this release reads up to {FORMAT}: upgrade fagans_fast"
    )


def _face(face: dict[str, Any], stored: Any, prefix: str) -> Face:
    edit = None
    if prefix + "gain" in stored:
        edit = Edit(**{name: stored[prefix + name] for name in ARRAYS})
    return Face(
        index=face["index"],
        box=tuple(face["box"]),
        size=face["size"],
        landmarks=stored[prefix + "landmarks"],
        pose=Pose(*face["pose"]),
        confidence=face["confidence"],
        image_size=tuple(face["image_size"]),
        edit=edit,
        skipped=face["skipped"] and Reason[face["skipped"]],
        reduced=face["reduced"] and Reason[face["reduced"]],
    )


def _resized(face: Face, width: int, height: int) -> Face:
    old_width, old_height = face.image_size
    if (width, height) == face.image_size:
        return face
    # Either size may have been rounded from the other.
    if abs(width * old_height - height * old_width) > max(width, height, old_width, old_height):
        swapped = abs(height * old_height - width * old_width) <= max(width, height)
        raise EditsError(
            f"the edits are for a picture of {old_width} x {old_height} pixels, and "
            f"{width} x {height} has another shape: it has been cropped or turned"
            + ", or the size has its height first"
            * swapped
        )
    x, y = width / old_width, height / old_height
    # Pixel centres lie on whole numbers, so the picture's corner is half a pixel further out.
    shift = np.array([x - 1, y - 1, 0]) / 2
    to_old = np.array([[1 / x, 0, -shift[0] / x], [0, 1 / y, -shift[1] / y], [0, 0, 1]])
    left, top, right, bottom = face.box
    edit = face.edit and replace(
        face.edit, **{name: getattr(face.edit, name) @ to_old for name in TRANSFORMS}
    )
    return replace(
        face,
        box=(round(left * x), round(top * y), round(right * x), round(bottom * y)),
        size=face.size * y,
        landmarks=(face.landmarks * (x, y, x) + shift).astype(face.landmarks.dtype),
        image_size=(width, height),
        edit=edit,
    )
