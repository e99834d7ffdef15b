"""Trains the paper's extractor E, which predicts the geometry code of a crop."""

import torch
from torch.nn import functional

from python_training.data.augment import bernoulli, random_camera, random_lighting, uniform
from python_training.loop import Loop
from python_training.networks.shape import Extractor
from python_training.run import Run
from python_training.stages import geometry


def train(run: Run, loop: Loop) -> tuple[Extractor, dict[str, float]]:
    faces, log_lengths = run.faces, geometry.all_log_lengths(run)
    code = geometry.load(run).code
    codes, mirrored = code(log_lengths), code(log_lengths[:, run.warp.mirrored])
    extractor = run.to_device(Extractor())
    optimizer = torch.optim.AdamW(extractor.parameters(), loop.schedule.rate, weight_decay=0.05)
    for _ in loop.steps(extractor, optimizer):
        index = faces.sample(loop.schedule.batch)
        crop = faces.crop[index] / 255
        flipped = bernoulli(crop, 0.5)
        crop = random_camera(
            random_lighting(torch.where(flipped, crop.flip(3), crop), uniform(crop, 0, 0.7))
        )
        with run.autocast():
            predicted = extractor(crop)
        truth = torch.where(flipped[..., 0, 0], mirrored[index], codes[index])
        loop.optimise(optimizer, loss=functional.smooth_l1_loss(predicted.float(), truth))

    if len(held_out := faces.of_split("validation")) < 2:
        return extractor, {}
    with torch.no_grad():
        predicted = torch.cat(
            [extractor.eval()(faces.crop[part] / 255) for part in held_out.split(16)]
        )
    residual, total = (
        (part * code.scale).square().sum()
        for part in (predicted - codes[held_out], codes[held_out])
    )
    return extractor, {"variance explained": float(1 - residual / total)}
