"""Saves, loads and resizes edits. The file is an `.npz` with versioned JSON, and no pickles."""

import io
import json
import zlib
from collections.abc import Iterable
from dataclasses import replace
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fagans_fast import _core
from fagans_fast.base.array_specs import ArraySpec, open_npz
from fagans_fast.base.checks import check_number, checked_path
from fagans_fast.errors import EditsError
from fagans_fast.faces.alignment import Pose
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.image.matching import Region
from fagans_fast.image.photo import Photo
from fagans_fast.io import face_thumbnails
from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.sources import FilePath
from fagans_fast.render.neighbours import with_neighbours
from fagans_fast.retouch.edit import GAIN_PLANES, NO_MESH, Edit, Face, Reason, checked_faces

FORMAT = 2
TRANSFORMS = ("to_crop", "to_mesh", "to_gain")
MAX_COORDINATE = 100.0 * _core.MAX_SIDE
ARRAYS = {
    **dict.fromkeys(TRANSFORMS, ArraySpec((2, 3), -MAX_COORDINATE, MAX_COORDINATE)),
    "mesh": ArraySpec((2, "rows", "columns")),
    "gain": ArraySpec(("planes", "height", "width")),
}
# Optional in format 2, and absent from format 1.
NEIGHBOURS = ArraySpec(("faces", POINT_COUNT, 2), -MAX_COORDINATE, MAX_COORDINATE)
THUMBNAIL = ArraySpec((face_thumbnails.SIZE, face_thumbnails.SIZE), 0, 255, whole=True)
MIN_PLANE_SIDE = min(NO_MESH.shape[1:])
# The unpacked arrays may take this many bytes, plus this many for each byte of the file.
BASE_LIMIT, LIMIT_PER_BYTE = 2**27, 50
# What a damaged file can raise. zipfile raises RuntimeError if a flipped bit reads as encryption or
# an unknown codec. An array's header is Python syntax, and can ask for any amount of memory.
READ_ERRORS = (
    *(LookupError, ValueError, TypeError, ArithmeticError, EOFError, OSError, RuntimeError),
    *(MemoryError, SyntaxError, TokenError, BadZipFile, zlib.error),
)


def save_edits(edits: Iterable[Face], path: FilePath) -> None:
    """Writes the faces that `Enhancer.plan` returned."""
    from fagans_fast.io.format_detection import SUFFIXES

    data, path = pack(checked_faces(edits)), checked_path("path", path)
    if path.suffix.lower() in SUFFIXES and path.exists():
        raise ValueError(f"{path} is a photo: save the edits beside it, as {path.name}.edits.npz")
    write_atomically(path, data)


def load_edits(path: FilePath) -> list[Face]:
    """The faces, for `Enhancer.render`."""
    return unpack(checked_path("path", path).read_bytes(), str(path))


def resize_edits(edits: Iterable[Face], size: tuple[int, int]) -> list[Face]:
    """Rescales edits for the same photo at another width and height."""
    sides = list(size) if np.iterable(size) else []
    if len(sides) != 2:
        raise ValueError(f"size must be (width, height), not {size!r}")
    for side in sides:
        check_number("a side of size", side, 1, whole=True)
        if side > _core.MAX_SIDE:
            raise ValueError(f"no side of size may pass {_core.MAX_SIDE} pixels")
    return [_resize_face(face, *map(int, sides)) for face in checked_faces(edits)]


def pack(edits: Iterable[Face], photo: Photo | None = None) -> bytes:
    """Serialises edits. If there are no faces, a thumbnail of the whole `photo` identifies it."""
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
        if face.thumbnail is not None:
            arrays[f"{number}/thumbnail"] = face.thumbnail
        if face.edit:
            names = [*ARRAYS, *["neighbours"] * bool(len(face.edit.neighbours))]
            arrays |= {f"{number}/{name}": getattr(face.edit, name) for name in names}
    if photo and not faces:
        arrays["thumbnail"] = face_thumbnails.thumbnail(Region.whole(photo))
    description = json.dumps({"format": FORMAT, "faces": faces}).encode()
    file = io.BytesIO()
    np.savez_compressed(file, edits=np.frombuffer(description, np.uint8), **arrays)
    return file.getvalue()


def unpack(data: bytes, name: str, photo: Photo | None = None) -> list[Face]:
    """Parses saved edits, and checks `photo` against a whole-photo thumbnail if there is one."""
    try:
        with open_npz(data, BASE_LIMIT + LIMIT_PER_BYTE * len(data)) as stored:
            description = json.loads(np.asarray(stored["edits"]).tobytes())
            check_number("format", format := description["format"], 1, whole=True)
            if format > FORMAT:
                raise EditsError(
                    f"{name} has format {format}, and this release reads up to {FORMAT}: "
                    "upgrade fagans_fast"
                )
            if not isinstance(listed := description["faces"], list):
                raise TypeError("its faces are no list")
            faces = [_read_face(face, stored, f"{n}/", name) for n, face in enumerate(listed)]
            whole = _read_thumbnail(stored, "")
    except EditsError:
        raise
    except READ_ERRORS as error:
        cause = f"{error} is missing" if type(error) is KeyError else error
        raise EditsError(f"{name} is damaged, or is not a file of saved edits: {cause}") from None
    if photo and whole is not None:
        face_thumbnails.check_thumbnail(Region.whole(photo), whole, name)
    return with_neighbours(faces) if format == 1 else faces


def _read_array(stored: Any, key: str, spec: ArraySpec) -> Any:
    try:
        return spec.checked(np.asarray(stored[key]), {})
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _read_thumbnail(stored: Any, prefix: str) -> Any:
    key = prefix + "thumbnail"
    return _read_array(stored, key, THUMBNAIL).astype(np.uint8) if key in stored else None


def _read_face(face: dict[str, Any], stored: Any, prefix: str, name: str) -> Face:
    def numbers(key: str, spec: ArraySpec) -> Any:
        return _read_array(face, key, spec).tolist()

    has_edit = any(prefix + key in stored for key in ARRAYS)
    return Face(
        index=numbers("index", ArraySpec((), 0, MAX_COORDINATE, whole=True)),
        box=tuple(numbers("box", ArraySpec((4,), -MAX_COORDINATE, MAX_COORDINATE, whole=True))),
        size=numbers("size", ArraySpec((), 0, MAX_COORDINATE)),
        landmarks=_read_array(
            stored,
            prefix + "landmarks",
            ArraySpec((POINT_COUNT, 3), -MAX_COORDINATE, MAX_COORDINATE),
        ),
        pose=Pose(*numbers("pose", ArraySpec((3,)))),
        confidence=numbers("confidence", ArraySpec((), 0, 1)),
        image_size=tuple(numbers("image_size", ArraySpec((2,), 1, _core.MAX_SIDE, whole=True))),
        edit=_read_edit(stored, prefix) if has_edit else None,
        skipped=None if face["skipped"] is None else Reason[face["skipped"]],
        reduced=None if face["reduced"] is None else Reason[face["reduced"]],
        thumbnail=_read_thumbnail(stored, prefix),
        saved_in=name,
    )


def _read_edit(stored: Any, prefix: str) -> Edit:
    specs = ARRAYS | ({"neighbours": NEIGHBOURS} if prefix + "neighbours" in stored else {})
    edit = Edit(**{key: _read_array(stored, prefix + key, spec) for key, spec in specs.items()})
    planes = (GAIN_PLANES, GAIN_PLANES + 4)
    if (
        len(edit.gain) not in planes
        or min(*edit.gain.shape[1:], *edit.mesh.shape[1:]) < MIN_PLANE_SIDE
    ):
        raise ValueError(f"{prefix}gain or {prefix}mesh has the wrong shape")
    for key in TRANSFORMS:
        # A cell spans from a hundredth of a pixel to the largest photo.
        scales = np.linalg.svd(getattr(edit, key)[:, :2], compute_uv=False)
        if not 1 / _core.MAX_SIDE < scales.min() <= scales.max() < 100:
            raise ValueError(f"{prefix}{key} squeezes or stretches the picture beyond reason")
    return edit


def _resize_face(face: Face, width: int, height: int) -> Face:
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
    # Pixel centres are at integers, so the image's corner is half a pixel further out.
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
