import json
import os

import hypothesis
import pytest

import fagans_fast
from fagans_fast import _core
from tests.support.photos import DATA, portrait
from tests.support.samples import fagans

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    if os.environ.get("CI") and not DATA.is_dir():
        raise pytest.UsageError(f"CI must run the tests on {DATA}, which is missing")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (problem := _core.query_cuda().problem):
        (pytest.fail if os.environ.get("FAIL_WITHOUT_CUDA") else pytest.skip)(f"no GPU: {problem}")


@pytest.fixture(autouse=True)
def user_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def enhance_json(capsys):
    """Runs `fagans enhance`, and gives its lines of JSON by input."""

    def run(line="shoot -o out", exit=0):
        capsys.readouterr()
        assert fagans(f"{line} --json") == exit
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        return {line["input"]: line for line in lines}

    return run


@pytest.fixture(scope="session")
def enhancer():
    return fagans_fast.Enhancer(device="cpu")


@pytest.fixture(scope="session")
def face(enhancer):
    """The one face of `portrait()`."""
    (face,) = enhancer.plan(portrait())
    return face


@pytest.fixture(scope="session")
def retouched(enhancer):
    return enhancer(portrait())


@pytest.fixture(scope="session")
def aligned(enhancer, face):
    return enhancer.finder.template.align(face.landmarks)


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    best = _core.instruction_sets()[0]
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(best)
