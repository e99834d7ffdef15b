"""From changes of edge lengths to a warp, as the product's geometry branch does it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fagans_fast._core import CROP_SIZE
from fagans_fast.faces import anatomy
from fagans_fast.retouch import geometry, warp
from python_training.retouch.filters import pixel_grid, sample, smooth_step
from python_training.retouch.mesh import Mesh

SPANS = anatomy.EXPRESSION | anatomy.FEATURES
CELLS = CROP_SIZE // warp.CELL + 1
# In cells, as in `csrc/geometry/dense_mesh.cc`.
VERTEX_REACH, MOUTH_BLEND = 1.42, 3


class Warped(NamedTuple):
    offsets: Tensor
    """(N, 2, 224, 224)"""
    spans: Tensor
    """(N, len(SPANS)): the relative change of each distance."""
    excess: Tensor
    """(N,): the warp's size as a multiple of what the guard rails allow."""
    edge_excess: Tensor
    """(N, edges): the same for each edge's change."""


def _signed_distance(outline: Tensor, points: Tensor) -> Tensor:
    """(N, P): the distance of points (N, P, 2) from polygons (N, V, 2), positive within."""
    side = (outline.roll(-1, 1) - outline)[:, None]
    to_point = points[:, :, None] - outline[:, None]
    along = ((to_point * side).sum(3) / (side.square().sum(3) + 1e-9)).clamp(0, 1)
    distance = (to_point - along[..., None] * side).norm(dim=3).amin(2)
    (x, y), (dx, dy) = to_point.unbind(3), side.unbind(3)
    crosses = ((y < 0) != (y < dy)) & (x < dx * y / (dy + 1e-12))
    return torch.where(crosses.sum(2) % 2 == 1, distance, -distance)


def _spline_basis(points: Tensor, knots: Tensor) -> Tensor:
    """The thin-plate spline's basis at `points`, and then its affine part."""
    squared = (points[:, :, None] - knots[:, None]).square().sum(3)
    radial = 0.5 * squared * (squared + 1e-12).log()
    return torch.cat([radial, points, torch.ones_like(points[..., :1])], 2)


def _solve(system: Tensor, right_side: Tensor) -> Tensor:
    solution: Tensor = torch.linalg.solve_ex(system.double(), right_side.double())[0].float()
    return solution


class Warp(nn.Module):
    points: Tensor
    incidence: Tensor
    mirrored: Tensor
    on_lips: Tensor
    oval: Tensor
    lips: Tensor
    hairline: Tensor
    span_ends: Tensor
    span_limits: Tensor

    def __init__(self, mesh: Mesh) -> None:
        super().__init__()
        one_hot = np.eye(len(mesh.points), dtype=np.float32)
        limits = [
            warp.MAX_EXPRESSION_CHANGE if name in anatomy.EXPRESSION else warp.MAX_FEATURE_CHANGE
            for name in SPANS
        ]
        arrays = {
            "points": mesh.points,
            "incidence": one_hot[mesh.edges[:, 0]] - one_hot[mesh.edges[:, 1]],
            "mirrored": mesh.mirrored_edges(),
            "on_lips": np.isin(mesh.points, anatomy.LIPS).astype(np.float32)[:, None],
            "oval": anatomy.OVAL,
            "lips": anatomy.LIPS,
            "hairline": anatomy.HAIRLINE,
            "span_ends": np.array(list(SPANS.values())).ravel(),
            "span_limits": warp.MARGIN * np.array(limits, np.float32),
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array))

    def _frontal(self, landmarks: Tensor, to_front: Tensor) -> Tensor:
        return landmarks[:, self.points] @ to_front[..., :2]

    def log_lengths(self, landmarks: Tensor, to_front: Tensor) -> Tensor:
        lengths: Tensor = (self.incidence @ self._frontal(landmarks, to_front)).norm(dim=2)
        return lengths.clamp(min=1e-3).log()

    def symmetric(self, log_ratios: Tensor) -> Tensor:
        return (log_ratios + log_ratios[:, self.mirrored]) / 2

    def mirror_average(self, generator: nn.Module, log_lengths: Tensor) -> Tensor:
        """The mean of a generator's log ratios for a face and for its mirror image."""
        flipped = generator(log_lengths[:, self.mirrored])[:, self.mirrored]
        mean: Tensor = (generator(log_lengths) + flipped) / 2
        return mean

    def landmark_offsets(self, landmarks: Tensor, to_front: Tensor, log_ratios: Tensor) -> Tensor:
        """One Gauss-Newton step of the landmark fit. Changes this small need no second."""
        edges = self.incidence @ self._frontal(landmarks, to_front)
        lengths = edges.norm(dim=2, keepdim=True).clamp(min=1e-3)
        limit = geometry.MAX_EDGE_CHANGE
        # A straight-through clamp, so that an edge beyond the limit still gets a gradient.
        change = log_ratios + (log_ratios.clamp(-limit, limit) - log_ratios).detach()
        targets = lengths * change[..., None].exp()
        weights = (geometry.UNIT_EDGE / targets.detach()).sqrt()
        jacobian = weights * (self.incidence[..., None] * (edges / lengths)[:, :, None]).flatten(2)
        anchor = geometry.ANCHOR_WEIGHT**2 * torch.eye(jacobian.shape[2], device=edges.device)
        step = _solve(
            jacobian.mT @ jacobian + anchor, jacobian.mT @ (weights * (targets - lengths))
        )
        back = to_front[:, :2, :2].mT / to_front[..., 0].square().sum(1)[:, None, None]
        return step.reshape(len(step), -1, 2) @ back

    def _dense_mesh(self, positions: Tensor, point_offsets: Tensor) -> Tensor:
        """Interpolates the landmarks' offsets to (N, 2, CELLS, CELLS). All units are cells."""
        shift = (point_offsets * self.on_lips).sum(1, keepdim=True) / self.on_lips.sum()
        point_offsets = torch.lerp(point_offsets, shift.expand_as(point_offsets), self.on_lips)
        vertices = (
            pixel_grid(CELLS, point_offsets.device).flatten(1).T.expand(len(point_offsets), -1, -1)
        )
        knots = torch.cat(
            [positions[:, self.hairline], positions[:, self.points] + point_offsets.detach()], 1
        )
        unit = 2 / CELLS  # Keeps the system well conditioned.
        rows = _spline_basis(knots * unit - 1, knots * unit - 1)
        rows = rows + warp.SMOOTHING * unit**2 * torch.eye(*rows.shape[1:], device=rows.device)
        system = torch.cat([rows, nn.functional.pad(rows[..., -3:].mT, (0, 3))], 1)
        right_side = nn.functional.pad(-point_offsets, (0, 0, len(self.hairline), 3))
        offsets = _spline_basis(vertices * unit - 1, knots * unit - 1) @ _solve(system, right_side)

        face = positions[:, self.oval]
        band = warp.BAND * (face[..., 0].amax(1) - face[..., 0].amin(1))[:, None]
        falloff = smooth_step(1 + _signed_distance(face, vertices) / (band - VERTEX_REACH))
        depth = _signed_distance(positions[:, self.lips], vertices - shift.detach())
        outside_mouth = smooth_step((-depth - VERTEX_REACH) / MOUTH_BLEND)[..., None]
        offsets = (outside_mouth * offsets - (1 - outside_mouth) * shift) * falloff[..., None]
        return offsets.mT.reshape(-1, 2, CELLS, CELLS)

    def _span_changes(self, positions: Tensor, mesh: Tensor) -> Tensor:
        start = moved = positions[:, self.span_ends].mT[:, :, None]
        for _ in range(2):
            moved = start - sample(mesh, moved.detach())
        before, after = ((p[..., 0, ::2] - p[..., 0, 1::2]).norm(dim=1) for p in (start, moved))
        changes: Tensor = (after - before) / (before + 1e-2)
        return changes

    def forward(self, landmarks: Tensor, to_front: Tensor, log_ratios: Tensor) -> Warped:
        positions = landmarks[..., :2] / warp.CELL
        mesh = self._dense_mesh(
            positions, self.landmark_offsets(landmarks, to_front, log_ratios) / warp.CELL
        )
        across, down = mesh.diff(dim=3)[:, :, 1:], mesh.diff(dim=2)[..., 1:]
        slope = ((across.square() + down.square()).sum(1).amax((1, 2)) + 1e-9).sqrt()
        spans = self._span_changes(positions, mesh)
        excess = torch.maximum(slope / warp.MAX_SLOPE, (spans.abs() / self.span_limits).amax(1))
        share = 1 / excess.clamp(min=1)
        pixels = pixel_grid(CROP_SIZE, mesh.device).expand(len(mesh), -1, -1, -1) / warp.CELL
        offsets = sample(mesh, pixels) * (warp.CELL * share[:, None, None, None])
        return Warped(
            offsets, spans * share[:, None], excess, log_ratios.abs() / geometry.MAX_EDGE_CHANGE
        )
