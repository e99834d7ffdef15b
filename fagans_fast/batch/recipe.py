"""`Recipe`: all of a run's settings, picklable so that Ray can send them to its workers."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from fagans_fast import _core
from fagans_fast.base.arrays import Pixels
from fagans_fast.batch.dynamic_batcher import DynamicBatcher
from fagans_fast.batch.jobs import COMPARISON, DISPLACEMENT, EDITS, GAIN
from fagans_fast.batch.record_index import RecordIndex
from fagans_fast.batch.storage import Location
from fagans_fast.enhancer import Enhancer
from fagans_fast.io.digests import digest
from fagans_fast.io.image_file import ImageFile
from fagans_fast.models.bundle import FACE_MODELS, Bundle
from fagans_fast.options import MAX_MEGAPIXELS, Sliders
from fagans_fast.pipeline import Pipeline
from fagans_fast.retouch.edit import Face


@dataclass(frozen=True, eq=False)
class Recipe:
    output: Location
    """The output folder."""
    pipeline: Pipeline
    sliders: Sliders = field(default_factory=Sliders)
    enhancer: Enhancer | None = None
    """`pipeline` again, if it is an `Enhancer`. Others reject video, and accept retouched files."""
    quality: str | None = None
    """By default "best" for a photo, and "fast" for a video."""
    min_face: float | None = None
    faces: list[int] | None = None
    keep: Pixels | None = None
    edits: Location | None = None
    """Saved edits to render, or a folder of them."""
    strip_metadata: bool = False
    codec: str | None = None
    crf: float | None = None
    codec_threads: int = 1
    max_megapixels: float = MAX_MEGAPIXELS
    compare: bool = False
    layers: bool = False
    save_edits: bool = False
    overwrite: bool = False
    again: bool = False
    """Whether to process inputs that are our own outputs."""
    single_file: bool = False
    """Whether the input is a single file, which is processed even if it is finished."""
    named_output: bool = False
    """Whether the user named the output file, whose suffix then selects the format."""
    run: str = field(default_factory=lambda: os.urandom(8).hex())

    @cached_property
    def records(self) -> RecordIndex:
        return RecordIndex()

    @cached_property
    def plan(self) -> Callable[[ImageFile], list[Face]]:
        """Plans one file. On a GPU, concurrent calls are batched."""
        plan_all = partial(
            self.pipeline.plan_batch,
            quality=self.quality or "best",
            min_face=self.min_face,
            faces=self.faces,
        )
        return (
            DynamicBatcher(plan_all)
            if self.pipeline.device == "cuda"
            else lambda file: plan_all([file])[0]
        )

    def sidecar_suffixes(self, has_faces: bool) -> list[str]:
        """The suffixes of the sidecar files that an output should have."""
        images = [COMPARISON] * self.compare + [GAIN, DISPLACEMENT] * self.layers
        return [EDITS] * self.save_edits + images * has_faces

    @cached_property
    def digest(self) -> str:
        """A digest of everything that affects an output's bytes."""
        model = self.pipeline.model
        settings = [
            [_core.__version__, self.pipeline.method, Bundle.open(FACE_MODELS).digests],
            [model.digests, model.fixed_amount],
            {name: float(value) for name, value in self.sliders.items()},
            [
                self.quality or "best",
                self.min_face and float(self.min_face),
                self.faces,
                self.strip_metadata,
            ],
        ]
        mask = b"" if self.keep is None else self.keep.tobytes()
        return digest([json.dumps(settings, sort_keys=True).encode(), mask])
