"""The base class of photo and video tasks: skipping inputs, and writing outputs with a record."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from fagans_fast.batch import resuming
from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome, Result
from fagans_fast.batch.output import Content, Output
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint, Record, name_digest
from fagans_fast.batch.storage import Status
from fagans_fast.errors import FagansError, saying

THUMBNAIL_QUALITY = 80


class Task(ABC):
    SLOW = False
    """Whether it is too slow to redo just to identify an output that has no record."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        self.job, self.recipe = job, recipe
        with saying("cannot read it"):
            self.status = job.source.status() or Status(0, "")
        self.output = Output(job, recipe, self.is_same_picture)
        self.source, self.target = job.source, self.output.location
        self._finished: Record | None = None

    @abstractmethod
    def run(self) -> Outcome: ...

    @abstractmethod
    def is_same_picture(self) -> bool:
        """Whether the input is a re-export of the picture behind the existing output."""

    @abstractmethod
    def settings_digest(self) -> str:
        """A digest of the settings. Those of photos, videos and animations always differ."""

    @abstractmethod
    def sidecar_suffixes(self, has_faces: bool) -> list[str]:
        """The suffixes of the files that belong beside the output."""

    def finished_record(self) -> Record | None:
        """The output's record, if it is up to date. Opens no file whose stamp is unchanged."""
        self._finished = self._finished or resuming.finished_record(
            self.output, self.recipe, self.settings_digest, self.sidecar_suffixes
        )
        return self._finished

    def outcome_from_record(self, record: Record) -> Outcome:
        # Ray retries a dead worker's files, so a record from this run keeps its status.
        status = Result(record.status) if record.run == self.recipe.run else Result.FINISHED
        return Outcome(str(self.source), str(self.target), status, record.faces, record.notes)

    def skip_earlier_output(self, input: Fingerprint, *, has_mark: bool) -> Outcome | None:
        """The outcome if the input is one of our outputs and must be skipped, or else None."""
        job, recipe, in_place = self.job, self.recipe, self.output.in_place
        if recipe.again:
            return None
        would_retouch_twice = any(recipe.sliders.factors) and (
            in_place or recipe.enhancer is not None
        )
        if would_retouch_twice and (has_mark or resuming.is_retouched(self.output, recipe, input)):
            if recipe.named_output and not in_place:  # The caller expects that file.
                raise FagansError("it is retouched already: use the original, or pass --again")
        elif not resuming.is_in_nested_output_folder(job, recipe, input):
            return None
        return Outcome(str(self.source), None, Result.EARLIER_OUTPUT)

    def write_outputs(
        self, files: Mapping[str, Content], input: Fingerprint, outcome: Outcome
    ) -> None:
        beside = {suffix: Fingerprint.of(content) for suffix, content in files.items() if suffix}
        record = Record(
            run=self.recipe.run,
            settings=self.settings_digest(),
            origin=name_digest(self.source.resolved()),
            input=input,
            output=Fingerprint.of(files[""]),
            extras=list(beside),
            status=outcome.status,
            faces=outcome.faces,
            notes=outcome.notes,
            beside=beside,
        )
        # A stripped output has no mark, so only its record identifies it.
        record_first = self.SLOW or self.recipe.strip_metadata
        # With the input's permissions, so that a private photo stays private.
        self.output.write(files, record, self.status.mode, record_first=record_first)
