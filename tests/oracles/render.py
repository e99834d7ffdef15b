"""The renderer in double precision, over the whole photo at once."""

import numpy as np
from scipy.ndimage import map_coordinates


def on_grid(transform, points, planes):
    """Positions (2, H, W) on a grid of planes, and whether they lie within it."""
    x, y = np.einsum("ij,jhw->ihw", transform[:, :2], points) + transform[:, 2, None, None]
    _, height, width = planes.shape
    inside = (x > 0) & (y > 0) & (x < width - 1) & (y < height - 1)
    return x.clip(0, width - 1), y.clip(0, height - 1), inside


def offsets(to_mesh, mesh, pixels):
    """(2, H, W) in the photo's pixels, by barycentric weights in each triangle."""
    x, y, inside = on_grid(to_mesh, pixels, mesh)
    column = np.minimum(x.astype(int), mesh.shape[2] - 2)
    row = np.minimum(y.astype(int), mesh.shape[1] - 2)
    u, v = x - column, y - row
    cells = (
        (1 - np.maximum(u, v)) * mesh[:, row, column]
        + np.maximum(u - v, 0) * mesh[:, row, column + 1]
        + np.maximum(v - u, 0) * mesh[:, row + 1, column]
        + np.minimum(u, v) * mesh[:, row + 1, column + 1]
    )
    return np.einsum("ij,jhw->ihw", np.linalg.inv(to_mesh[:, :2]), cells) * inside


def resample(image, source):
    nearest = np.floor(source + 0.5).astype(int)
    t = source - nearest
    weights = [t * t / 6 - t / 2, 1 - t * t / 3, t * t / 6 + t / 2]
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    return sum(
        (weights[i][0] * weights[j][1])[..., None] * padded[nearest[1] + j, nearest[0] + i]
        for i in range(3)
        for j in range(3)
    )


def resample_with_alpha(image, source):
    alpha = resample(image[..., 3:], source)
    x, y = np.floor(source + 0.5).astype(int)
    weighted = resample(image[..., :3] * image[..., 3:], source) / np.maximum(alpha, 1e-9)
    return np.concatenate([np.where(alpha > 1e-3, weighted, image[y, x, :3]), alpha], axis=2)


def sampled(to_gain, planes, source):
    x, y, inside = on_grid(to_gain, source, planes)
    return np.stack([map_coordinates(p.astype(float), [y, x], order=1) for p in planes]), inside


def paint(colour, edits, source, freedom):
    original = colour.copy()
    for *_, to_gain, planes, amounts in edits:
        if len(planes) == 14:
            (*rgb, alpha), inside = sampled(to_gain, planes[10:], source)
            patch = np.dstack(rgb if colour.shape[2] == 3 else [np.mean(rgb, 0)])
            share = inside * freedom * (amounts[1] * alpha).clip(0, 1)
            colour[:] = (colour + share[..., None] * (patch - original)).clip(0, 1)


def log_gain(to_gain, planes, amounts, source, brightness):
    """(H, W, 3), and where the detail gain is too near zero for its sign to be certain."""
    _, skin, eyes, lips = amounts
    maps, inside = sampled(to_gain, planes, source)
    detail, level, blemish = skin * maps[:3], maps[3], maps[4]
    lift = detail.mean(0)
    distance = 2 * (level - brightness) / (abs(level) + abs(brightness) + 1e-4)
    depth = np.maximum(np.where(lift > 0, distance, -distance), 0)
    reach = np.maximum(np.maximum(abs(lift), blemish), 0.012)
    share = np.minimum(depth / reach + (0.012 / reach) ** 2, 1) ** 2
    gain = share * detail + skin * maps[5] + eyes * maps[6] + lips * maps[7:10]
    return np.moveaxis(gain * inside, 0, 2), inside & (abs(lift) < 1e-5) & detail.any(0)


def render(image, edits, keep=None):
    """The result from 0 to 1, and the pixels that sit on one of the renderer's steps.

    There rounding decides which of two answers is given, so they cannot be compared.
    """
    height, width, channels = image.shape
    image = image / (1 if image.dtype == np.float32 else np.iinfo(image.dtype).max)
    freedom = 1 if keep is None else 1 - keep[..., 0] / 255
    pixels = np.indices((height, width), float)[::-1]
    shifts = sum(
        amounts[0] * offsets(to_mesh, mesh, pixels) for to_mesh, mesh, *_, amounts in edits
    )
    source = np.clip(pixels + freedom * shifts, 0, np.reshape([width - 1, height - 1], (2, 1, 1)))
    on_step = (abs(source % 1 - 0.5) < 1e-3).any(0)
    result = (resample_with_alpha if channels == 4 else resample)(image.astype(float), source)
    if channels == 4:
        on_step |= abs(result[..., 3]) < 0.02  # Dividing by so little alpha magnifies rounding.

    result = result.clip(0, 1)
    colour = result[..., :3]
    paint(colour, edits, source, freedom)
    gain = np.zeros((height, width, 3))
    for *_, to_gain, planes, amounts in edits:
        part, unsure = log_gain(to_gain, planes, amounts, source, colour.mean(2))
        gain += part * np.atleast_3d(freedom)
        on_step |= unsure
    if channels == 1:
        gain = gain.mean(2, keepdims=True)
    headroom = np.clip(1 - colour.max(2), 0, 1)
    need = np.maximum(gain / 0.75, -gain / 5).max(2)
    colour *= np.exp(gain * np.minimum(headroom / np.maximum(need, 1e-12), 1)[..., None])
    return result, on_step
