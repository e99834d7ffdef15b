"""The position of a face in the 224 px crop, and the windows that other networks see."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy

# The rows of the mesh's top and of the chin. They leave room for the whole forehead and the neck.
FACE_ROWS = (40, 176)
# Left, top and side of the square that a face descriptor sees, and its size there.
IDENTITY_WINDOW = (37, 33, 150)
IDENTITY_SIZE = 112
TOP, CHIN = (int(point) for point in anatomy.OVAL[[0, len(anatomy.OVAL) // 2]])


def template_arrays(head: Floats, rows: tuple[int, int] = FACE_ROWS) -> dict[str, Floats]:
    """The content of `template.npz`, from a 3-D mean face."""
    head = head - head.mean(0)
    across, down = np.subtract(*head[anatomy.CHEEKS[::-1]]), head[CHIN] - head[TOP]
    axes, signs = np.linalg.qr(np.stack([across, down, np.cross(across, down)], 1))
    head = head @ (axes * np.sign(signs.diagonal()))
    head *= (rows[1] - rows[0]) / np.ptp(head[:, 1])
    crop = head[:, :2] + np.array([(CROP_SIZE - 1) / 2, rows[0] - head[:, 1].min()])
    return {"crop": crop.astype(np.float32), "head": head.astype(np.float32)}


class Window(NamedTuple):
    """A square in the crop's coordinates. It may extend beyond the crop."""

    left: float
    top: float
    side: float

    def placement(self, size: int) -> tuple[float, complex]:
        """At `size` pixels, the window's pixel z lies at step * z + corner in the crop."""
        step = self.side / size
        return step, complex(self.left, self.top) + (step - 1) / 2 * (1 + 1j)

    def within(self, points: Floats, size: int) -> Floats:
        """From the crop's pixels to the window's."""
        step, corner = self.placement(size)
        return ((points - (corner.real, corner.imag)) / step).astype(np.float32)

    def template(self, crop_template: Mapping[str, Floats], size: int) -> dict[str, Any]:
        """From the crop's `template.npz` to that of a network that sees this window."""
        return {**crop_template, "crop": self.within(crop_template["crop"], size), "size": size}


# As wide as CelebA's photos, so that hats and neckties are in view.
HEAD_WINDOW = Window(-16, -14, 256)
# From the hairline to below the chin.
FACE_WINDOW = Window(24, 14, 176)
