"""PNG "raw profiles": metadata as hex text, as ImageMagick, GIMP and darktable write it."""

from contextlib import suppress

from fagans_fast.io import exif, photoshop

KEY = "Raw profile type "
# Maps each supported profile name to its type of metadata.
NAMES = {"exif": "exif", "app1": "exif", "xmp": "xmp", "iptc": "iptc", "8bim": "iptc"}


def read(key: str, text: str) -> tuple[str, bytes] | None:
    """The metadata's type and value, if known and intact. IPTC comes as Photoshop resources."""
    with suppress(ValueError, KeyError):
        name = NAMES[key.removeprefix(KEY).lower() if key.startswith(KEY) else ""]
        _title, _size, digits = text.lstrip().split("\n", 2)
        value = bytes.fromhex(digits)
        if name == "iptc" and not value.startswith(photoshop.SIGNATURE):
            return name, photoshop.wrap_iptc(value)
        return name, value.removeprefix(exif.PREFIX)
    return None


def write(name: str, value: bytes) -> str:
    return f"\n{name}\n{len(value):8}\n{value.hex()}\n"
