"""The GPU's path against the CPU's: on a stand-in, and on a real GPU if there is one."""

import gc
import io
import multiprocessing
import pickle
import re
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fagans_fast import DeviceError, Enhancer, _core
from fagans_fast.backends import selection
from fagans_fast.batch.dynamic_batcher import DynamicBatcher
from fagans_fast.cli import main
from fagans_fast.faces.detector import NEAR
from fagans_fast.faces.requests import DetectionRequest, LandmarkRequest, Requests
from fagans_fast.image.photo import Photo
from fagans_fast.image.roi import Roi
from fagans_fast.retouch.appearance import AlignedFace
from tests.support import cuda
from tests.support.cuda import on_device, to_device, to_host
from tests.support.photos import grid, london, london_people, needs_shared, portrait, resized


@pytest.fixture(params=cuda.KINDS)
def kind(request):
    return request.param


@pytest.fixture
def gpu(kind):
    return cuda.shared(kind)


def small():
    return resized(portrait(), 0.45)


def assert_agree(ours, expected, original, white=255):
    def levels(a, b):
        return np.quantile(abs(a.astype(float) - b), 0.999) * 255 / white

    assert levels(expected, original) > 5
    assert levels(ours, expected) <= 2


PHOTOS = {
    "small": small,
    "fine": lambda: resized(portrait()[60:400, 60:420], 2.4),
    "three faces": lambda: grid([small(), small()[:, ::-1], small()], 3),
    "upside down": lambda: small()[::-1, ::-1],
    "dark": lambda: small() // 3,
    "cut by the edge": lambda: small()[:, 68:],
    "grey": lambda: small()[..., 1],
    "alpha": lambda: np.dstack([small(), small()[::-1, :, 0]]),
    "16 bits": lambda: small() * np.uint16(257),
    "float": lambda: small() / np.float32(255),
}


@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_comes_out_as_on_the_cpu(gpu, enhancer, name):
    image = PHOTOS[name]()
    white = {"16 bits": 65535, "float": 1}.get(name, 255)
    assert_agree(gpu(image), enhancer(image), image, white)


@pytest.mark.parametrize(
    "options",
    [{"model": "starter"}, {"model": "classic"}, {"method": "two-step"}, {"method": "knn"}],
)
def test_every_model_and_method_comes_out_as_on_the_cpu(kind, options):
    expected = Enhancer(device="cpu", **options)(small())
    assert_agree(on_device(kind, **options)(small()), expected, small())


def test_options_reach_the_gpu(gpu, enhancer):
    image = grid([small(), small()], 2)[..., ::-1]
    keep = np.zeros(image.shape[:2], bool)
    keep[:90] = True
    options = {
        "bgr": True,
        "keep": keep,
        "faces": [1],
        "lips": 2,
        "quality": "fast",
        "min_face": 40,
    }
    result = gpu(image, **options)
    assert_agree(result, enhancer(image, **options), image)
    assert np.array_equal(result[:90], image[:90])
    assert np.array_equal(result[:, :200], image[:, :200])


@needs_shared
@pytest.mark.parametrize("half", ["stand-in, half precision", cuda.KINDS[1]])
def test_half_precision_stays_within_two_levels(half, enhancer):
    pytest.importorskip("torch")
    gpu = on_device(half)
    for person in london_people()[:3]:
        image = resized(london(person)[200:1150, 250:1100], 0.3)
        assert_agree(gpu(image), enhancer(image), image)


@settings(max_examples=25)
@given(
    st.sampled_from([0.3, 1, 2.7, 9]),
    st.floats(-3, 3),
    st.integers(-40, 90),
    st.booleans(),
    st.booleans(),
)
def test_the_crop_kernel_shows_the_networks_what_the_cpu_does(scale, angle, shift, bgr, detector):
    def search():
        roi = Roi(complex(shift + 70, 110), 50 * scale, angle)
        (answer,) = yield Requests(
            [DetectionRequest(NEAR, roi) if detector else LandmarkRequest(roi)]
        )
        return np.array([seen.roi.centre for seen in answer]) if detector else answer.points

    photo, gpu = Photo(small(), bgr), cuda.shared("stand-in")
    with gpu.backend.session(2) as session:
        (ours,), (expected,) = (
            session.run_searches([(photo, search())]),
            [gpu.finder.networks.run(photo, search())],
        )
    assert ours == pytest.approx(expected, abs=0.02 * scale)


def test_a_plan_holds_the_cpus_gain_and_renders_anywhere(kind, gpu, enhancer):
    (ours,), (expected,) = gpu.plan(small()), enhancer.plan(small())
    tolerance = 1e-3 if kind == "stand-in" else 0.5
    assert ours.landmarks == pytest.approx(expected.landmarks, abs=tolerance)
    assert ours.edit.gain.size < 1.2 * expected.edit.gain.size
    faces = pickle.loads(pickle.dumps([ours]))
    for renderer in (gpu, enhancer):
        assert_agree(renderer.render(small(), faces), enhancer(small()), small())


def test_maps_of_an_earlier_frame_replace_the_network(gpu, enhancer, aligned):
    def gains(session):
        face = AlignedFace(Photo(portrait()), aligned, share=0.8)
        result = next(session.run_appearance(enhancer.planner.appearance, [face]))[0]
        weaker = result.output._replace(amounts=result.output.amounts / 3)
        reused = next(
            session.run_appearance(enhancer.planner.appearance, [face._replace(output=weaker)])
        )[0]
        found = result.gain(1), result.gain(1, weaker), reused.gain(1)
        return [abs(gain.download().planes[:3]).sum() for gain in found] + [result.covered + 1]

    with gpu.backend.session(2) as on_gpu, enhancer.backend.session(2) as on_cpu:
        ours, expected = gains(on_gpu), gains(on_cpu)
    assert expected[1] < 0.6 * expected[0]
    assert ours == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_file_comes_out_as_on_the_cpu(gpu, enhancer, format):
    file = io.BytesIO()
    Image.fromarray(small()).save(file, format, quality=98)
    before, ours, expected = (
        np.asarray(Image.open(io.BytesIO(data)))
        for data in (file.getvalue(), gpu(file.getvalue()), enhancer(file.getvalue()))
    )
    assert abs(ours.astype(int) - expected).mean() < 0.1 * abs(before.astype(int) - expected).mean()


def test_a_batch_runs_each_network_once_and_replays_its_graphs(enhancer):
    runs, device = [], _core.HostDevice()
    gpu = on_device(runs=runs, device=device)
    images = [small(), small()[1:], small()[:, 1:]]
    gpu.enhance_batch(images)
    runs.clear()
    replays = device.replays
    results = gpu.enhance_batch(images[::-1])[::-1]
    names = ["near_detector.onnx", "landmarks.onnx", "unified.onnx", "healer.onnx"]
    assert runs == [(name, 4) for name in names]
    assert device.replays - replays == 3
    for image, result in zip(images, results, strict=True):
        assert_agree(result, enhancer(image), image)


def test_more_faces_than_a_batch_holds(gpu, enhancer, monkeypatch):
    monkeypatch.setattr(_core, "MAX_BATCH", 2)
    images = [PHOTOS["three faces"](), np.zeros((40, 40), np.uint8), small()]
    results = gpu.enhance_batch(iter(images), quality="fast")
    assert not results[1].any()
    for image, result in zip(images[::2], results[::2], strict=True):
        assert_agree(result, enhancer(image, quality="fast"), image)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("packed", [True, False])
def test_an_array_on_the_gpu_comes_back_there_in_its_layout(kind, gpu, retouched, axes, packed):
    tensor = to_device(kind, portrait()).permute(axes)
    tensor = tensor.contiguous() if packed else tensor.repeat_interleave(2, 1)[:, ::2]
    result = gpu(tensor)
    assert (type(result), result.shape, result.device) == (
        type(tensor),
        tensor.shape,
        tensor.device,
    )
    assert_agree(to_host(result).transpose(np.argsort(axes)), retouched, portrait())
    assert np.array_equal(to_host(tensor), portrait().transpose(axes))


def test_a_batch_on_the_gpu_can_be_retouched_in_place(kind, gpu, enhancer):
    images = np.stack([small(), np.zeros_like(small()), small()[:, ::-1]]) / np.float32(255)
    tensor = to_device(kind, images.transpose(0, 3, 1, 2))
    assert [len(faces) for faces in gpu.plan_batch(tensor)] == [1, 0, 1]
    copy = gpu.enhance_batch(tensor)
    assert gpu(tensor, out=tensor) is tensor
    assert np.array_equal(to_host(copy), to_host(tensor))
    assert_agree(to_host(tensor).transpose(0, 2, 3, 1), enhancer.enhance_batch(images), images, 1)


def test_an_array_is_let_go_when_the_call_ends(kind, gpu):
    tensor = to_device(kind, small())
    watched = weakref.ref(tensor)
    gc.disable()
    try:
        gpu(tensor)
        del tensor
        assert watched() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda t: (t.half(), None), TypeError, "float16"),
        (lambda t: (t.float(), None), ValueError, "range 0 to 1"),
        (lambda t: (t.float() * np.nan, None), ValueError, "NaN"),
        (lambda t: (t[..., :2], None), ValueError, "1, 3 or 4 channels"),
        (lambda t: (t[:0], None), ValueError, "empty"),
        (lambda t: (t, t[1:]), ValueError, "out is uint8"),
        (lambda t: (t[:-1], t[1:]), ValueError, "apart"),
        (lambda t: (t, small()), TypeError, "must be on the GPU"),
    ],
)
def test_a_bad_array_on_the_gpu_is_refused_by_name(kind, gpu, spoil, error, message):
    image, out = spoil(to_device(kind, small()))
    with pytest.raises(error, match=message):
        gpu(image, out=out)


def test_the_cpu_says_why_it_cannot_take_an_array_on_the_gpu(enhancer):
    with pytest.raises(DeviceError, match="made with device='cpu'"):
        enhancer(to_device("stand-in", small()))


def test_threads_sharing_the_gpu_get_the_serial_results(gpu):
    images = [small(), small()[:, ::-1], small()[5:, 9:]]
    expected = [gpu(image) for image in images]
    with ThreadPoolExecutor(5) as pool:
        assert all(map(np.array_equal, pool.map(gpu, images * 3), expected * 3))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_spawn(kind):
    inherited = [on_device(kind)]

    def child():
        with pytest.raises(DeviceError, match="spawn"):
            inherited.pop()(small())
        gc.collect()
        sys.exit(0)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    process.kill()
    assert process.exitcode == 0


def test_running_out_of_memory_at_any_point_harms_neither_the_image_nor_the_next_call():
    device = _core.HostDevice()
    gpu, image = on_device(device=device), small()
    expected, needed = gpu(image), device.used
    for share in (0.0, 0.2, 0.4, 0.6, 0.8):
        device.capacity = 0
        with pytest.raises(DeviceError, match="out of memory"):
            gpu(np.zeros((3000, 3000, 3), np.uint8))
        assert device.used == 0
        device.capacity = int(share * needed)
        with pytest.raises(DeviceError, match="out of memory"):
            gpu(image, out=image)
        assert np.array_equal(image, small())
    device.capacity = needed
    assert np.array_equal(gpu(image), expected)


def test_memory_levels_off():
    device, used = _core.HostDevice(), []
    gpu = on_device(device=device)
    for crop in range(6):
        gpu(small()[crop:, crop:], quality="fast")
        used.append(device.used)
    assert used[1] == used[-1]


def test_a_gpu_that_gives_wrong_results_is_not_used(monkeypatch):
    right = cuda.with_onnx_runtime

    def wrong(network, views, inputs):
        run = right(network, views, inputs)
        return lambda stream: (run(stream), views.get("amounts", np.zeros(1)).fill(0))[0]

    monkeypatch.setattr(cuda, "with_onnx_runtime", wrong)
    assert on_device(device_choice="auto").device_report.startswith("cpu, because in its self-test")
    with pytest.raises(DeviceError, match="differs from the CPU"):
        on_device()


def test_auto_takes_a_gpu_that_works():
    assert on_device(device_choice="auto").device == "cuda"


def test_without_tensorrt_cuda_is_left_alone(monkeypatch):
    monkeypatch.setattr(selection, "TENSORRT_PACKAGES", ())
    monkeypatch.delattr(_core, "query_cuda")
    assert Enhancer().device_report.endswith("install fagans_fast with the extra gpu")


@pytest.mark.gpu
def test_work_on_the_callers_stream_is_waited_for(retouched):
    torch = pytest.importorskip("torch")
    gpu, source = cuda.shared(cuda.REAL), to_device(cuda.REAL, portrait())
    gpu(source)
    with torch.cuda.stream(torch.cuda.Stream()):
        late = torch.zeros_like(source)
        torch.cuda._sleep(10**8)
        assert_agree(to_host(gpu(late.copy_(source))), retouched, portrait())


@pytest.mark.gpu
def test_cupy_arrays_come_back_as_such(retouched):
    cupy = pytest.importorskip("cupy")
    assert_agree(cuda.shared(cuda.REAL)(cupy.asarray(portrait())).get(), retouched, portrait())


@pytest.mark.gpu
def test_a_real_gpu_recovers_from_running_out_of_memory(retouched):
    torch = pytest.importorskip("torch")
    gpu = on_device(cuda.REAL)
    hog = torch.empty(torch.cuda.mem_get_info()[0] - 2**27, dtype=torch.uint8, device="cuda")
    with pytest.raises(DeviceError, match="memory"):
        gpu(np.zeros((10000, 10000, 3), np.uint8))
    del hog
    torch.cuda.empty_cache()
    assert_agree(gpu(portrait()), retouched, portrait())


def test_the_gpus_benchmark_runs_on_the_stand_in():
    pytest.importorskip("torch")
    from benchmarks import gpu

    assert [frame.shape for frame in gpu.frames().values()] == [(224, 224, 3), (2160, 3840, 3)]
    rows = gpu.rows("stand-in", {"224 px": small()}, batch=2, rounds=1)
    measured = {work: float(re.match(r"[\d.]+", figure)[0]) for work, figure, *_ in rows}
    assert measured["224 px, fast"] > 0
    assert measured["batches of 2"] > 0


@pytest.mark.parametrize(("milliseconds", "met"), [(0.1, "yes"), (100, "NO")])
def test_the_gpus_benchmark_compares_its_times_with_the_targets(monkeypatch, milliseconds, met):
    pytest.importorskip("torch")
    from benchmarks import gpu

    monkeypatch.setattr(gpu, "milliseconds", lambda work, rounds: milliseconds)
    rows = gpu.rows("stand-in", {"224 px": small()}, batch=2, rounds=1)
    verdicts = {work: verdict for work, *_, verdict in rows}
    assert verdicts["224 px, fast"] == verdicts["batches of 2"] == met


def test_a_folders_files_share_batches_and_not_their_faults():
    batches, release = [], Event()

    def invert_all(numbers):
        batches.append(numbers)
        release.wait()
        return [1 / number for number in numbers]

    batcher = DynamicBatcher(invert_all)
    with ThreadPoolExecutor(4) as pool:
        futures = []
        try:
            for waiting, number in enumerate([1, 2, 0, 4]):
                futures.append(pool.submit(batcher, number))
                while not batches or len(batcher._queue) < waiting:
                    time.sleep(0.001)
        finally:
            release.set()
    assert batches[:2] == [[1], [2, 0, 4]]
    assert isinstance(futures.pop(2).exception(), ZeroDivisionError)
    assert [future.result() for future in futures] == [1, 0.5, 0.25]


def test_a_folder_on_the_gpu_comes_out_as_on_the_cpu(tmp_path, monkeypatch, gpu, enhancer):
    monkeypatch.setattr(selection, "open_cuda", lambda *_: gpu.backend)
    images = {"a.png": small(), "b.png": small()[:, ::-1], "c.png": small()[9:]}
    for name, image in images.items():
        Image.fromarray(image).save(tmp_path / name)
    assert main(["enhance", str(tmp_path), "-o", str(tmp_path / "out"), "--device", "cuda"]) == 0
    for name, image in images.items():
        assert_agree(np.asarray(Image.open(tmp_path / "out" / name)), enhancer(image), image)
