"""Building and caching TensorRT engines, as far as that goes without a GPU."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from threading import Barrier
from types import SimpleNamespace
from unittest import mock

import pytest

from fagans_fast import DeviceError, Enhancer
from fagans_fast.backends.cuda import cache
from fagans_fast.backends.cuda.building import builder_for
from fagans_fast.backends.cuda.engines import Engines, key_of
from fagans_fast.backends.cuda.networks import NetworkSpec, network_specs

CUDA = SimpleNamespace(version="13.0", device="RTX 4090", capability=89)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FAGANS_CACHE", str(tmp_path))
    return tmp_path / "engines"


@pytest.fixture(scope="module")
def builder():
    pytest.importorskip("tensorrt_rtx")
    return builder_for("tensorrt_rtx")


def wanted_by(enhancer):
    return network_specs(enhancer.model, enhancer.planner.appearance)


@pytest.fixture
def key(enhancer):
    return key_of(wanted_by(enhancer)[0], "tensorrt 10.8", CUDA)


def test_every_network_builds(builder, enhancer):
    networks = wanted_by(enhancer)
    for options in ({"method": "two-step"}, {"model": "starter"}):
        networks.append(wanted_by(Enhancer(device="cpu", **options))[3])
    networks.append(NetworkSpec(enhancer.model, "geometry.onnx", {"log_lengths": (149,)}))
    assert len(networks) == 9
    for network, capability in zip(networks, [75, 80, 86, 89, 90, 120, 89, 89, 89], strict=True):
        plan = builder.build(network, capability)
        assert len(plan) > len(network.bundle.read(network.name)) / 4


def test_a_file_that_is_no_network_is_named(builder, monkeypatch, enhancer):
    monkeypatch.setattr("fagans_fast.backends.cuda.building.in_precision", lambda _: b"nonsense")
    with pytest.raises(DeviceError, match=r"cannot read near_detector\.onnx"):
        builder.build(wanted_by(enhancer)[0], 89)


def builds(key, load=bytes):
    """Whether asking for the engine builds it."""
    build = mock.Mock(return_value=b"a plan")
    assert cache.cached(key, build, load) == b"a plan"
    return build.called


@pytest.mark.parametrize("part", [field.name for field in fields(cache.Key)])
def test_each_part_of_the_key_causes_a_miss(key, part):
    assert builds(key)
    assert not builds(key)
    other = {"shapes": {"image": [(1, 3, 128, 128)] * 3}, "capability": 90}.get(part, "other")
    assert builds(replace(key, **{part: other}))
    assert not builds(key)


def test_the_key_follows_the_network_and_the_card(enhancer, key):
    keys = [key_of(network, "tensorrt 10.8", CUDA) for network in wanted_by(enhancer)]
    assert len({key.digest() for key in keys}) == 6
    assert (key.tensorrt, key.cuda, key.gpu, key.capability) == (
        "tensorrt 10.8",
        *vars(CUDA).values(),
    )


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data[:-1] + b"?", lambda _: b""]
)
def test_a_damaged_entry_is_rebuilt_and_never_loaded(key, folder, damage):
    builds(key)
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    load = mock.Mock(side_effect=bytes)
    assert builds(key, load)
    load.assert_called_once_with(b"a plan")
    assert not builds(key)


def test_an_engine_that_will_not_load_is_rebuilt(key):
    builds(key)
    assert builds(key, mock.Mock(side_effect=[None, b"a plan"]))


def test_racing_builders_leave_one_whole_entry(key, folder):
    barrier = Barrier(4)

    def race(number):
        return cache.cached(key, lambda: (barrier.wait(), bytes([number]) * 10**6)[1], bytes)

    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(race, range(4)))
    assert len(list(folder.iterdir())) == 1
    assert cache.cached(key, None, bytes) in plans


def test_a_cache_that_cannot_be_written_costs_only_time(key, folder):
    folder.write_text("in the way")
    assert builds(key)


@pytest.fixture
def engine(builder, monkeypatch):
    """It has the attributes of the real classes and no others, so a misspelt call fails."""
    trt = builder.trt
    engine = mock.Mock(spec_set=trt.ICudaEngine)
    engine.create_runtime_config.return_value = mock.Mock(spec_set=trt.IRuntimeConfig)
    engine.create_execution_context.return_value = mock.Mock(spec_set=trt.IExecutionContext)
    engine.get_tensor_mode = {"image": trt.TensorIOMode.INPUT}.get
    runtime = mock.Mock(spec_set=trt.Runtime, **{"deserialize_cuda_engine.return_value": engine})
    monkeypatch.setattr(trt, "Runtime", lambda _: runtime)
    return engine


def test_a_context_is_tied_to_its_buffers_before_it_runs(builder, engine, enhancer):
    shapes = {"image": [2, 3, 128, 128], "logits": [2, 896]}
    tensors = [SimpleNamespace(name=n, shape=s, address=len(s)) for n, s in shapes.items()]
    context = engine.create_execution_context()
    context.get_tensor_shape = shapes.get
    context.update_device_memory_size_for_shapes.return_value = 1000
    run = Engines(wanted_by(enhancer)[:1], builder, CUDA)(
        "near_detector.onnx", tensors, lambda n: n + 24
    )
    run(77)
    assert context.method_calls == [
        mock.call.set_input_shape("image", shapes["image"]),
        mock.call.set_tensor_address("image", 4),
        mock.call.set_tensor_address("logits", 2),
        mock.call.update_device_memory_size_for_shapes(),
        mock.call.set_device_memory(1024, 1000),
        mock.call.execute_async_v3(77),
    ]
    context.execute_async_v3.return_value = False
    with pytest.raises(DeviceError, match="cannot run near_detector"):
        run(77)


def test_a_card_that_cannot_load_a_fresh_engine_is_named(builder, engine, enhancer):
    builder.trt.Runtime(None).deserialize_cuda_engine.return_value = None
    with pytest.raises(DeviceError, match="cannot run on the RTX 4090"):
        Engines(wanted_by(enhancer)[:1], builder, CUDA)
