"""Write demo.png: a photo and its retouched version, side by side.

python docs/demo.py [PHOTO]
"""

import sys

from PIL import Image, ImageOps
from skimage.data import astronaut

import fagans_fast

if len(sys.argv) > 1:
    try:
        before = ImageOps.exif_transpose(Image.open(sys.argv[1])).convert("RGB")
    except OSError as error:
        sys.exit(f"The photo cannot be opened: {error}")
else:
    # NASA's public-domain portrait, which scikit-image ships.
    portrait = Image.fromarray(astronaut()).crop((115, 0, 335, 240))
    before = portrait.resize((550, 600), Image.Resampling.LANCZOS)

after = fagans_fast.enhance(before)

pair = Image.new("RGB", (2 * before.width, before.height))
pair.paste(before)
pair.paste(after, (before.width, 0))
pair.save("demo.png", icc_profile=before.info.get("icc_profile"))
print("Wrote demo.png: before on the left, after on the right.")
