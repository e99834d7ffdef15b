"""The compiled renderers against the NumPy oracle, and all of them against hand-worked cases."""

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fagans_fast import _core
from fagans_fast.image.photo import Photo
from fagans_fast.render.renderer import RenderJob
from tests.oracles import render as oracle
from tests.support import cuda
from tests.support.photos import portrait

WHITE = {np.uint8: 255, np.uint16: 65535, np.float32: 1}
BACKENDS = ["cpu", *cuda.KINDS]
FULL = [1.0, 1.0, 1.0, 1.0]
every_format = pytest.mark.parametrize(
    ("dtype", "channels"), [(d, c) for d in WHITE for c in (1, 3, 4)]
)


def compiled(image, edits, backend="cpu", **options):
    out = image.copy()
    if backend == "cpu":
        _core.render(image, out, edits, **options)
    else:
        with cuda.shared(backend).backend.session(2) as gpu:
            gpu.render(
                [
                    RenderJob(
                        Photo(image, options.get("bgr", False)), out, edits, options.get("keep")
                    )
                ]
            )
    return out


def random_image(rng, shape, dtype):
    return (rng.random(shape) * WHITE[dtype]).astype(dtype)


def random_edit(rng, height, width):
    """Turned, scaled, and partly beyond the photo. It is zero on its border, as real edits are."""

    def placed(planes, cell):
        centre = rng.uniform(0, (width, height))
        transform = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), 1 / cell)
        transform[:, 2] += np.array(planes.shape[:0:-1]) / 2 - centre
        return transform, np.pad(planes[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1))).astype("f")

    cell = rng.uniform(0.6, 4)
    gain = rng.uniform(-0.15, 0.15, (10, 37, 29))
    gain[3], gain[4] = rng.uniform(0.2, 0.8, (37, 29)), abs(gain[4])
    gain[6, 15:], gain[7:, :20] = 0, 0
    if rng.random() < 0.3:  # With a patch.
        gain = np.vstack([gain, rng.random((4, 37, 29))])
    mesh = rng.uniform(-0.3, 0.3, (2, 11, 9))
    return (*placed(mesh, 4 * cell), *placed(gain, cell), rng.uniform(0, 1.3, 4).tolist())


def uniform_edit(shift=(0, 0), **parts):
    """The same move and gain all over a photo of up to 100 pixels."""
    transform = np.array([[0.02, 0, 1], [0, 0.02, 1]])
    mesh = np.ones((2, 5, 5), "f") * np.reshape(shift, (2, 1, 1)) * 0.02
    gain = np.zeros((10, 5, 5), "f")
    for name, value in parts.items():
        gain[{"detail": slice(3), "level": 3, "shading": 5, "red_lips": 7}[name]] = value
    return transform, mesh, transform, gain, FULL


def few_are_excluded(on_step):
    return on_step.sum() <= 0.05 * on_step.size + 3


def assert_matches_oracle(image, edits, keep=None, **options):
    expected, on_step = oracle.render(image, edits, keep)
    white = WHITE[image.dtype.type]
    error = abs(compiled(image, edits, keep=keep, **options) / white - expected)[~on_step]
    assert few_are_excluded(on_step)
    # Half a level for rounding, and single precision's error in a position times the noise's slope.
    assert error.max(initial=0) <= (0.5 / white if white > 1 else 0) + 6e-4


def random_case(dtype, channels):
    rng = np.random.default_rng(channels)
    image = random_image(rng, (67, 301, channels), dtype)
    return (
        image,
        [random_edit(rng, 67, 301) for _ in range(6)],
        random_image(rng, (67, 301, 1), np.uint8),
    )


@every_format
def test_each_instruction_set_matches_the_oracle(instruction_set, dtype, channels):
    image, edits, keep = random_case(dtype, channels)
    assert_matches_oracle(image, edits, threads=2)
    assert_matches_oracle(image, edits, keep)


@every_format
@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_the_cuda_kernel_matches_the_oracle(backend, dtype, channels):
    image, edits, keep = random_case(dtype, channels)
    assert_matches_oracle(image, edits, backend=backend)
    assert_matches_oracle(image, edits, keep, backend=backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_real_edit_matches_the_oracle(face, backend):
    edit = face.edit
    assert_matches_oracle(
        portrait(), [(edit.to_mesh, edit.mesh, edit.to_gain, edit.gain, FULL)], backend=backend
    )


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 3, 4]), st.integers(0, 999))
def test_any_size_matches_the_oracle(height, width, channels, seed):
    rng = np.random.default_rng(seed)
    image = random_image(rng, (height, width, channels), np.uint16)
    edits = [random_edit(rng, height, width)]
    assume(few_are_excluded(oracle.render(image, edits, None)[1]))  # Chance can fail a tiny image.
    assert_matches_oracle(image, edits)


@given(
    st.lists(st.sampled_from([1, -1, 2, -3]), min_size=3, max_size=3), st.booleans(), st.booleans()
)
def test_strides_threads_and_rendering_in_place_change_nothing(steps, transposed, in_place):
    rng = np.random.default_rng(0)
    memory = random_image(rng, (120, 120, 9), np.uint8)
    image = (memory.swapaxes(0, 1) if transposed else memory)[tuple(np.s_[::s] for s in steps)][
        ..., :3
    ]
    edits = [random_edit(rng, 40, 40) for _ in range(2)]
    expected = compiled(image.copy(), edits)
    out = image if in_place else np.asfortranarray(image.copy())
    _core.render(image, out, edits, threads=2)
    assert np.array_equal(out, expected)


@given(
    st.sampled_from([np.nan, np.inf, -np.inf, 1e30, -1e5, 40]),
    st.integers(0, 99),
    st.sampled_from(BACKENDS[:2]),
)
def test_wild_and_folded_edits_give_pixels_in_range(value, seed, backend):
    rng = np.random.default_rng(seed)
    edit = random_edit(rng, 50, 50)
    for planes in (edit[1], edit[3]):
        planes[rng.random(planes.shape) < 0.2] = value
    out = compiled(random_image(rng, (50, 50, 3), np.float32), [edit], backend=backend)
    assert ((out >= 0) & (out <= 1)).all()


@pytest.fixture(params=["oracle", *BACKENDS])
def draw(request):
    """Renders a float image with one of the renderers."""
    if request.param == "oracle":
        return lambda image, *edits: oracle.render(np.float32(image), edits)[0]
    return lambda image, *edits: compiled(np.float32(image), edits, backend=request.param)


def test_a_whole_shift_copies_pixels_and_repeats_the_edge(draw):
    row = np.array([0.1, 0.5, 0.2, 0.9, 0.3])[None, :, None]
    assert draw(row, uniform_edit((2, 0))).ravel() == pytest.approx(
        [0.2, 0.9, 0.3, 0.3, 0.3], abs=1e-5
    )


def test_a_ramp_moves_by_a_fraction_of_a_pixel(draw):
    ramp = np.arange(10)[:, None, None] / 10
    assert draw(ramp, uniform_edit((0, 0.3)))[1:-1] == pytest.approx(ramp[1:-1] + 0.03, abs=1e-5)


def test_gains_of_two_faces_multiply(draw):
    out = draw(
        np.full((2, 2, 3), 0.4),
        uniform_edit(shading=np.log(1.1)),
        uniform_edit(red_lips=np.log(1.2)),
    )
    assert out[0, 0] == pytest.approx([0.528, 0.44, 0.44], abs=1e-5)


def test_detail_lifts_a_spot_and_leaves_clean_skin(draw):
    out = draw(np.array([[[0.3], [0.5]]]), uniform_edit(detail=np.log(1.25), level=0.5))
    assert out.ravel() == pytest.approx([0.375, 0.5], abs=1e-3)


@pytest.mark.parametrize("gain", [-0.3, 0.3])
def test_gain_fades_toward_white_without_reversing_tones(draw, gain):
    out = draw(np.linspace(0, 1, 99)[None, :, None], uniform_edit(shading=gain)).ravel()
    assert (np.diff(out) > 0).all()
    assert out[-1] == 1


def test_invisible_colour_does_not_bleed_into_a_soft_edge(draw):
    image = np.zeros((1, 8, 4))
    image[:, :4] = (0.8, 0.6, 0.4, 1)
    out = draw(image, uniform_edit((-0.4, 0)))
    assert 0.1 < out[0, 4, 3] < 0.9
    assert out[0, 4, :3] == pytest.approx([0.8, 0.6, 0.4], abs=1e-4)


@pytest.mark.parametrize("blur", [1e-3, 0.6, 1.0])
@pytest.mark.parametrize("fraction", [0.1, 0.25, 0.4, 0.499])
def test_grain_is_even_at_every_fraction_of_a_pixel(blur, fraction):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0.5, 0.05, (96, 96)), (0, 0), blur)
    image = np.float32(noise)[..., None]
    out = compiled(image, [uniform_edit((fraction, fraction))])
    assert out.std() / image.std() == pytest.approx(1, abs=0.06)


def test_the_core_refuses_what_is_unsafe():
    image, edit = np.zeros((8, 8, 3), np.uint8), uniform_edit()
    for target, edits, options, message in [
        (image[:4].copy(), [], {}, "target"),
        (image.astype(np.uint16), [], {}, "target"),
        (image, [], {"keep": image[:4, :, :1]}, "keep"),
        (image, [(edit[0] * np.nan, *edit[1:])], {}, "finite"),
        (image, [(edit[0] * 0, *edit[1:])], {}, "invertible"),
        (image, [(edit[0], edit[1][:, :2], *edit[2:])], {}, "shape"),
        (image, [(*edit[:3], edit[3][:4], FULL)], {}, "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            _core.render(image, target, edits, **options)
