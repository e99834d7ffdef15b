"""Builds and reads test files with other libraries than ours, and runs the command."""

import io
import json
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from fagans_fast.cli import main
from fagans_fast.io import format_detection
from fagans_fast.io.image_file import ImageFile
from tests.support.photos import portrait, resized

pillow_heif.register_heif_opener()

FAGANS = Path(sys.executable).with_name("fagans")
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RETOUCHED = b"http://cv.iptc.org/newscodes/digitalsourcetype/algorithmicallyEnhanced"
CAPTION = b"\x1c\x02\x78\x00\x07Crew 93"
# The last rows of `on_wall`, which no edit reaches.
WALL = slice(-160, None)
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")


def on_wall(image=None):
    """The portrait, with 300 rows of noise below it."""
    image = portrait() if image is None else image
    wall = np.random.default_rng(0).integers(60, 200, (300, *image.shape[1:]), np.uint8)
    return np.vstack([image, wall])


def xmp(properties='xmp:Rating="5"', children=""):
    """An XMP packet with these attributes and child elements."""
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        'syntax-ns#"><rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
        f"{properties}>{children}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def tags(**values):
    """EXIF with these tags, given by name."""
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in values.items()})
    return exif


def encoded(image, format, **options):
    """The bytes of an array or a PIL image, saved by Pillow."""
    buffer = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    if format == "HEIF":
        options |= {"enc_params": {"preset": "ultrafast"}}
    image.save(buffer, format, **{"speed": 10} | options)
    return buffer.getvalue()


def tagged(image, format, **options):
    """Encodes with a profile, EXIF, GPS and XMP, and DPI and IPTC if the format has them."""
    exif = tags(Copyright="NASA", DateTime="1999:07:23 04:31:00")
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.LensModel: "Planar"}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "Houston"}
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp())
    text.add_text("Title", "Commander")
    if format == "TIFF":
        exif.update({ExifTags.Base.XMLPacket: xmp(), ExifTags.Base.IPTCNAA: CAPTION})
    else:
        options = {"quality": 90, "extra": photoshop_segment({0x0404: CAPTION})} | options
    common = {"icc_profile": PROFILE, "xmp": xmp(), "pnginfo": text, "dpi": (300, 300)}
    return encoded(image, format, exif=exif.tobytes(), **common | options)


def opened(data):
    """A fully loaded PIL image from a file's bytes."""
    image = Image.open(io.BytesIO(data))
    image.getexif()
    image.load()
    return image


def shown(data):
    """A file's pixels as displayed, with the EXIF orientation applied."""
    return np.array(ImageOps.exif_transpose(opened(data)))


def segment(marker, payload):
    """A JPEG marker segment."""
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def resource_blocks(values):
    return b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(value)) + value + bytes(len(value) % 2)
        for number, value in values.items()
    )


def photoshop_segment(values):
    """A JPEG's Photoshop segment."""
    return segment(0xED, b"Photoshop 3.0\0" + resource_blocks(values))


def png_chunk(fourcc, value):
    return struct.pack(">I4s", len(value), fourcc) + value + zlib.crc32(fourcc + value).to_bytes(4)


def with_riff_chunks(data, chunks):
    for fourcc, value in chunks.items():
        data += struct.pack("<4sI", fourcc, len(value)) + value + bytes(len(value) % 2)
    return b"RIFF" + struct.pack("<I", len(data) - 8) + data[8:]


def thumbnail():
    return encoded(resized(portrait(), 0.1), "JPEG")


def small_portrait():
    return resized(portrait(), 0.125)


def rewrite_file(data, to=None, *, changed=True, strip=False, notes=None):
    """Writes the file as if a face had been retouched, in format `to`. Appends to `notes`."""
    file = ImageFile(data, 250)
    file.will_change([(0, 0, 1, 1)] * changed)
    out = b"".join(file.encode(to and format_detection.container(to), strip=strip))
    if notes is not None:
        notes += file.notes
    return out


def exiftool(data, *arguments):
    command = ["exiftool", *arguments, "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def read_tags(data, *arguments):
    """The tags that exiftool finds, keyed by group and name."""
    (found,) = json.loads(exiftool(data, "-json", "-a", "-G1", "-n", "-u", *arguments))
    return found


def rgb_profile(primaries, gamma, white=(0.3127, 0.329)):
    xyy = [number for i in (0, 2, 4) for number in (*primaries[i : i + 2], 1)]
    return imagecodecs.cms_profile("rgb", whitepoint=(*white, 1), primaries=xyy, gamma=gamma)


def converted(pixels, source, target, dtype=np.uint16):
    """Converts pixels from one ICC profile to another."""
    return imagecodecs.cms_transform(
        pixels, source, target, colorspace="rgb", outcolorspace="rgb", outdtype=dtype, intent=1
    )


def fagans(line):
    """Runs `fagans enhance` in this process, and returns its exit status."""
    return main(["enhance", *line.split()])


def write_files(files):
    """Writes files, given as {path: bytes}, and creates their folders."""
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def read_files(folder):
    """The content of each file under a folder, by relative path. Hidden files are left out."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (folder / path).read_bytes() for path in paths if "/." not in f"/{path}"}


def run_with_peak_memory(*arguments):
    """Runs `fagans enhance` in a subprocess. Returns its peak memory in MB, and its stderr."""
    script = (
        "import sys; from fagans_fast.cli import main; main(['enhance', *sys.argv[1:]]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    command = [sys.executable, "-c", script, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(run.stdout.split()[-1]) * 1024 / 1e6, run.stderr
