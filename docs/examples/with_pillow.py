"""python with_pillow.py PHOTO OUTPUT"""

import sys

from PIL import Image, ImageOps

import fagans_fast

source, target = sys.argv[1:]
with Image.open(source) as photo:
    picture = fagans_fast.enhance(photo, strength=0.8)
picture = ImageOps.exif_transpose(picture)
picture.thumbnail((1024, 1024))
# Pillow writes only the metadata that it is handed.
picture.save(target, icc_profile=picture.info.get("icc_profile"), xmp=picture.info.get("xmp"))
