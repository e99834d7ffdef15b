"""A photo's pixels, as the networks look at them."""

from dataclasses import dataclass

from fagans_fast import _core
from fagans_fast.arrays import Floats, Pixels
from fagans_fast.faces.square import Square, similarity

# A view whose brightest pixel is darker than this is lifted to it, at most by MOST_LIFT.
DIM = 0.5
MOST_LIFT = 16


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    """(height, width, 1, 3 or 4 channels)"""
    bgr: bool = False
    threads: int = 1

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    def crop(self, scale: complex, shift: complex, size: int, **options: bool) -> Floats:
        """RGB planes, 0 to 1, whose pixel z shows the photo at scale * z + shift."""
        to_photo = similarity(scale, shift)
        return _core.crop(
            self.pixels, to_photo, size, bgr=self.bgr, threads=self.threads, **options
        )

    def view(self, square: Square, size: int, *, black_outside: bool = False) -> Floats:
        """A batch of one crop, good enough and bright enough to find a face in."""
        crop = self.crop(*square.placement(size), size, black_outside=black_outside, rough=True)
        if (brightest := float(crop.max())) < DIM:
            crop *= DIM / max(brightest, DIM / MOST_LIFT)
        return crop[None]
