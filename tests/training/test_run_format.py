"""A run folder of format 1 must go on loading and resuming, whatever is renamed in the code.

`training_run_1.json` holds what the functions below gave in an earlier release of that format.
"""

import hashlib
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from python_training.data.prepare import reset_if_stale
from python_training.data.sources import Entry
from python_training.presets import PRESETS
from tests.training.extras import HAS_TRAIN, needs_train

if HAS_TRAIN:
    import torch

    from python_training import pipeline
    from python_training.networks import attributes, descriptor, healer, ranker, shape, translators
    from python_training.networks.discriminator import PyramidDiscriminator
    from python_training.stages.appearance import new_generator
    from python_training.stages.scorer import ScoreNetwork

GOLDEN = json.loads((Path(__file__).parents[1] / "golden/training_run_1.json").read_bytes())


def stub_run(preset):
    index = {"digest": "faces"}
    return SimpleNamespace(
        preset=PRESETS[preset], index=index, celeba_index=index, metadata=lambda stage: {}
    )


def fingerprints(preset):
    return {stage: pipeline.fingerprint(stub_run(preset), stage)[:16] for stage in pipeline.ALL}


def layouts():
    """A hash of each network's keys and shapes. Their order is that of the optimiser's state."""
    backbones = [name for preset in PRESETS.values() for name in preset.ranker.backbones]
    with torch.device("meta"):
        networks = {
            "ranker": ranker.Ranker(backbones, 2),
            "descriptor": descriptor.Descriptor(),
            "default generator": new_generator(stub_run("default")),
            "paper generator": new_generator(stub_run("paper")),
            "discriminator": PyramidDiscriminator((8, 8, 8, 8), 2),
            "healer": healer.Healer(),
            "geometry": shape.ShapeGenerator(100, True),
            "extractor": shape.Extractor(),
            "scorer": ScoreNetwork(stub_run("default")),
            "attributes": attributes.AttributeNetwork(),
            "classifier": attributes.FaceClassifier(),
            "translator": translators.SmallTranslator(),
            "stargan": translators.StarGenerator(),
            "stargan discriminator": translators.StarDiscriminator(),
        }
    shapes = {
        name: [(key, *value.shape) for key, value in network.state_dict().items()]
        for name, network in networks.items()
    }
    return {name: hashlib.sha256(repr(s).encode()).hexdigest()[:16] for name, s in shapes.items()}


@needs_train
@pytest.mark.parametrize("preset", PRESETS)
def test_finished_stages_keep_their_fingerprints(preset):
    assert fingerprints(preset) == GOLDEN["fingerprints"][preset]


@needs_train
def test_networks_keep_their_checkpoint_keys():
    assert layouts() == GOLDEN["layouts"]


def test_an_entry_keeps_the_text_that_the_data_digest_is_made_from():
    assert ascii(Entry("a.jpg", "own", "train")) == GOLDEN["entry"]


@pytest.mark.parametrize("words", [("f", "m"), ("woman", "man"), ("female", "m")])
def test_a_run_that_hashed_the_tables_own_words_for_gender_is_kept(tmp_path, words):
    def entries(*genders):
        return [Entry(tmp_path / f"{i}.jpg", "own", "train", 1, g) for i, g in enumerate(genders)]

    folder = tmp_path / "data"
    digest = reset_if_stale(folder, entries(*words))
    (shard := folder / "rated-00000.npz").touch()
    assert reset_if_stale(folder, entries("female", "male")) == digest
    assert shard.exists()
    assert reset_if_stale(folder, entries("male", "female")) != digest
    assert not shard.exists()
