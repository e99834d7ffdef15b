"""`AttributeReader` and `Scorer`: each finds a photo's faces and runs one network on them."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, Unpack

import numpy as np

from fagans_fast import _core
from fagans_fast.attributes.names import NAMES
from fagans_fast.base.array_specs import ArraySpec
from fagans_fast.base.arrays import Box, Floats
from fagans_fast.base.parallel import thread_count
from fagans_fast.faces.alignment import Template
from fagans_fast.faces.finder import FaceFinder, FoundFace
from fagans_fast.io.sources import FileSettings, open_source
from fagans_fast.models.bundle import FACE_MODELS, Bundle, ModelName
from fagans_fast.models.network import Network
from fagans_fast.models.shipped import open_model
from fagans_fast.options import EngineOptions, ReadOptions, resolve, takes


@dataclass(frozen=True, eq=False)
class FaceRecord:
    """Its fields are those of the same `Face` from `Enhancer.plan`."""

    index: int
    box: Box
    size: float


@dataclass(frozen=True, eq=False)
class FaceAttributes(FaceRecord):
    probabilities: Floats = field(repr=False)
    """(40,), in the order of `NAMES`."""


@dataclass(frozen=True, eq=False)
class FaceScore(FaceRecord):
    score: float
    """The predicted rating, in standard deviations above the mean of the rated faces."""
    percentile: float
    """The score's rank among the model's test faces, 0 to 100."""


Record = TypeVar("Record", bound=FaceRecord)


class Predictor(ABC, Generic[Record]):
    """Runs a model's network on the aligned crop of each face. Thread-safe."""

    def __init__(
        self, kind: str, outputs: int, model: ModelName | None, threads: int | None
    ) -> None:
        resolve({"threads": threads}, EngineOptions)
        self.threads, self._finder = thread_count(threads), FaceFinder()
        self.model = open_model(kind, model)
        files = json.dumps([self.model.digests, Bundle.open(FACE_MODELS).digests], sort_keys=True)
        self.digest = hashlib.sha256(files.encode()).hexdigest()
        """A hash of all the weights that affect a result."""
        (size,) = self.model.checked_arrays("template.npz", size=ArraySpec((), 1, 4096, whole=True))
        self._size = int(size)
        if self._size % _core.MAX_LANES:
            raise self.model.error(
                "template.npz", f"must have a 'size' that is a multiple of {_core.MAX_LANES}"
            )
        self._template = Template.of(self.model, self._size)
        # One thread: photos run in parallel instead, and results do not depend on the core count.
        self._network = Network(self.model, f"{kind}.onnx", threads=1).expect(
            {"crop": (3, self._size, self._size)}, {"output": (outputs,)}
        )

    @takes(ReadOptions)
    def __call__(self, image: Any, **options: Unpack[ReadOptions]) -> list[Record]:
        """Every face, from left to right. The options are those of `Enhancer.plan`."""
        values = resolve(options, ReadOptions)
        photo = open_source(image, self.threads, FileSettings.of(values)).photo
        faces = self._finder(photo, best=values["quality"] == "best", min_face=values["min_face"])
        records = []
        for face in faces:
            alignment = self._template.align(face.landmarks)
            crop = photo.crop(alignment.scale, alignment.shift, self._size)
            records.append(self._make_record(face, self._network(crop=crop[None])[0][0]))
        return records

    @abstractmethod
    def _make_record(self, face: FoundFace, output: Floats) -> Record: ...


class AttributeReader(Predictor[FaceAttributes]):
    """`model` is a folder from `fagans-train`. The built-in one is non-commercial."""

    def __init__(self, model: ModelName | None = None, threads: int | None = None) -> None:
        super().__init__("attributes", len(NAMES), model, threads)
        if self.model.arrays("figures.npz", "names")[0].tolist() != list(NAMES):
            raise self.model.error("figures.npz", "must name CelebA's 40 attributes")
        spec = ArraySpec((len(NAMES),), 0, 1)
        thresholds, accuracy, balanced_accuracy = self.model.checked_arrays(
            "figures.npz", thresholds=spec, accuracy=spec, balanced_accuracy=spec
        )
        self.thresholds: Floats = thresholds
        """A face has an attribute if its probability is at least this."""
        self.accuracy: Floats = accuracy
        self.balanced_accuracy: Floats = balanced_accuracy
        """Both on CelebA's test partition, at those thresholds."""

    def _make_record(self, face: FoundFace, output: Floats) -> FaceAttributes:
        return FaceAttributes(face.index, face.box, face.size, output)


class Scorer(Predictor[FaceScore]):
    """`model` is a folder from `fagans-train`. The built-in one is non-commercial."""

    def __init__(self, model: ModelName | None = None, threads: int | None = None) -> None:
        super().__init__("scorer", 1, model, threads)
        (self._quantiles,) = self.model.checked_arrays(
            "figures.npz", quantiles=ArraySpec(("steps",))
        )
        if len(self._quantiles) < 2 or (np.diff(self._quantiles) < 0).any():
            raise self.model.error("figures.npz", "must have two or more 'quantiles', in order")

    def _make_record(self, face: FoundFace, output: Floats) -> FaceScore:
        score = output.item()
        percentile = np.interp(score, self._quantiles, np.linspace(0, 100, len(self._quantiles)))
        return FaceScore(face.index, face.box, face.size, score, float(percentile))
