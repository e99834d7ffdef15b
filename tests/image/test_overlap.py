"""Inputs and outputs that share memory give the right result, or an error before any is written."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

from fagans_fast.image import memory
from fagans_fast.stream import Stream
from tests.support import cuda
from tests.support.footage import nv12, small
from tests.support.photos import frozen


@cache
def people():
    return frozen(np.stack([np.roll(small(), 9 * i, axis=1) // (1 + i % 2) for i in range(5)]))


@pytest.fixture(params=["cpu", "stand-in"])
def either(request, enhancer):
    return enhancer if request.param == "cpu" else cuda.shared("stand-in")


@pytest.mark.parametrize(("ins", "outs"), [(list, list), (tuple, np.asarray), (np.asarray, list)])
def test_each_out_may_be_the_next_image(either, ins, outs):
    batch = people()[:4].copy()
    expected = either.enhance_batch(people()[:3], quality="fast")
    either.enhance_batch(ins(batch[:3]), out=outs(batch[1:]), quality="fast")
    assert np.array_equal(batch[1:], expected)


def test_an_image_that_is_listed_twice_is_retouched_once(either):
    one, other = small().copy(), np.empty_like(small())
    either.enhance_batch([one, one], out=[one, other])
    assert np.array_equal([one, other], either.enhance_batch([small()] * 2))


def test_outs_that_overlap_are_refused_and_untouched(enhancer):
    sheet = np.zeros((300, 240, 3), np.uint8)
    one_row = as_strided(sheet, small().shape, (0, 3, 1))
    for outs in ([sheet[:256]] * 2, [sheet[:256], sheet[:43:-1]], [small().copy(), one_row]):
        with pytest.raises(ValueError, match="out overlaps itself"):
            enhancer.enhance_batch([small()] * 2, out=outs)
    with pytest.raises(ValueError, match="out overlaps itself"):
        enhancer(small(), out=one_row)
    assert not sheet.any()


def views(sheet):
    """4 x 3 pixels of the sheet: anywhere, strided, backwards or turned."""

    def view(turned, y, x, down, across):
        return (sheet.swapaxes(0, 1) if turned else sheet)[y::down, x::across][:4, :3]

    places, steps = st.integers(6, 13), st.sampled_from([1, 1, 2, -1, -2])
    return st.builds(view, st.booleans(), places, places, steps, steps)


@settings(max_examples=150)
@given(st.data(), st.sampled_from([np.uint8, np.uint16]))
def test_any_overlap_gives_the_right_result_or_an_error(enhancer, data, dtype):
    """There is no face, so each result is its image."""
    sheet = np.random.default_rng(0).integers(0, 255, (20, 20, 3)).astype(dtype)
    images = data.draw(st.lists(views(sheet), min_size=1, max_size=3))
    outs = [data.draw(st.one_of(views(sheet), st.sampled_from(images))) for _ in images]
    before, expected = sheet.copy(), np.array(images)
    if any(np.shares_memory(out, other) for i, out in enumerate(outs) for other in outs[:i]):
        with pytest.raises(ValueError, match="out overlaps itself"):
            enhancer.enhance_batch(images, out=outs, quality="fast")
        assert np.array_equal(sheet, before)
    else:
        enhancer.enhance_batch(images, out=outs, quality="fast")
        assert np.array_equal(outs, expected)


def test_the_tiles_of_a_sheet_are_each_looked_at_once_and_not_copied(monkeypatch):
    tiles = np.split(np.zeros((4, 8000, 3), np.uint8), 2000, axis=1)
    calls, view = [], memory._view
    monkeypatch.setattr(memory, "_view", lambda *a: calls.append(a) or view(*a))
    safe = memory.apart_from(tiles[1::2], tiles[::2])
    assert all(image is tile for image, tile in zip(safe, tiles[::2], strict=True))
    assert len(calls) == len(tiles)


def test_a_generator_may_fill_one_buffer_again_and_again(either):
    def camera():
        buffer = np.empty_like(small())
        for person in people()[:2]:
            buffer[...] = person
            yield buffer

    assert np.array_equal(either.enhance_batch(camera()), either.enhance_batch(people()[:2]))
    with pytest.raises(TypeError, match="with out, images must be a list"):
        either.enhance_batch(iter([small()]), out=[small().copy()])


@pytest.mark.parametrize("call", ["enhance", "render", "batch", "stream"])
def test_a_mask_may_lie_in_out(enhancer, call):
    torch = pytest.importorskip("torch")
    faces, out = enhancer.plan(small()), np.zeros_like(small())
    out[:, :120] = 255

    def run(keep, out):
        if call == "stream":
            stream = Stream(enhancer, keep=keep)
            return [stream(small(), time, out=out) for time in (0, 0.03)][-1]
        if call == "batch":
            outs = [out, np.empty_like(out)]
            return enhancer.enhance_batch([small()] * 2, keep=keep, out=outs)[-1]
        return getattr(enhancer, call)(small(), *[faces] * (call == "render"), keep=keep, out=out)

    expected = run(out[..., 0].copy(), np.empty_like(out))
    assert np.array_equal(run(torch.from_numpy(out)[..., 0], out), expected)


def test_a_frames_planes_may_overlap_those_of_out(enhancer):
    frame = nv12(small()).copy()
    expected, stream = Stream(enhancer, format="nv12")(frame, 0), Stream(enhancer, format="nv12")
    planes = frame[:256], frame[256:]
    assert np.array_equal(np.vstack(stream(planes, 0, out=(frame[128:], frame[:128]))), expected)
    with pytest.raises(ValueError, match="out overlaps itself"):
        stream(planes, 1, out=(frame[:256], frame[:128]))


@pytest.mark.parametrize("kind", cuda.KINDS)
def test_on_the_gpu_an_overlap_is_refused(kind):
    gpu, batch = cuda.shared(kind), cuda.to_device(kind, people())
    for images, outs, message in [
        (list(batch[:4]), list(batch[1:]), "apart"),
        (list(batch[:4]), batch[1:], "apart"),
        (batch[:4], batch[1:], "apart"),
        ([batch[0]] * 2, list(batch[:2]), "apart"),
        (list(batch[:2]), [batch[4]] * 2, "overlaps itself"),
        (batch[:2], batch[4:].expand(2, -1, -1, -1), "overlaps itself"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpu.enhance_batch(images, out=outs)
    assert np.array_equal(cuda.to_host(batch), people())
    expected = cuda.to_host(gpu.enhance_batch(batch[:4:2]))
    gpu.enhance_batch(batch[:4:2], out=batch[1::2])
    assert np.array_equal(cuda.to_host(batch[1::2]), expected)
