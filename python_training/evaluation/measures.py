"""The metrics of a retouched image that need no network."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces import anatomy
from fagans_fast.retouch.edit import Edit, Face

CHEEK_POINTS = (50, 280)
# Each size is the mean of its spans.
SIZES = {
    "eye": ("right eye width", "left eye width", "right eye opening", "left eye opening"),
    "nose": ("nose width", "nose length"),
    "lip": ("mouth width", "lip height"),
}


def skin_colour(crop: Floats, skin: Floats) -> Floats:
    """The mean colour under the `skin` mask, in CIELAB."""
    half = cv2.resize(crop.transpose(1, 2, 0), skin.shape, interpolation=cv2.INTER_AREA)
    mean = np.average(half.reshape(-1, 3), axis=0, weights=skin.ravel()).astype(np.float32)
    return np.asarray(cv2.cvtColor(mean[None, None], cv2.COLOR_RGB2Lab)[0, 0])


def warp_points(edit: Edit, points: Floats) -> Floats:
    """Where the warp takes points (N, 2) of the photo."""
    start = moved = edit.to_mesh[:, :2] @ points.T + edit.to_mesh[:, 2:]
    for _ in range(6):
        moved = start - [map_coordinates(plane, moved[::-1], order=1) for plane in edit.mesh]
    return np.linalg.solve(edit.to_mesh[:, :2], moved - edit.to_mesh[:, 2:]).T


def pore_contrast(image: Pixels, face: Face, warp: Edit | None) -> float:
    """The cheeks' high-pass contrast, at a 400th of the face's height or at least one pixel."""
    sigma, radius = max(face.size / 400, 1), max(round(face.size / 16), 2)
    contrasts = []
    centres = face.landmarks[CHEEK_POINTS, :2]
    for centre in (warp_points(warp, centres) if warp else centres).round().astype(int):
        x, y = (
            np.clip(at + np.arange(-2 * radius, 2 * radius), 0, side - 1)
            for at, side in zip(centre, face.image_size, strict=True)
        )
        log = np.log(image[y[:, None], x].mean(2) + 5)
        contrasts.append(abs(log - gaussian_filter(log, sigma))[radius:-radius, radius:-radius])
    return float(np.mean(contrasts))


def size_changes(face: Face) -> dict[str, float]:
    """The change of eye, nose and lip size in percent. Empty for a skipped or reduced face."""
    if face.edit is None or face.reduced:
        return {}
    edit, spans = face.edit, anatomy.EXPRESSION | anatomy.FEATURES
    changes = {}
    for name, parts in SIZES.items():
        ends = face.landmarks[np.ravel([spans[part] for part in parts]), :2]
        before, after = (
            np.linalg.norm(p[::2] - p[1::2], axis=1) for p in (ends, warp_points(edit, ends))
        )
        changes[name] = 100 * float(np.mean(after / before - 1))
    return changes
