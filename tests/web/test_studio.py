"""The Studio's server side: previews, the mesh overlay, the photo cache and archives."""

import io
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import spatial

from fagans_fast.faces.finder import FaceFinder
from fagans_fast.image.photo import Photo
from fagans_fast.io.image_file import ImageFile
from fagans_fast.io.orientation import as_stored
from fagans_fast.web.limits import Limits
from fagans_fast.web.mesh import COLOUR, draw_meshes, mesh_edges, warped_landmarks
from fagans_fast.web.photo_cache import MAX_DECODED, CachedPhoto, PhotoCache
from fagans_fast.web.pictures import to_display_pixels
from fagans_fast.web.preview import Preview
from fagans_fast.web.schemas import RetouchOptions
from tests.support.photos import portrait, resized
from tests.support.samples import PROFILE as SRGB
from tests.support.samples import converted, encoded, rgb_profile, shown, tagged, tags
from tests.support.serving import studio

PHOTO = tagged(portrait(), "JPEG")


def distance(one, other):
    return np.abs(one.astype(float) - other).mean()


@pytest.fixture(scope="module")
def preview(enhancer, face):
    return Preview(enhancer, Photo(portrait()), [face])


@pytest.fixture(scope="module")
def strong(enhancer, face):
    return enhancer.render(portrait(), [face], 2)


@given(left=st.integers(0, 400), top=st.integers(0, 400), side=st.integers(1, 300))
def test_a_part_preview_equals_that_crop_of_the_result(preview, strong, left, top, side):
    right, bottom = min(left + side, 480), min(top + side, 512)
    part = preview.part((left, top, right, bottom), RetouchOptions(strength=2))
    # Shifted coordinates round differently.
    np.testing.assert_allclose(part.astype(int), strong[top:bottom, left:right], atol=1)


def test_the_fitted_preview_is_close_to_the_downscaled_result(preview, strong):
    fitted, truth = preview.whole(256, RetouchOptions(strength=2)), resized(strong, 0.5)
    assert distance(fitted, truth) < 0.2 * distance(resized(portrait(), 0.5), truth)
    assert np.array_equal(preview.whole(2000, RetouchOptions(faces="")), portrait())


def test_the_overlays_landmarks_follow_the_warp(enhancer, face):
    face = replace(face, edit=replace(face.edit, mesh=face.edit.mesh * 2))
    rows, columns = np.indices((512, 480), np.float32) / 512
    sources = enhancer.render(np.dstack([columns, rows, rows]), [face], appearance=0) * 512
    moved = warped_landmarks(face, 1).astype(np.float32)
    came_from = cv2.remap(sources, moved[None], None, cv2.INTER_LINEAR)[0, :, :2]
    points = face.landmarks[:, :2]
    assert distance(came_from, points) < 0.15 * distance(moved, points)


def test_the_overlay_joins_every_landmark_by_delaunay_edges():
    triangles = np.sort(spatial.Delaunay(FaceFinder().template.points).simplices).tolist()
    delaunay = {edge for a, b, c in triangles for edge in ((a, b), (b, c), (a, c))}
    edges = mesh_edges()
    assert set(map(tuple, edges.tolist())) <= delaunay
    assert np.bincount(edges.ravel(), minlength=468).min() >= 2


def test_the_overlay_is_clipped_to_the_picture(face):
    x, y = face.landmarks[1, :2].astype(int)
    whole, part, corner = (np.zeros((*size, 3), np.uint8) for size in [(512, 480), (y, x), (9, 9)])
    for picture in (whole, part, corner):
        draw_meshes(picture, [face], [1])
    assert (part == COLOUR).all(2).any()
    assert np.array_equal(part, whole[:y, :x])
    assert not corner.any()


def test_the_overlay_is_not_drawn_into_the_cached_picture(preview):
    untouched = RetouchOptions(faces="")
    assert (preview.whole(2000, untouched, mesh=True) != portrait()).any()
    assert np.array_equal(preview.whole(2000, untouched), portrait())


def sample_files():
    upright, prophoto = portrait(), rgb_profile((0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 1e-4), 1.8)
    for way in range(2, 9):
        stored = np.ascontiguousarray(as_stored(upright, way))
        yield f"orientation {way}", encoded(stored, "TIFF", exif=tags(Orientation=way)), upright
    wide = converted(upright, SRGB, prophoto, np.uint8)
    yield "ProPhoto", encoded(wide, "TIFF", icc_profile=prophoto), upright
    yield "CMYK", encoded(Image.fromarray(upright).convert("CMYK"), "TIFF"), upright
    grey = upright[..., [1, 1, 1]]
    yield "16-bit grey", encoded(grey[..., 0].astype(np.uint16) * 257, "TIFF"), grey
    alpha = np.full((512, 480), 51, np.uint8)
    yield "alpha", encoded(np.dstack([upright, alpha]), "TIFF"), 102 + upright / 5
    yield "grey, alpha", encoded(np.dstack([grey[..., 0], alpha]), "PNG"), 102 + grey / 5


@pytest.mark.parametrize(("data", "truth"), [pytest.param(*k[1:], id=k[0]) for k in sample_files()])
def test_every_kind_of_file_is_shown_upright_in_srgb(data, truth):
    photo = ImageFile(data, 1).photo
    assert distance(to_display_pixels(photo, None, (120, 128)), resized(truth, 0.25)) < 1
    assert distance(to_display_pixels(photo, (10, 20, 50, 90)), truth[20:90, 10:50]) < 1


@given(st.lists(st.tuples(st.sampled_from(["add", "view", "remove"]), st.integers(1, 60))))
def test_the_photo_cache_stays_within_its_limits(steps):
    cache, photos = PhotoCache(100), {}
    for step, number in steps:
        held = cache.touch(list(photos))
        if step == "add" or not held:
            photo = CachedPhoto(bytes(number), [], "pixels")
            photos[key := cache.add(photo)] = photo
            assert cache.get(key) is photo
        elif step == "view":
            (photo := photos[held[number % len(held)]]).preview = "pixels"
            cache.mark_viewed(photo)
        else:
            cache.remove(held[number % len(held)])
        held = cache.touch(list(photos))
        assert sum(photos[key].size for key in held) <= 100
        decoded = [key for key, photo in photos.items() if photo.preview]
        assert len(decoded) <= MAX_DECODED
        assert set(decoded) <= set(held)


def test_photos_are_evicted_and_decoded_again():
    with studio() as client:
        size = client.post("/studio/photos", content=PHOTO).json()["size"]
    with studio(limits=Limits(memory=3 * size)) as client:
        keys = [client.post("/studio/photos", content=PHOTO).json()["key"] for _ in range(4)]
        gone, *kept = (client.get(f"/studio/photos/{key}/whole?side=128") for key in keys)
        assert gone.status_code == 410
        assert [shown(response.content).shape for response in kept] == [(128, 120, 3)] * 3
        part = f"/studio/photos/{keys[1]}/part?left=470&top=0&width=20&height=20"
        assert "outside" in client.get(part).json()["detail"]
        client.delete(f"/studio/photos/{keys[1]}")
        assert client.post("/studio/held", json=keys).json() == keys[2:]


def test_names_in_an_archive_are_safe_and_unique(enhancer):
    names = ["лицо é.jpg", "ЛИЦО É.jpg", "../up.jpg", "C:\\a.jpg", ".."]
    with studio() as client:
        entries = {
            client.post("/studio/photos", content=PHOTO).json()["key"]: {
                "name": name,
                "options": {},
            }
            for name in names
        }
        archive = zipfile.ZipFile(io.BytesIO(client.post("/studio/archive", json=entries).content))
    assert archive.namelist() == ["лицо é.jpg", "ЛИЦО É-2.jpg", "_up.jpg", "C__a.jpg", "photo"]
    assert {*map(archive.read, archive.namelist())} == {enhancer(PHOTO)}
