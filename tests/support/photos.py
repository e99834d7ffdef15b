"""The photos that tests and benchmarks start from."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"
DATA = SHARED / "data"
needs_shared = pytest.mark.skipif(not DATA.is_dir(), reason="needs the ../shared folder")


def frozen(array):
    array.flags.writeable = False
    return array


def resized(image, factor):
    kernel = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=kernel)


@cache
def portrait():
    """NASA's public-domain portrait at 480 x 512, its face 220 pixels tall."""
    return frozen(resized(skimage.data.astronaut()[:256, 105:345], 2))


@cache
def readme_portrait(index):
    """One of the four unretouched London Set faces in the README, at about the set's own scale."""
    picture = np.array(Image.open(REPOSITORY / "docs/before_after.jpg"))
    return frozen(resized(picture[:322, 244 * index : 244 * (index + 1)], 2.7))


@cache
def photo(name):
    return frozen(np.array(Image.open(DATA / name).convert("RGB")))


def london(person, view="neutral_front"):
    return photo(f"london/{view}/{person}.jpg")


def london_people():
    return sorted(path.stem for path in (DATA / "london/neutral_front").glob("*.jpg"))


def grid(images, columns):
    return np.vstack([np.hstack(images[i : i + columns]) for i in range(0, len(images), columns)])


def with_grain(image, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, (*image.shape[:2], 1))
    return np.clip(image + noise, 0, 255).round().astype(np.uint8)
