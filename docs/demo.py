"""Write demo.png: a photo and its retouched version, side by side.

python docs/demo.py [PHOTO]
"""

import sys
from pathlib import Path

from PIL import Image, ImageOps

import fagans_fast

if len(sys.argv) > 1:
    try:
        before = ImageOps.exif_transpose(Image.open(sys.argv[1])).convert("RGB")
    except OSError as error:
        sys.exit(f"The photo cannot be opened: {error}")
else:
    # The first unretouched portrait of the README's picture. NOTICE has its credit.
    portrait = Image.open(Path(__file__).with_name("before_after.jpg")).crop((4, 4, 240, 320))
    before = portrait.resize((472, 632), Image.Resampling.LANCZOS)

after = fagans_fast.enhance(before)

pair = Image.new("RGB", (2 * before.width, before.height))
pair.paste(before)
pair.paste(after, (before.width, 0))
pair.save("demo.png", icc_profile=before.info.get("icc_profile"))
print("Wrote demo.png: before on the left, after on the right.")
