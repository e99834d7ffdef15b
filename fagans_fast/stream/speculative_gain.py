"""Computes a face's gain at its predicted position, while the landmark network is still running.

The gain uses this frame's pixels but the last frame's feature outlines. So it is used only if this
frame's landmarks turn out to match them.
"""

from dataclasses import replace

import numpy as np

from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces import anatomy
from fagans_fast.image.roi import as_complex
from fagans_fast.retouch.appearance import AlignedFace, AppearanceBranch, AppearanceRunner
from fagans_fast.retouch.edit import Gain

FEATURES = np.concatenate([*anatomy.EYES, *anatomy.BROWS, anatomy.LIPS, anatomy.MOUTH])
TOLERANCE = 0.8
"""In the crop's pixels: about 0.6% of the face's width, and less than the outlines' own blur."""


class SpeculativeGain:
    def __init__(
        self,
        runner: AppearanceRunner,
        branch: AppearanceBranch,
        last: AlignedFace,
        shift: complex,
        *,
        in_background: bool,
    ) -> None:
        """`last` is the last frame's face and network output, with this frame's photo."""
        self._face = face = last._replace(
            photo=replace(last.photo, threads=1) if in_background else last.photo,
            alignment=replace(last.alignment, shift=last.alignment.shift + shift),
        )

        def gain() -> Gain:
            (batch,) = runner.run_appearance(branch, [face])
            return batch[0].gain(face.photo.threads).download()

        self.gain = BackgroundTask(gain, submit=in_background)

    def matches(self, wanted: AlignedFace) -> bool:
        """Whether this gain is valid for the face as it was actually found."""
        own = self._face
        if wanted.output is None or (wanted.fine, wanted.share) != (own.fine, own.share):
            return False
        expected, found = (
            as_complex(each.points[FEATURES]) * each.scale + each.shift
            for each in (own.alignment, wanted.alignment)
        )
        return bool(abs(found - expected).max() < TOLERANCE * abs(own.alignment.scale))
