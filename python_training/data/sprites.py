"""Procedural occluder sprites: alpha and shading only. `occluders.py` adds the colour."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from fagans_fast._core import CROP_SIZE
from fagans_fast.base.arrays import Floats
from fagans_fast.faces import anatomy
from fagans_fast.image.roi import as_complex

Points = Any  # Complex numbers: x + iy in the crop.
ROWS, COLUMNS = np.indices((CROP_SIZE, CROP_SIZE), np.float32)
PIXELS = COLUMNS + 1j * ROWS
NOSE_TIP, UNDER_NOSE, BRIDGE, LOWER_LIP = 1, 2, 168, 17


class Kind(IntEnum):
    HAND = 0
    MICROPHONE = 1
    OBJECT = 2
    GLASSES = 3
    PAINT = 4
    FRINGE = 5
    BEARD = 6


class _Canvas:
    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.alpha = np.zeros(PIXELS.shape, np.float32)
        self.shade = np.ones(PIXELS.shape, np.float32)
        self.light = self.direction()

    def direction(self, centre: float = 0, spread: float = np.pi) -> complex:
        return complex(np.exp(1j * (centre + self.rng.uniform(-spread, spread))))

    def near(self, place: complex, spread: float) -> complex:
        return place + complex(*self.rng.normal(0, spread, 2))

    def rod(self, start: complex, end: complex, radius: float, tone: float = 1) -> None:
        """Draws a shaded cylinder with round ends."""
        along = (((PIXELS - start) / (end - start + 1e-3)).real).clip(0, 1)
        offset = (PIXELS - start - along * (end - start)) / radius
        cover = ((1 - abs(offset)) * radius + 0.5).clip(0, 1)
        height = np.sqrt((1 - abs(offset) ** 2).clip(0, 1))
        shade = tone * (0.72 + 0.3 * height + 0.14 * (offset / self.light).real.clip(-1, 1))
        self.shade += cover * (shade - self.shade)
        self.alpha = np.maximum(self.alpha, cover)

    def stroke(self, path: Points, width: int, alpha: float = 1, closed: bool = False) -> None:
        corners = np.rint(np.stack([path.real, path.imag], -1) * 16).astype(np.int32)
        drawn = np.zeros(PIXELS.shape, np.uint8)
        paths = list(corners.reshape(-1, *corners.shape[-2:]))
        if width:
            cv2.polylines(drawn, paths, closed, (255,), width, cv2.LINE_AA, 4)
        else:
            cv2.fillPoly(drawn, paths, (255,), cv2.LINE_AA, 4)
        self.alpha += drawn * np.float32(alpha / 255) * (1 - self.alpha)
        self.shade += drawn / np.float32(255) * (self.rng.uniform(0.6, 1.3) - self.shade)

    def texture(self, sigma: float, contrast: float) -> None:
        noise = cv2.GaussianBlur(self.rng.normal(0, 1, (CROP_SIZE, CROP_SIZE)), (0, 0), sigma)
        self.shade *= 1 + contrast * noise / noise.std()


def _hand(canvas: _Canvas, face: Points) -> None:
    rng = canvas.rng
    pointing = canvas.direction(-np.pi / 2, 1.9)
    tips = canvas.near(face[LOWER_LIP] - 10j, 28)
    radius, length, fan = rng.uniform(5.5, 9), rng.uniform(35, 70), rng.uniform(0, 0.2)
    knuckles, side = tips - length * pointing, 1j * pointing * 1.9 * radius
    canvas.rod(knuckles - 3 * radius * pointing, knuckles - 200 * pointing, 3.9 * radius)
    extended = rng.random(4) < rng.choice([0.3, 1, 1])
    fingers = zip((-1.5, -0.5, 0.5, 1.5), (0.9, 1, 0.93, 0.72), extended, strict=True)
    for place, share, is_extended in fingers:
        joint = knuckles + place * side - 10 * pointing
        direction = pointing * canvas.direction(fan * place, 0.05)
        reach = direction * (length * (share if is_extended else 0.3) + 10)
        canvas.rod(joint, joint + reach, radius, rng.uniform(0.95, 1.05))
        for at in (0.45, 0.5, 0.75):
            crease = np.exp(-(abs(PIXELS - joint - at * reach) ** 2) / 30)
            across = ((PIXELS - joint - at * reach) / direction).real
            canvas.shade *= 1 - rng.uniform(0, 0.2) * crease * np.exp(-(across**2))
        if is_extended and rng.random() < 0.6:
            tip = joint + reach
            canvas.rod(tip - 4 * direction, tip + direction, 0.6 * radius, rng.uniform(1, 1.2))
    if rng.random() < 0.5:
        root = knuckles - 45 * pointing - 1.5 * side
        canvas.rod(root, root + 55 * pointing * canvas.direction(-0.7, 0.4), 1.15 * radius)
    canvas.shade = 1 + (canvas.shade - 1) * rng.uniform(0.5, 1.5)
    canvas.texture(5, 0.04)
    canvas.texture(0.7, rng.uniform(0, 0.025))


def _microphone(canvas: _Canvas, face: Points) -> None:
    head, radius = canvas.near(face[LOWER_LIP] + 8j, 16), canvas.rng.uniform(6, 26)
    away = canvas.direction(np.pi / 2, 1.6)
    canvas.rod(head, head + 200 * away, radius * canvas.rng.uniform(0.2, 0.7), 0.7)
    canvas.rod(head, head + radius * canvas.rng.uniform(0, 1) * away, radius)
    canvas.texture(0.6, canvas.rng.uniform(0, 0.25))


def _object(canvas: _Canvas, face: Points) -> None:
    """A random blob, standing for a mask, a cup, a scarf or a brim."""
    angles = np.sort(canvas.rng.uniform(0, 2 * np.pi, canvas.rng.integers(5, 14)))
    centre = face[NOSE_TIP] + canvas.direction() * canvas.rng.uniform(35, 85)
    canvas.stroke(centre + np.exp(1j * angles) * canvas.rng.uniform(25, 65), 0)
    canvas.alpha = (cv2.GaussianBlur(canvas.alpha, (0, 0), 4) * 8 - 3.5).clip(0, 1)


def _glasses(canvas: _Canvas, face: Points) -> None:
    rng = canvas.rng
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, 40, endpoint=False))
    power = rng.uniform(0.35, 1)
    x, y = (np.sign(part) * abs(part) ** power for part in (turn.real, turn.imag))
    lens = rng.uniform(19, 24) * x + 1j * rng.uniform(11, 21) * y + 1j * rng.uniform(0, 6)
    width, tint = int(rng.choice([1, 1, 2, 2, 3, 4, 5])), rng.uniform(0.5, 1) * (rng.random() < 0.2)
    rims = [
        face[eye].mean() + lens + 2 * side for eye, side in zip(anatomy.EYES, (-1, 1), strict=True)
    ]
    for rim, outer, ear in zip(rims, (21, 39), face[anatomy.CHEEKS] - 16j, strict=True):
        canvas.stroke(rim, 0, tint)
        canvas.stroke(rim, width, closed=True)
        canvas.stroke(np.array([rim[outer], ear]), width)
    canvas.stroke(np.array([rims[0][39], face[BRIDGE], rims[1][21]]), max(width - 1, 1))


def _paint(canvas: _Canvas, face: Points) -> None:
    for _ in range(canvas.rng.integers(1, 5)):
        start = canvas.near(face[NOSE_TIP] - 15j, 28)
        path = np.array([start, middle := canvas.near(start, 10), canvas.near(middle, 8)])
        canvas.stroke(path, int(canvas.rng.integers(2, 10)), canvas.rng.uniform(0.6, 1))


def _fringe(canvas: _Canvas, face: Points) -> None:
    rng = canvas.rng
    fall, curl = canvas.direction(np.pi / 2, 0.7), rng.normal(0, 0.5)
    centre, spread = rng.uniform(55, 170), rng.uniform(4, 40)
    reach, count = rng.uniform(50, 85) * rng.choice([1, 1, 2]), int(rng.choice([1, 6, 25, 40]))
    for _ in range(8):
        roots = rng.normal(centre, spread, (count, 1))
        bends = rng.normal(curl, 0.15, (count, 1)) * np.linspace(0, 1, 8)
        steps = fall * np.exp(1j * bends) * reach / 8 * rng.uniform(0.75, 1.1, (count, 1))
        canvas.stroke(roots + steps.cumsum(1), 1, rng.uniform(0.4, 1))


def _beard(canvas: _Canvas, face: Points) -> None:
    rng = canvas.rng
    oval = face[anatomy.OVAL]
    zone = _Canvas(rng)
    jaw, inner = (oval[9:28], 22) if rng.random() < 0.7 else (oval[14:23], 14)
    over_lip = face[UNDER_NOSE] + np.array([-inner - 4 + 8j, -10 + 2j, 10 + 2j, inner + 4 + 8j])
    zone.stroke(np.concatenate([jaw + 1j * rng.uniform(0, 12), over_lip]), 0)
    lips = _Canvas(rng)
    lips.stroke(face[anatomy.LIPS] + 1j, 0)
    density = cv2.GaussianBlur(zone.alpha, (0, 0), 3) * (1 - lips.alpha).clip(0, 1)
    length, count = rng.uniform(0.3, 5), int(rng.uniform(60, 350))
    for _ in range(6):
        roots = rng.choice(PIXELS.ravel(), count, p=density.ravel() / density.sum())
        tips = roots + length * np.exp(1j * rng.normal(np.pi / 2, 0.5, count))
        canvas.stroke(np.stack([roots, tips], 1), 1, rng.uniform(0.2, 0.7))
    canvas.alpha *= 1 - lips.alpha


DRAWINGS: tuple[Callable[[_Canvas, Points], None], ...]
DRAWINGS = (_hand, _microphone, _object, _glasses, _paint, _fringe, _beard)


def draw(kind: Kind, template: Floats, rng: Generator) -> Floats:
    """Alpha and shading (2, 224, 224), placed on the mean face."""
    canvas = _Canvas(rng)
    DRAWINGS[kind](canvas, as_complex(template))
    return np.stack([canvas.alpha, canvas.shade]).astype(np.float32)
