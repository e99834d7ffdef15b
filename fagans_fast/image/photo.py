"""A photo's pixels, and the crops that the networks take."""

from dataclasses import dataclass

import numpy as np

from fagans_fast import _core
from fagans_fast.base.arrays import Box, Floats, Pixels, within
from fagans_fast.image.colour import ColourSpace
from fagans_fast.image.roi import Roi, similarity


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    """Upright, and (height, width, channels). A JPEG is decoded lazily: read it through `part`."""
    bgr: bool = False
    threads: int = 1
    space: ColourSpace | None = None
    """None for sRGB as grey, RGB or RGBA."""

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def is_cmyk(self) -> bool:
        return self.space is not None and self.space.colours == 4

    def part(self, box: Box) -> Pixels:
        """A view of the pixels in `box`, not a copy."""
        return within(self.pixels, box)

    def whole(self) -> Pixels:
        return self.part((0, 0, self.width, self.height))

    def crop(self, scale: complex, shift: complex, size: int, **options: bool) -> Floats:
        """sRGB planes, 0 to 1, whose pixel z shows the photo at scale * z + shift."""
        to_photo = similarity(scale, shift)

        def crop(pixels: Pixels) -> Floats:
            return _core.crop(pixels, to_photo, size, bgr=self.bgr, threads=self.threads, **options)

        if self.space is None:
            return crop(self.pixels)
        planes = crop(self.pixels[..., : min(self.space.colours, 3)])
        if self.is_cmyk:
            planes = np.concatenate([planes, crop(self.pixels[..., 3:4])[:1]])
            if options.get("black_outside"):  # In CMYK, zeros outside would be white.
                planes[3] += (
                    1 - crop(np.broadcast_to(np.uint8(255), (self.height, self.width, 1)))[0]
                )
        srgb = self.space.to_srgb(planes.transpose(1, 2, 0))
        return srgb.transpose(2, 0, 1).clip(0, 1, order="C")

    def view(self, roi: Roi, size: int, *, black_outside: bool = False) -> Floats:
        """A crop that is good enough to find a face in."""
        return self.crop(*roi.placement(size), size, black_outside=black_outside, rough=True)


@dataclass(frozen=True)
class DevicePhoto:
    """A photo that the caller holds on the GPU. Only the CUDA backend can read it."""

    image: _core.DeviceImage
    bgr: bool = False
    threads: int = 1

    @property
    def width(self) -> int:
        return self.image.shape[1]

    @property
    def height(self) -> int:
        return self.image.shape[0]

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


AnyPhoto = Photo | DevicePhoto


def host_photo(photo: AnyPhoto) -> Photo:
    """For the CPU's code, which is only given photos that it has opened itself."""
    assert isinstance(photo, Photo)
    return photo
