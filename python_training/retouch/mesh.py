"""The paper's mesh: 60 landmarks, and the edges of their Delaunay triangulation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from fagans_fast.base.arrays import Floats

# Landmarks of the right half, each with its mirror image: jaw, brow, nose, eye and lips.
# fmt: off
MIRROR_PAIRS = (
    (127, 356), (93, 323), (132, 361), (58, 288), (172, 397), (136, 365), (149, 378), (148, 377),
    (70, 300), (63, 293), (105, 334), (66, 296), (107, 336),
    (98, 327), (97, 326),
    (33, 263), (160, 387), (158, 385), (133, 362), (153, 380), (144, 373),
    (61, 291), (39, 269), (37, 267), (84, 314), (181, 405),
)
# fmt: on
MIDLINE = (168, 197, 5, 4, 2, 0, 17, 152)


@dataclass(frozen=True)
class Mesh:
    """The content of `mesh.npz`. Edges and `mirror` index `points`."""

    points: NDArray[np.int64]
    edges: NDArray[np.int64]
    mirror: NDArray[np.int64]

    @classmethod
    def of(cls, head: Floats) -> "Mesh":
        """One half is triangulated and then mirrored, so that neither side is favoured."""
        right, left = np.array(MIRROR_PAIRS).T
        points = np.concatenate([MIDLINE, right, left])
        middle, half = len(MIDLINE), len(MIDLINE) + len(MIRROR_PAIRS)
        mirror = np.r_[:middle, half : len(points), middle:half]
        positions = head[points[:half], :2].copy()
        positions[:middle, 0] = 0
        triangles = Delaunay(positions).simplices
        sides = np.concatenate([triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])])
        edges = np.unique(np.sort(np.concatenate([sides, mirror[sides]]), axis=1), axis=0)
        return cls(points, edges.astype(np.int64), mirror)

    def mirrored_edges(self) -> NDArray[np.int64]:
        """For each edge, the index of its mirror image."""
        mirrored = np.sort(self.mirror[self.edges], axis=1)
        return np.asarray((mirrored[:, None] == self.edges).all(2).argmax(1))
