"""`fagans enhance` on animated GIF and WebP."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.support.footage import small, swaying
from tests.support.photos import DATA, needs_shared
from tests.support.samples import fagans

DURATIONS = [40, 100, 20, 500]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, duration=DURATIONS, **options)


def read(name):
    """The frames as RGBA, their durations, and the file's info."""
    with Image.open(name) as image:
        info = dict(image.info)
        shown = [
            (np.array(f.convert("RGBA")), f.info["duration"]) for f in ImageSequence.Iterator(image)
        ]
    return np.array([pixels for pixels, _ in shown], int), [time for _, time in shown], info


def with_corner_cut(frames):
    opaque = [np.add.outer(np.arange(256), np.arange(240)) > 30 - 5 * i for i in range(len(frames))]
    return [
        np.dstack([f, 255 * a]).astype(np.uint8) for f, a in zip(frames, opaque[::-1], strict=True)
    ]


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize(
    ("name", "options"), [("a.gif", {"loop": 3, "disposal": 2}), ("a.webp", {"lossless": True})]
)
def test_only_the_face_changes(name, options, transparent):
    write(name, with_corner_cut(swaying(4)) if transparent else swaying(4), **options)
    assert fagans(f"{name} -o out/ --compare") == 0
    (before, _, old), (after, durations, new) = read(name), read(f"out/{name}")
    assert (durations, new["loop"]) == (DURATIONS, old["loop"])
    assert np.array_equal(after[..., 3], before[..., 3])
    assert (before[..., 3].min() == 0) == transparent
    change = abs(after - before)[..., :3] * (before[..., 3:] > 0)
    # A GIF's frame has room for 255 colours beside those that it leaves, and these use 256.
    assert (change[:, :, :50] > 0).mean() <= 1e-3 * name.endswith("gif")
    assert 1 < change[:, 70:170, 85:155].mean() < 8
    assert read(f"out/{name}.compare{name[1:]}")[0].shape == (4, 256, 480, 4)


def test_a_lossy_webp_keeps_its_tags_unless_they_are_stripped():
    exif = Image.Exif()
    exif[0x8298] = "Its maker"
    write("a.webp", swaying(4), quality=90, exif=exif.tobytes(), loop=2)
    assert fagans("a.webp -o b.webp") == fagans("a.webp -o bare.webp --strip-metadata") == 0
    assert abs(read("b.webp")[0] - read("a.webp")[0])[:, :, :50].mean() < 2
    assert b"Its maker" in read("b.webp")[2]["exif"]
    assert b"algorithmicallyEnhanced" in read("b.webp")[2]["xmp"]
    assert b"Its maker" not in Path("bare.webp").read_bytes()


def test_converting_between_gif_and_webp_keeps_the_loop_count():
    write("once.gif", swaying(4))
    assert fagans("once.gif -o a.webp") == fagans("a.webp -o b.gif --strength 0") == 0
    assert read("a.webp")[1] == read("b.gif")[1] == DURATIONS
    assert read("a.webp")[2]["loop"] == 1
    assert "loop" not in read("b.gif")[2]
    assert fagans("once.gif -o a.mp4") == 1


def test_a_gif_of_one_frame_works_too():
    Image.fromarray(small()).save("a.gif")
    assert fagans("a.gif -o b.gif") == 0
    before, after = (np.array(Image.open(name).convert("RGB")) for name in ("a.gif", "b.gif"))
    assert (before != after).any(2)[70:170, 85:155].mean() > 0.1


@pytest.mark.parametrize("share", [0.001, 0.3, 0.6, 0.99])
@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_a_truncated_animation_is_an_error(capsys, name, share):
    write(name, swaying(4))
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: int(len(data) * share)])
    assert fagans(f"{name} -o out/") == 1
    assert "cut short" in capsys.readouterr().err
    assert not Path("out").exists()


@needs_shared
def test_a_real_gif_keeps_its_background_and_its_two_people(capsys):
    source = DATA / "video/head-pose-face-detection-female-and-male.gif"
    assert fagans(f"{source} -o b.gif") == 0
    assert capsys.readouterr().out.count("): retouched") == 2
    (before, durations, _), (after, kept, _) = read(source), read("b.gif")
    assert kept == durations
    assert np.array_equal(after[:, 220:], before[:, 220:])
    assert (after != before).any((1, 2, 3)).all()
