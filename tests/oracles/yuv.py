"""YUV frames in double precision, by way of the RGB oracle."""

import numpy as np

from tests.oracles import render as rgb


def to_yuv(red, blue, bits, full_range):
    """The matrix from RGB to samples, and the samples of black."""
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    level = 2 ** (bits - 8)
    spans = [2**bits - 1] * 3 if full_range else np.array([219, 224, 224]) * level
    return np.diag(spans) @ rows, np.array([0 if full_range else 16, 128, 128]) * level


def _warped(plane, edits, freedom, across, down, largest):
    """The plane; where each sample comes from; and whether rounding decides that."""
    height, width = plane.shape
    own = np.indices((height, width), float)[::-1]
    steps = np.reshape([across, down], (2, 1, 1))
    centres = own * steps + (steps - 1) / 2
    shifts = sum(
        amounts[0] * rgb.offsets(to_mesh, mesh, centres) for to_mesh, mesh, *_, amounts in edits
    )
    source = own + freedom[::down, ::across] * shifts / steps
    source = source.clip(0, np.reshape([width - 1, height - 1], (2, 1, 1)))
    warped = rgb.resample(plane[..., None].astype(float), source)[..., 0].clip(0, largest)
    return warped, source, (abs(source % 1 - 0.5) < 1e-3).any(0)


def render(planes, edits, keep, matrix, black, subsampling, largest):
    """Each plane, unrounded, with the samples that cannot be compared. Edits hold no patches."""
    (height, width), (across, down) = planes[0].shape, subsampling
    freedom = 1 - keep[..., 0] / 255

    def enlarged(plane):
        return plane.repeat(down, 0).repeat(across, 1)[:height, :width]

    def blocks(plane):
        padded = np.pad(plane, ((0, -height % down), (0, -width % across)))
        return padded.reshape(-1, down, padded.shape[1] // across, across).mean((1, 3))

    luma, source, unsure = _warped(planes[0], edits, freedom, 1, 1, largest)
    chroma = [_warped(plane, edits, freedom, across, down, largest) for plane in planes[1:]]
    unsure |= enlarged(chroma[0][2])
    samples = np.dstack([luma, *(enlarged(plane) for plane, _, _ in chroma)])
    colour = (samples - black) @ np.linalg.inv(matrix).T
    gain = np.zeros_like(colour)
    for *_, to_gain, maps, amounts in edits:
        part, on_step = rgb.log_gain(to_gain, maps, amounts, source, colour.mean(2))
        gain += part * freedom[..., None]
        unsure |= on_step
    headroom = 1 - colour.max(2).clip(0, 1)
    fade = np.minimum(headroom / np.maximum(gain / 0.75, -gain / 5).max(2).clip(1e-12), 1)
    change = colour * np.expm1(gain * fade[..., None]) @ matrix.T
    return [(luma + change[..., 0], unsure)] + [
        (plane + blocks(change[..., index]), blocks(unsure) > 0)
        for index, (plane, _, _) in enumerate(chroma, 1)
    ]
