"""Model folders with a wrong structure, whose digests match."""

import hashlib
import io
import json
import random
import shutil
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from fagans_fast import Enhancer, ModelError
from fagans_fast.attributes.predictors import AttributeReader, Scorer
from fagans_fast.models.bundle import SHIPPED
from fagans_fast.translation.translator import Translator
from tests.support.footage import small
from tests.support.mutations import mutated

# By kind: the shipped folder, and how it is opened.
KINDS = {
    "fa-gans": ("natural", lambda folder: Enhancer("fa-gans", folder, 1)),
    "two-step": ("natural", lambda folder: Enhancer("two-step", folder, 1)),
    "knn": ("natural", lambda folder: Enhancer("knn", folder, 1)),
    "starter": ("starter", lambda folder: Enhancer(None, folder, 1)),
    "classic": ("classic", lambda folder: Enhancer(None, folder, 1)),
    "attributes": ("attributes", lambda folder: AttributeReader(folder, 1)),
    "scorer": ("scorer", lambda folder: Scorer(folder, 1)),
    "translator": ("translator", lambda folder: Translator("lipstick", folder, 1)),
}


class Model:
    def __init__(self, kind, folder):
        shipped, self._open = KINDS[kind]
        self.folder = shutil.copytree(SHIPPED / shipped, folder / "model")
        self.manifest = json.loads((self.folder / "manifest.json").read_text())

    def open(self):
        (self.folder / "manifest.json").write_text(json.dumps(self.manifest))
        return self._open(self.folder)

    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        self.manifest["files"][name] = hashlib.sha256(content).hexdigest()

    def arrays(self, name):
        with np.load(self.folder / name) as stored:
            return dict(stored)

    def change(self, name, key, change):
        arrays, content = self.arrays(name), io.BytesIO()
        np.savez(content, **arrays | {key: change(arrays[key])})
        self.write(name, content.getvalue())

    def refusal(self, name):
        with pytest.raises(ModelError) as caught:
            self.open()
        assert name in str(caught.value)
        assert str(self.folder) in str(caught.value)
        return str(caught.value)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("format", value) for value in (0, True, "2", 1.5, None)),
        *(("name", value) for value in (None, 3, "\ud800")),
        ("terms", ["free"]),
        ("commercial_use", "false"),
        *(("files", value) for value in ([], {"a": 1}, {"../a": "0"}, {"/a": "0"}, {"\0": "0"})),
        *(("methods", value) for value in ("knn", ["best"], [[]], {"knn": 1}, 7)),
        *(("fixed_amount", value) for value in (float("nan"), -1, 2, "0.8", None, 10**400)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_wrong_entry_of_the_manifest_is_named(tmp_path, key, value):
    model = Model("classic", tmp_path)
    model.manifest[key] = value
    assert f"{key} must be" in model.refusal("manifest.json")


def with_first(value):
    def change(array):
        array = array.astype(np.result_type(array, np.array(value)))
        array.flat[0] = value
        return array

    return change


@pytest.mark.parametrize(
    ("kind", "name", "key", "change", "cause"),
    [
        ("classic", "template.npz", "crop", np.zeros_like, "no face"),
        ("starter", "template.npz", "crop", lambda a: 40 * a, "to 448"),
        ("classic", "template.npz", "head", np.ones_like, "no face"),
        ("classic", "template.npz", "crop", with_first(np.nan), "not nan"),
        ("classic", "template.npz", "head", lambda a: a.astype(str), "numbers"),
        ("translator", "template.npz", "crop", lambda a: a[:5], "(468, 2), not (5, 2)"),
        ("starter", "mesh.npz", "points", with_first(468), "to 467, not 468"),
        ("starter", "mesh.npz", "points", np.zeros_like, "twice"),
        ("starter", "mesh.npz", "edges", with_first(60), "its 60 points"),
        ("starter", "mesh.npz", "edges", with_first(-1), "not -1"),
        ("starter", "mesh.npz", "edges", np.zeros_like, "join two"),
        ("starter", "mesh.npz", "edges", lambda a: a[:0], "shape"),
        ("starter", "mesh.npz", "edges", lambda a: a / 2, "whole numbers"),
        ("starter", "mesh.npz", "mirror", lambda a: a[1:], "(60), not (59,)"),
        ("starter", "mesh.npz", "mirror", np.zeros_like, "twins"),
        ("knn", "neighbours.npz", "codes", lambda a: a[:0], "shape"),
        ("knn", "neighbours.npz", "codes", lambda a: a[:, 1:], "shape"),
        ("knn", "neighbours.npz", "mean", with_first(np.inf), "not inf"),
        ("attributes", "template.npz", "size", np.zeros_like, "not 0"),
        ("attributes", "template.npz", "size", lambda a: a + 1, "multiple"),
        ("attributes", "figures.npz", "thresholds", lambda a: a[1:], "shape"),
        ("scorer", "figures.npz", "quantiles", lambda a: a[::-1], "in order"),
        ("scorer", "figures.npz", "quantiles", lambda a: a[:0], "shape"),
    ],
)
def test_a_wrong_array_is_named_with_its_cause(tmp_path, kind, name, key, change, cause):
    model = Model(kind, tmp_path)
    model.change(name, key, change)
    refusal = model.refusal(name)
    assert repr(key) in refusal
    assert cause in refusal


def test_arrays_that_unpack_to_much_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fagans_fast.models.bundle.LARGEST_ARRAYS", 10**6)
    model, content = Model("classic", tmp_path), io.BytesIO()
    np.savez_compressed(content, crop=np.zeros(10**6), head=np.zeros(1))
    model.write("template.npz", content.getvalue())
    assert "over 1 MB" in model.refusal("template.npz")


def network(inputs, outputs, value=0.0, dtype=np.float32):
    """It gives constants. The shapes have their batch."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
        for name, shape in outputs.items()
        for array in [np.full(shape, value, dtype)]
    ]
    ports = [
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in shapes.items()]
        for shapes in (inputs, outputs)
    ]
    graph, opset = helper.make_graph(nodes, "test", *ports), helper.make_opsetid("", 17)
    return helper.make_model(graph, opset_imports=[opset], ir_version=8).SerializeToString()


CROPS = {"crop": (1, 3, 224, 224), "regions": (1, 6, 112, 112)}
OPERATIONS = {"amounts": (1, 7, 56, 56), "dials": (1, 7)}
READER = {"crop": (1, 3, 160, 160)}
LENGTHS = {"log_lengths": (2, 149)}


@pytest.mark.parametrize(
    ("kind", "name", "content", "cause"),
    [
        ("fa-gans", "unified", (CROPS, OPERATIONS | {"log_ratios": (1, 148)}), "(1, 149)"),
        ("fa-gans", "unified", (CROPS, OPERATIONS | {"dials": (1, 5)}), "dials"),
        ("fa-gans", "unified", (CROPS, OPERATIONS | {"masks": (1, 1, 112, 112)}), "masks"),
        ("fa-gans", "unified", (CROPS, {"patch": (1, 3, 224, 224)}), "patch"),
        ("fa-gans", "unified", (READER, OPERATIONS), "inputs crop, regions"),
        ("fa-gans", "unified", (CROPS, OPERATIONS, 0, np.float64), "float32"),
        ("fa-gans", "healer", ({"log_crop": (1, 3, "a", "b")}, {"h": (1, 3, 8, 8)}), "shape"),
        ("starter", "appearance", (CROPS, OPERATIONS), "regions"),
        ("two-step", "geometry", (LENGTHS, {"log_ratios": (2, 10)}), "(2, 149)"),
        ("two-step", "geometry", (LENGTHS, {"a": (2, 149), "b": (2, 149)}), "outputs"),
        ("attributes", "attributes", (READER, {"output": (1, 39)}), "(1, 40)"),
        ("scorer", "scorer", (READER, {"output": (1, 2)}), "(1, 1)"),
        ("scorer", "scorer", (CROPS, {"output": (1, 1)}), "inputs crop,"),
        ("translator", "translator", (CROPS, OPERATIONS), "inputs"),
    ],
)
def test_a_network_with_other_inputs_or_outputs_is_named(tmp_path, kind, name, content, cause):
    model = Model(kind, tmp_path)
    model.write(f"{name}.onnx", network(*content))
    assert cause in model.refusal(f"{name}.onnx")


def test_what_only_a_run_can_show_is_named_then(tmp_path):
    model = Model("scorer", tmp_path)
    model.write("scorer.onnx", network(READER, {"output": (1, 1)}, np.nan))
    with pytest.raises(ModelError, match=r"scorer\.onnx .* not finite"):
        model.open()(small())

    graph = onnx.load_from_string(network(READER, {}))
    graph.graph.node.extend(
        [
            helper.make_node("NonZero", ["crop"], ["places"]),
            helper.make_node("Cast", ["places"], ["numbers"], to=onnx.TensorProto.FLOAT),
            helper.make_node("ReduceMax", ["numbers"], ["output"], axes=[0]),
        ]
    )
    graph.graph.output.append(helper.make_tensor_value_info("output", 1, (1, "open")))
    model.write("scorer.onnx", graph.SerializeToString())
    opened = model.open()
    with pytest.raises(ModelError, match=r"scorer\.onnx .* shape \(1, 1\)"):
        opened(small())


ODD_VALUES = [None, True, 0, -1, 1, 2, 0.5, 1e300, "", "knn", [], ["knn"], [1], {}, {"a": "b"}]


def odd_array(array, chance):
    value = chance.choice([0, 1, -1, 59, 467, 9999, 2**40, 1e-30, 1e30, np.nan])
    changes = [np.zeros_like, np.ravel, np.transpose, np.flip, lambda a: a[None]]
    changes += [lambda a: np.ravel(a)[0], lambda a: np.atleast_1d(a)[: chance.randrange(4)]]
    if array.dtype.kind != "U":
        kind = chance.choice(["u1", "i1", ">i4", "u8", "f2", ">f8", "g", "c8", "?", "O", "S"])
        changes += [
            with_first(value),
            lambda a: a * np.float64(value),
            lambda a: a.astype(kind),
        ] * 2
        changes += [
            lambda a: a * chance.choice([-1, 0.05, 40]),
            lambda a: a + chance.randrange(9000),
        ]
    with np.errstate(all="ignore"):
        return chance.choice(changes)(array)


def mutate(model, chance):
    name = chance.choice([name for name in model.manifest["files"] if name.endswith(".npz")])
    draw = chance.random()
    if draw < 0.15:
        model.manifest[chance.choice([*model.manifest, "methods"])] = chance.choice(ODD_VALUES)
    elif draw < 0.3:
        name = chance.choice([*model.manifest["files"]])
        model.write(name, mutated((model.folder / name).read_bytes(), chance))
    elif draw < 0.4:  # Within the archive, so that its checksums hold.
        content = io.BytesIO()
        with zipfile.ZipFile(model.folder / name) as old, zipfile.ZipFile(content, "w") as new:
            for part in old.namelist():
                new.writestr(part, mutated(old.read(part), chance))
        model.write(name, content.getvalue())
    else:
        model.change(name, chance.choice([*model.arrays(name)]), lambda a: odd_array(a, chance))


@pytest.mark.parametrize("seed", range(24))
def test_a_mutated_model_works_or_raises_a_model_error(tmp_path, seed):
    chance = random.Random(seed)
    model = Model(chance.choice([*KINDS]), tmp_path)
    mutate(model, chance)
    try:
        opened = model.open()
        result = opened(small())
    except ModelError as error:
        result = str(error)
    except ValueError as error:  # The manifest no longer lists the method.
        result = str(error).partition("method must be")[1]
    assert len(result)
