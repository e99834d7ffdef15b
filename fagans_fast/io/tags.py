"""An image's metadata (ICC, EXIF, XMP, IPTC and DPI), independent of the file format."""

from dataclasses import dataclass, replace

from PIL.ExifTags import Base as Tag

from fagans_fast.io import exif, iptc, profiles, xmp
from fagans_fast.io.orientation import UPRIGHT


@dataclass(frozen=True)
class Tags:
    icc: bytes | None = None
    exif: bytes | None = None
    xmp: bytes | None = None
    iptc: bytes | None = None
    dpi: tuple[float, float] | None = None
    implied_icc: bytes | None = None
    """A profile for a colour space that the format declares in its own way."""
    container_orientation: int | None = None
    """The orientation, in a format that does not take it from EXIF."""
    appended: tuple[slice, ...] = ()
    """The spans of images appended to the file, relative to the start of `exif`."""

    @property
    def orientation(self) -> int:
        if self.container_orientation:
            return self.container_orientation
        orientation = exif.read(self.exif).number(Tag.Orientation) or xmp.orientation(self.xmp)
        return orientation if orientation in UPRIGHT else 1

    @property
    def profile(self) -> bytes | None:
        if self.icc or self.implied_icc:
            return self.icc or self.implied_icc
        adobe_rgb = exif.declares_adobe_rgb(exif.read(self.exif))
        return profiles.from_gamma(*profiles.ADOBE_RGB) if adobe_rgb else None

    def retouched(self, *, keep_gain_map: bool = False) -> "Tags":
        """Adds the "retouched" mark and removes previews, which would show the unretouched face."""
        return replace(
            self,
            exif=self.exif and exif.without_previews(self.exif, self.appended),
            xmp=xmp.retouched(self.xmp, keep_gain_map),
            iptc=self.iptc and iptc.without_previews(self.iptc),
        )

    def stripped(self) -> "Tags":
        """Keeps only the colour space and the orientation."""
        adobe_rgb = not self.icc and exif.declares_adobe_rgb(exif.read(self.exif))
        essentials = exif.minimal(self.orientation, adobe_rgb)
        return replace(self, exif=essentials, xmp=None, iptc=None, dpi=None)

    def portable(self) -> "Tags":
        """For converting: moves the colour space into `icc`, and the orientation into `exif`."""
        return Tags(
            self.profile,
            exif.with_orientation(self.exif, self.orientation),
            self.xmp and xmp.without_part_references(self.xmp),
            self.iptc,
            self.dpi if self.dpi and all(1 <= dpi < 2**16 for dpi in self.dpi) else None,
        )
