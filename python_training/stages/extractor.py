"""Trains extractor E, which reads a geometry code from a picture."""

import torch
from torch.nn import functional

from python_training.data.augment import recapture, relight, sometimes, uniform
from python_training.loop import Loop
from python_training.networks.shape import Extractor
from python_training.run import Run
from python_training.stages import geometry


def train(run: Run, loop: Loop) -> tuple[Extractor, dict[str, float]]:
    faces, log_lengths = run.faces, geometry.all_log_lengths(run)
    code = geometry.load(run).code
    codes, mirrored = code(log_lengths), code(log_lengths[:, run.warp.mirrored])
    extractor = run.place(Extractor())
    optimizer = torch.optim.AdamW(extractor.parameters(), loop.schedule.rate, weight_decay=0.05)
    for _ in loop.steps(extractor, optimizer):
        index = faces.draw(loop.schedule.batch)
        crop = faces.crop[index] / 255
        flipped = sometimes(crop, 0.5)
        crop = recapture(relight(torch.where(flipped, crop.flip(3), crop), uniform(crop, 0, 0.7)))
        with run.autocast():
            found = extractor(crop)
        truth = torch.where(flipped[..., 0, 0], mirrored[index], codes[index])
        loop.descend(optimizer, loss=functional.smooth_l1_loss(found.float(), truth))

    if len(unseen := faces.of_split("validation")) < 2:
        return extractor, {}
    with torch.no_grad():
        found = torch.cat([extractor.eval()(faces.crop[part] / 255) for part in unseen.split(16)])
    missed, whole = (
        (part * code.scale).square().sum() for part in (found - codes[unseen], codes[unseen])
    )
    return extractor, {"variance explained": float(1 - missed / whole)}
