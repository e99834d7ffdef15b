"""`enhance` and `Enhancer` on arrays."""

import numpy as np
import pytest

import fagans_fast.enhance
from fagans_fast import DeviceError, Enhancer, _core, enhance
from tests.support.measures import cheek, difference
from tests.support.photos import portrait, resized


def test_the_function_is_plan_then_render(enhancer, face, retouched):
    assert fagans_fast.enhance is enhance
    assert np.array_equal(enhance(portrait()), retouched)
    assert np.array_equal(enhancer.render(portrait(), [face]), retouched)
    assert difference(retouched, portrait()).max() > 10


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1)])
def test_deeper_types_get_the_same_retouch_in_finer_steps(face, retouched, dtype, white):
    out = enhance((portrait() * (white / 255)).astype(dtype))
    assert out.dtype == dtype
    assert np.quantile(difference(out * (255 / white), retouched), 0.999) < 0.6
    assert len(np.unique(out[cheek(face, 20)])) > 1000


@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_grey_stays_grey(channels):
    grey = portrait()[..., 1]
    image = np.broadcast_to(grey[..., None], (*grey.shape, *channels)) if channels else grey
    out = enhance(image)
    assert out.shape == image.shape
    assert not np.ptp(np.atleast_3d(out), axis=2).any()
    assert difference(out, image).max() > 10


def test_alpha_follows_the_warp_and_takes_no_gain(enhancer, face, retouched):
    opaque = np.dstack([portrait(), np.full((512, 480), 255, np.uint8)])
    assert np.array_equal(enhance(opaque)[..., 3], opaque[..., 3])
    assert difference(enhance(opaque)[..., :3], retouched).max() <= 1
    alpha = portrait()[..., 0]
    out = enhancer.render(np.dstack([portrait(), alpha]), [face])
    assert np.array_equal(out[..., 3], enhancer.render(alpha, [face], appearance=0))


def test_floats_a_rounding_error_out_of_range_stay_exact(enhancer, face):
    image = np.where(np.indices((512, 480)).sum(0) % 2, np.float32(1.005), np.float32(-0.005))
    assert np.array_equal(enhancer.render(image, [face], keep=np.ones((512, 480))), image)


def test_bgr(retouched):
    assert (
        difference(enhance(portrait()[..., ::-1].copy(), bgr=True)[..., ::-1], retouched).max() <= 1
    )


@pytest.mark.parametrize(
    "restride",
    [
        np.asfortranarray,
        lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda a: a.repeat(2, axis=1)[:, ::2],
        lambda a: a.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    ],
)
def test_strides_make_no_difference(retouched, restride):
    assert np.array_equal(enhance(restride(portrait())), retouched)


def test_unaligned_memory_makes_no_difference():
    image = portrait() * np.uint16(257)
    unaligned = np.frombuffer(b"x" + image.tobytes(), np.uint16, offset=1).reshape(image.shape)
    assert np.array_equal(enhance(unaligned), enhance(image))


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize(
    "options", [{"strength": 0}, {"geometry": 0, "appearance": 0}, {"faces": []}]
)
def test_doing_nothing_returns_a_copy(options, scale):
    image = resized(portrait(), scale)
    out = enhance(image, **options)
    assert np.array_equal(out, image)
    assert not np.shares_memory(out, image)


def test_out_may_be_another_array_the_image_itself_or_overlap_it(retouched):
    memory = np.zeros((520, 480, 3), np.uint8)
    for out in (np.empty_like(portrait()), memory[:512], memory[8:], memory[511::-1]):
        memory[:512] = portrait()
        assert enhance(memory[:512], out=out) is out
        assert np.array_equal(out, retouched)


def test_out_is_untouched_by_a_call_that_fails():
    image = resized(portrait(), 5)
    out = np.zeros_like(image)
    with pytest.raises(ValueError, match="face 3"):
        enhance(image, out=out, faces=[3])
    assert not out.any()


@pytest.mark.parametrize(
    ("dtype", "white"),
    [(bool, 1), (np.uint8, 1), (np.uint8, 255), (np.uint16, 65535), (float, 1), (int, 1)],
)
def test_what_is_kept_does_not_change(enhancer, face, retouched, dtype, white):
    keep = np.zeros((512, 480), dtype)
    keep[:, :240] = white
    out = enhancer.render(portrait(), [face], keep=keep)
    assert np.array_equal(out[:, :240], portrait()[:, :240])
    assert np.array_equal(out[:, 290:], retouched[:, 290:])
    assert not np.array_equal(out[:, 290:], portrait()[:, 290:])


def test_the_warp_eases_off_toward_what_is_kept(enhancer, face):
    keep = np.zeros((512, 480), bool)
    keep[:, :200] = True
    free, pinned = (
        difference(enhancer.render(portrait(), [face], appearance=0, keep=mask), portrait())[
            :, 200:203
        ]
        for mask in (None, keep)
    )
    assert pinned.max() <= 1 < 10 < free.max()


def test_a_soft_mask_keeps_part(enhancer, face):
    image = portrait() / np.float32(255)
    full, half = (
        enhancer.render(image, [face], geometry=0, keep=np.full((512, 480), k)) - image
        for k in (0.0, 0.5)
    )
    assert abs(half).sum() / abs(full).sum() == pytest.approx(0.5, abs=0.05)


def test_settings_for_one_face_replace_the_common_ones(enhancer, face):
    out = enhancer.render(portrait(), [face], 0.5, lips=0, per_face={0: {"strength": 1}})
    assert np.array_equal(out, enhancer.render(portrait(), [face], lips=0))


def test_the_classic_model_retouches_without_reshaping():
    enhancer = Enhancer(model="classic")
    assert enhancer.model.commercial_use
    assert not Enhancer().model.commercial_use
    assert difference(enhancer(portrait()), portrait()).max() > 10
    assert np.array_equal(enhancer(portrait(), appearance=0), portrait())


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (None, TypeError, "not NoneType"),
        ([[0]], TypeError, "not list"),
        (np.zeros((9, 9, 3)), TypeError, "float64"),
        (np.zeros((9, 9), ">u2"), TypeError, "dtype"),
        (np.zeros((9, 9, 2), np.uint8), ValueError, r"shape \(9, 9, 2\)"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "transpose"),
        (np.zeros((1, 9, 9, 3), np.uint8), ValueError, "shape"),
        (np.zeros(9, np.uint8), ValueError, "shape"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "empty"),
        (np.zeros((1, 2**20 + 1), np.uint8), ValueError, "no side"),
        (np.full((9, 9), 255, np.float32), ValueError, "range 0 to 1"),
        (np.full((9, 9), -1, np.float32), ValueError, "range 0 to 1"),
        (np.full((9, 9), np.nan, np.float32), ValueError, "NaN"),
    ],
)
def test_a_wrong_image_is_named(image, error, message):
    with pytest.raises(error, match=message):
        enhance(image)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("strength", value) for value in (-1, np.nan, np.inf, "1", None, True)],
        *[(name, -0.1) for name in ("geometry", "appearance", "skin", "eyes", "lips")],
        *[
            (name, value)
            for name in ("quality", "device", "method", "model", "bgr")
            for value in ("x", [2])
        ],
        *[("faces", value) for value in (0, "0", [1], [-1], [0.5])],
        *[("per_face", value) for value in ([0.5], {0: 0.5}, {0: {"nose": 1}}, {4: {"skin": 1}})],
        *[("min_face", value) for value in (0, 3, "big")],
        *[
            ("keep", value)
            for value in (np.ones((4, 4)), np.full((512, 480), 2.0), np.full((512, 480), -1), "x")
        ],
        *[
            ("out", value)
            for value in ([], np.zeros((4, 4, 3), np.uint8), np.zeros((512, 480, 3)), portrait())
        ],
        ("strenght", 1),
    ],
)
def test_a_wrong_option_is_named(enhancer, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        enhance(portrait(), **{name: value})
    if name not in ("device", "method", "model"):
        with pytest.raises((TypeError, ValueError), match=name):
            enhancer(portrait(), **{name: value})


@pytest.mark.parametrize("threads", [0, 1.5, "2"])
def test_wrong_threads_are_named(threads):
    with pytest.raises((TypeError, ValueError), match="threads"):
        Enhancer(threads=threads)


def test_wrong_edits_are_named(enhancer, face):
    with pytest.raises(ValueError, match="planned for 480 x 512"):
        enhancer.render(portrait()[1:], [face])
    for edits in (face, [face.edit], None):
        with pytest.raises(TypeError, match="edits"):
            enhancer.render(portrait(), edits)


@pytest.mark.skipif(not _core.query_cuda().problem, reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(DeviceError, match="cuda"):
        enhance(portrait(), device="cuda")


def test_a_face_that_is_listed_twice_is_retouched_once(enhancer, face, retouched):
    assert np.array_equal(enhancer.render(portrait(), [face, face]), retouched)


def test_a_batch_gives_what_single_calls_do(enhancer, retouched):
    flat = np.zeros((30, 40), np.uint16)
    first, second = enhancer.enhance_batch([portrait(), flat])
    assert np.array_equal(first, retouched)
    assert np.array_equal(second, flat)
    stack = np.stack([portrait(), portrait()])
    assert np.array_equal(enhancer.enhance_batch(stack), [retouched] * 2)
    assert enhancer.enhance_batch(stack, faces=iter([0]), out=stack) is stack
    assert np.array_equal(stack, [retouched] * 2)
    assert [len(faces) for faces in enhancer.plan_batch([flat, portrait()])] == [0, 1]
    assert enhancer.enhance_batch([]) == []


def test_a_batchs_out_may_overlap_it(enhancer, retouched):
    stack = np.stack([portrait(), np.zeros_like(portrait())])
    enhancer.enhance_batch(stack, out=stack[::-1])
    assert np.array_equal(stack, [np.zeros_like(retouched), retouched])


@pytest.mark.parametrize(
    ("images", "out", "message"),
    [
        (portrait(), None, "four axes"),
        ("photo.jpg", None, "a list or an array"),
        ([portrait()], [], "one array for each"),
        (portrait()[None], np.zeros((1, 5, 5, 3), np.uint8), "out is uint8"),
    ],
)
def test_a_bad_batch_is_refused_by_name(enhancer, images, out, message):
    with pytest.raises((TypeError, ValueError), match=message):
        enhancer.enhance_batch(images, out=out)
