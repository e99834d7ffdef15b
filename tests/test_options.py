"""One entry in `options.py` reaches every interface."""

import inspect
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fagans_fast
from fagans_fast import _core
from fagans_fast.options import CEILINGS, OPTIONS, SLIDERS, OneCallOptions, Sliders, declared
from tests.support.photos import portrait

NEW_SLIDER = """
    features: Annotated[float, slider("eyes and lips together", ["eyes", "lips"], "Features")]
"""
TRY_IT = """
import json, sys
sys.meta_path[:] = [f for f in sys.meta_path if "skbc" not in type(f).__module__]
import numpy as np
from PIL import Image
import fagans_fast
from fagans_fast.cli import main
from fagans_fast.web.schemas import EnhanceOptions

photo, enhancer = np.array(Image.open("a.png")), fagans_fast.Enhancer(model="classic")
open("preset.toml", "w").write("features = 0")
main("enhance a.png -o command.png --model classic --features 0".split())
main("enhance a.png -o preset.png --model classic --preset preset.toml".split())
results = {
    "python": fagans_fast.enhance(photo, model="classic", features=0),
    "per face": enhancer(photo, per_face={0: {"features": 0}}),
    "command": np.array(Image.open("command.png")),
    "preset": np.array(Image.open("preset.png")),
    "http": enhancer(photo, **EnhanceOptions(features=0).sliders()),
    "default": enhancer(photo),
}
expected = enhancer(photo, eyes=0, lips=0)
same = {name: np.array_equal(each, expected) for name, each in results.items()}
frames = [enhancer.stream(**own)(photo, 0) for own in ({"features": 0}, {"eyes": 0, "lips": 0})]
print(json.dumps(same | {"stream": np.array_equal(*frames)}))
"""


def test_a_new_slider_is_one_entry(tmp_path):
    package = tmp_path / "fagans_fast"
    large = shutil.ignore_patterns("attributes.onnx", "scorer.onnx", "__pycache__")
    shutil.copytree(Path(fagans_fast.__file__).parent, package, ignore=large)
    shutil.copy(_core.__file__, package)
    faces = Path(_core.__file__).parent / "models/faces"
    shutil.copytree(faces, package / "models/faces", dirs_exist_ok=True)
    source, heading = package / "options.py", "class PartSliders(TypedDict, total=False):"
    source.write_text(source.read_text("utf-8").replace(heading, heading + NEW_SLIDER), "utf-8")
    Image.fromarray(portrait()).save(tmp_path / "a.png")

    printed = subprocess.check_output([sys.executable, "-c", TRY_IT], cwd=tmp_path, text=True)

    same = json.loads(printed.splitlines()[-1])
    assert [name for name, is_same in same.items() if not is_same] == ["default"]


def test_help_and_the_signature_list_each_option():
    parameters = inspect.signature(fagans_fast.enhance).parameters
    assert list(parameters)[:2] == ["image", "strength"]
    for name in ("strength", *declared(OneCallOptions)):
        assert parameters[name].default == OPTIONS[name].default
        assert f"{name}: {OPTIONS[name].help}" in fagans_fast.enhance.__doc__


@pytest.mark.parametrize("name", OPTIONS)
def test_the_docs_name_each_option(name):
    docs = Path(__file__).parents[1] / "docs"
    if name in declared(OneCallOptions):
        assert f"`{name}`" in (docs / "python.md").read_text("utf-8")
    else:
        assert f"--{name.replace('_', '-')}" in (docs / "command-line.md").read_text("utf-8")


@pytest.mark.parametrize(("call", "option"), [("plan", "skin"), ("enhance", "model")])
def test_an_option_of_another_call_is_refused_by_name(enhancer, call, option):
    with pytest.raises(TypeError, match=f"no option '{option}'"):
        getattr(enhancer, call)(portrait(), **{option: 1})


@given(st.fixed_dictionaries(dict.fromkeys(SLIDERS, st.floats(0, 1e300))))
def test_factors_stay_under_their_ceilings_and_are_zero_with_any_of_their_sliders(values):
    sliders = pickle.loads(pickle.dumps(Sliders(**values)))
    for (part, ceiling), factor in zip(CEILINGS.items(), sliders.factors, strict=True):
        own = [values[name] for name, slider in SLIDERS.items() if part in slider.parts]
        assert 0 <= factor <= ceiling
        if max(own) <= 1 or min(own) == 0:
            assert factor == pytest.approx(np.prod(np.minimum(own, 1)))
