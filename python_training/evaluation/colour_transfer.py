"""The reference-based baseline: colour transfer from the top-rated face of nearest shape."""

import cv2
import numpy as np

from fagans_fast._core import REGION_SIZE
from fagans_fast.base.arrays import Floats, Pixels
from fagans_fast.faces.alignment import Template
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import similarity
from fagans_fast.retouch.appearance import crop_placement, region_masks
from python_training.data.faces import read_template
from python_training.run import Run

REGIONS = slice(1, 5)  # Skin, lips, eyes and brows.


def _statistics(crop: Floats, masks: Floats) -> tuple[Floats, Floats]:
    """Each region's mean and standard deviation in CIELAB."""
    half = cv2.resize(crop.transpose(1, 2, 0), (REGION_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(half, cv2.COLOR_RGB2Lab).reshape(-1, 3).astype(float)
    weights = masks.reshape(len(masks), -1) + 1e-9
    weights /= weights.sum(1, keepdims=True)
    mean = weights @ lab
    return mean, np.sqrt((weights @ lab**2 - mean**2).clip(0.25))


class ColourTransfer:
    """Reinhard's colour transfer, region by region."""

    def __init__(self, run: Run) -> None:
        self.faces, self.template = run.faces, Template(**read_template(run.data))
        self.top_rated = run.top_rated.nonzero()[:, 0]
        self.shapes = self.faces.landmarks[self.top_rated].cpu().numpy()

    def __call__(self, image: Pixels, landmarks: Floats) -> Pixels:
        face = self.template.align(landmarks)
        nearest = np.square(self.shapes - face.points).sum((1, 2)).argmin()
        reference = self.faces.batch(self.top_rated[nearest, None])
        reference_means, reference_stds = _statistics(
            reference.crop[0].cpu().numpy(), reference.regions[0, REGIONS].cpu().numpy()
        )
        masks = region_masks(face.points)[REGIONS]
        crop = Photo(image).crop(*crop_placement(face, fine=False))
        own_means, own_stds = _statistics(crop, masks)
        factors = (reference_stds / own_stds).clip(0.5, 2)
        changes = np.concatenate([factors - 1, reference_means - factors * own_means], axis=1)
        to_photo = similarity(2 * face.scale, face.shift + face.scale * (0.5 + 0.5j))
        slope, offset = (
            cv2.warpAffine(cv2.GaussianBlur(part, (0, 0), 1), to_photo, image.shape[1::-1])
            for part in np.split(np.tensordot(masks, changes, (0, 0)).astype(np.float32), 2, axis=2)
        )
        lab = cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        rgb = cv2.cvtColor(lab + slope * lab + offset, cv2.COLOR_Lab2RGB)
        result: Pixels = np.rint(rgb.clip(0, 1) * 255).astype(np.uint8)
        return result
