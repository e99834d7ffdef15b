"""The geometry branch: from a face's landmarks to where they should move."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fagans_fast import _core
from fagans_fast.base.array_specs import ArraySpec
from fagans_fast.base.arrays import Floats
from fagans_fast.faces.alignment import Alignment
from fagans_fast.faces.anatomy import POINT_COUNT
from fagans_fast.models.bundle import Bundle
from fagans_fast.models.network import Network
from fagans_fast.retouch.edit import Warp
from fagans_fast.retouch.warp import DenseMesher

# Just under the guard rail on features, so that one large change seldom shrinks the whole warp.
MAX_EDGE_CHANGE = 0.05
# As in training: an edge of this many crop pixels weighs 1, and shorter ones (eyes, lips) more.
UNIT_EDGE = 12
ANCHOR_WEIGHT = 0.02**0.5
# The targets lie so near that further steps move no landmark by a hundredth of a pixel.
ITERATIONS = 2

NEIGHBOURS = 3
MESH = "mesh.npz"


class WarpRequest(NamedTuple):
    alignment: Alignment
    image_size: tuple[int, int]
    log_ratios: Floats | None = None
    """From a one-pass network, in place of the geometry network's."""


class Heads(NamedTuple):
    """As in `Alignment`, for a stack of faces."""

    points: Floats
    to_front: Floats


def read_mesh(bundle: Bundle) -> list[NDArray[np.int64]]:
    """The landmarks that move, the edges between those, and each one's mirror image."""
    indices = partial(ArraySpec, low=0, high=POINT_COUNT - 1, whole=True)
    points, edges, mirror = bundle.checked_arrays(
        MESH, points=indices(("points",)), edges=indices(("edges", 2)), mirror=indices(("points",))
    )
    if len(set(points.tolist())) < len(points):
        raise bundle.error(MESH, "lists a landmark twice in 'points'")
    if edges.max() >= len(points) or (edges[:, 0] == edges[:, 1]).any():
        raise bundle.error(
            MESH, f"must have 'edges' that each join two of its {len(points)} points"
        )
    if mirror.max() >= len(points):
        raise bundle.error(MESH, f"must have a 'mirror' that names its {len(points)} points")
    if (mirror[mirror] != np.arange(len(points))).any():
        raise bundle.error(MESH, "must have a 'mirror' in which twins name each other")
    return [points, edges, mirror]


class NearestFaces:
    """The method of Leyvand et al.: towards a weighted mean of the nearest top-rated shapes."""

    def __init__(self, bundle: Bundle, edge_count: int) -> None:
        self._mean, self._basis, self._codes = bundle.checked_arrays(
            "neighbours.npz",
            mean=ArraySpec((edge_count,)),
            basis=ArraySpec(("components", edge_count)),
            codes=ArraySpec(("faces", "components")),
        )

    def __call__(self, log_lengths: Floats) -> list[Floats]:
        code = (log_lengths - self._mean) @ self._basis.T
        distances = np.linalg.norm(self._codes - code[:, None], axis=2)
        nearest = np.argsort(distances, axis=1)[:, :NEIGHBOURS]
        weights = 1 / (np.take_along_axis(distances, nearest, 1)[..., None] + 1e-6)
        return [((weights * self._codes[nearest]).sum(1) / weights.sum(1) - code) @ self._basis]


class GeometryBranch:
    def __init__(self, bundle: Bundle, method: str) -> None:
        self.points, edges, mirror = read_mesh(bundle)
        self._generator: Network | NearestFaces
        if method == "knn":
            self._generator = NearestFaces(bundle, len(edges))
        else:
            self._generator = Network(bundle, "geometry.onnx", threads=1, batch=2).expect(
                {"log_lengths": (len(edges),)}, {"log_ratios": (len(edges),)}
            )
        self.mesher = DenseMesher(self.points.tolist())
        # The network sees the face and its mirror image, so that it favours neither side. Most
        # edges occur in both, and one fit to their mean serves for two.
        both = np.sort(np.concatenate([edges, mirror[edges]]), axis=1)
        self.edges, twins = np.unique(both, axis=0, return_inverse=True)
        self._twins = twins.ravel()
        self._counts = np.bincount(self._twins)
        # Where each edge first and last occurs. It occurs once or twice.
        order, ends = np.argsort(self._twins), np.cumsum(self._counts)
        self._first, self._last = order[ends - self._counts], order[ends - 1]

    def targets(
        self, face: Alignment | Heads, given: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The landmarks of the face turned to the front, and each edge's new length and weight.

        `given` holds the log ratios of a one-pass network, which serve for the mirror image too.
        """
        start = face.points.take(self.points, -2) @ face.to_front[..., :2]
        spans = start.take(self.edges[:, 0], -2) - start.take(self.edges[:, 1], -2)
        lengths = np.maximum(np.hypot(spans[..., 0], spans[..., 1]), 1e-3)
        if given is None:
            seen = np.log(lengths).take(self._twins, -1).astype(np.float32)
            pairs = seen.reshape(-1, 2, len(self._twins) // 2)
            log_ratios = np.reshape(
                [self._generator(log_lengths=pair) for pair in pairs], seen.shape
            )
        else:
            log_ratios = np.concatenate([given, given], axis=-1)
        log_ratios = np.where(abs(log_ratios) < 1e9, log_ratios, 0.0).astype(float)
        change = (log_ratios.take(self._first, -1) + log_ratios.take(self._last, -1)) / 2
        lengths *= np.exp(np.minimum(np.maximum(change, -MAX_EDGE_CHANGE), MAX_EDGE_CHANGE))
        return start, lengths, np.sqrt(UNIT_EDGE / 2 * self._counts / lengths)

    def fit(
        self,
        face: Alignment | Heads,
        start: Floats,
        lengths: Floats,
        weights: Floats,
        threads: int = 1,
    ) -> Floats:
        """The offset of each of `points`, in the crop's pixels."""
        fitted = _core.fit_landmarks(
            start,
            self.edges,
            lengths,
            weights,
            anchor_weight=ANCHOR_WEIGHT,
            max_iterations=ITERATIONS,
            threads=threads,
        )
        squared_size = np.square(face.to_front[..., :1]).sum(-2, keepdims=True)
        offsets: Floats = (
            (fitted - start) @ face.to_front[..., :2, :2].swapaxes(-1, -2) / squared_size
        )
        return offsets

    def __call__(self, requests: Sequence[WarpRequest], threads: int = 1) -> list[Warp]:
        alignments, sizes, given = zip(*requests, strict=True)
        heads = Heads(
            np.array([face.points for face in alignments]),
            np.array([face.to_front for face in alignments]),
        )
        targets = self.targets(heads, None if given[0] is None else np.array(given))
        offsets = self.fit(heads, *targets, threads)
        return self.mesher(list(zip(alignments, offsets, sizes, strict=True)), threads)
