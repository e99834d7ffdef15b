"""Works out a face's gain where the face is expected, while its landmarks are still being found.

The gain comes from this frame's own pixels either way. Only the outlines of the features are the
last frame's, so it is used only if they turn out to lie right.
"""

from dataclasses import replace

import numpy as np

from fagans_fast.backends.cpu import Session
from fagans_fast.base.arrays import Floats
from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces import anatomy
from fagans_fast.image.roi import as_complex
from fagans_fast.retouch.appearance import AlignedFace

FEATURES = np.concatenate([*anatomy.EYES, *anatomy.BROWS, anatomy.LIPS, anatomy.MOUTH])
TOLERANCE = 0.8
"""In the crop's pixels: about 0.6% of the face's width, and less than the outlines' own blur."""


class SpeculativeGain:
    def __init__(
        self, processor: Session, last: AlignedFace, move: complex, *, aside: bool
    ) -> None:
        """`last` is the last frame's subject and decision, with this frame's photo."""
        self._subject = subject = last._replace(
            photo=replace(last.photo, threads=1) if aside else last.photo,
            face=replace(last.face, shift=last.face.shift + move),
        )

        def gain() -> tuple[Floats, Floats]:
            (((_, look),),) = processor.looks([subject])
            return look.gain(subject.photo.threads)

        self.gain = BackgroundTask(gain, alongside=aside)

    def serves(self, wanted: AlignedFace) -> bool:
        own = self._subject
        if wanted.decision is None or (wanted.fine, wanted.share) != (own.fine, own.share):
            return False
        expected, found = (
            as_complex(face.points[FEATURES]) * face.scale + face.shift
            for face in (own.face, wanted.face)
        )
        return bool(abs(found - expected).max() < TOLERANCE * abs(own.face.scale))
