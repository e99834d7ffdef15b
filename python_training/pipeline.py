"""The training stages, their dependencies, and when a stage is out of date."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from torch import nn

from python_training.errors import TrainingError
from python_training.loop import Loop
from python_training.run import Run
from python_training.stages import (
    appearance,
    attributes,
    extractor,
    geometry,
    healer,
    identity,
    ranker,
    scorer,
    skin,
    stargan,
    translator,
)


@dataclass(frozen=True)
class Stage:
    train: Callable[[Run, Loop], tuple[nn.Module, dict[str, float]]]
    needs: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    """The preset's settings that it depends on, beside its own."""


def _train_translator(run: Run, loop: Loop) -> tuple[nn.Module, dict[str, float]]:
    small = run.preset.translator.architecture == "small"
    return (translator if small else stargan).train(run, loop), {}


_LOSS_NETWORKS = ("ranker", "identity")
_GENERATOR_SETTINGS = (
    "top_share",
    "descriptor",
    "generator",
    "least_amounts",
    "most_amounts",
    "most_dials",
)
STAGES = {
    "ranker": Stage(ranker.train, reads=("pretrained", "top_share")),
    "identity": Stage(identity.train, reads=("pretrained",)),
    "skin": Stage(skin.train),
    "healer": Stage(healer.train),
    "geometry": Stage(geometry.train, _LOSS_NETWORKS, ("top_share", "descriptor")),
    "extractor": Stage(extractor.train, ("geometry",)),
    "appearance": Stage(appearance.train, (*_LOSS_NETWORKS, "skin"), _GENERATOR_SETTINGS),
    "unified": Stage(
        appearance.train_unified, ("geometry", "extractor", "appearance"), _GENERATOR_SETTINGS
    ),
}
CELEBA_STAGES = {
    "attributes": Stage(attributes.train, reads=("pretrained",)),
    "classifier": Stage(attributes.train_classifier, reads=("pretrained",)),
    "translator": Stage(_train_translator, ("classifier",)),
}
ALL = STAGES | CELEBA_STAGES | {"scorer": Stage(scorer.train, ("ranker",))}


def fingerprint(run: Run, name: str) -> str:
    """A hash of everything that the stage's result depends on.

    It includes the `repr` of the settings, so renaming a class or a field in `presets.py` makes
    every stored run out of date.
    """
    stage = ALL[name]
    settings = [getattr(run.preset, field) for field in (name, "seed", *stage.reads)]
    earlier = [run.metadata(need).get("fingerprint") for need in stage.needs]
    index = run.celeba_index if name in CELEBA_STAGES else run.index
    return hashlib.sha256(ascii((index["digest"], settings, earlier)).encode()).hexdigest()


def check_current(run: Run, names: Iterable[str]) -> None:
    """Raises if one of these stages was trained before its data or settings changed."""
    for name in names:
        if (
            (metadata := run.metadata(name))
            and metadata["fingerprint"] != fingerprint(run, name)
            and not _skip_reason(run, name)
        ):
            command = "all" if name in STAGES else name
            raise TrainingError(f"{name} is out of date: run `fagans-train {command}`")


def _skip_reason(run: Run, name: str) -> str | None:
    if name in ("skin", "healer") and run.preset.generator == "painter":
        return "the paper's generator has no use for it"
    if name == "classifier" and run.preset.translator.architecture == "stargan":
        return "StarGAN's discriminator is its own classifier"
    if name == "identity" and run.preset.descriptor:
        return f"{run.preset.descriptor} is the descriptor"
    if name == "identity" and not identity.has_people(run):
        return "no --people were prepared"
    return None


def train(run: Run, name: str) -> None:
    """Trains a stage, unless it is already finished with the same data and settings."""
    key = fingerprint(run, name)
    if reason := _skip_reason(run, name):
        run.log(f"{name}: skipped, since {reason}")
        return
    finished = run.metadata(name).get("fingerprint") == key
    run.barrier()
    if not finished:
        loop = Loop(run, name, getattr(run.preset, name), key)
        network, figures = ALL[name].train(run, loop)
        run.save(name, network, fingerprint=key, figures=json.dumps(figures))
        if run.is_main:
            loop.checkpoint.unlink(missing_ok=True)
    figures = json.loads(run.metadata(name)["figures"])
    run.log("; ".join([f"{name}: finished", *(f"{k} {v:.3f}" for k, v in figures.items())]))
