"""What the work on a photo and on a video have in common: whether to do it, and its record."""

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
    """Too slow to make again only to see whether an output without a record is ours."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        self.job, self.recipe = job, recipe
        with saying("cannot read it"):
            self.status = job.source.status() or Status(0, "")
        self.output = Output(job, recipe, self.is_same_picture)
        self.source, self.target = job.source, self.output.place

    @abstractmethod
    def run(self) -> Outcome: ...

    @abstractmethod
    def is_same_picture(self) -> bool:
        """Whether the input is a new export of what the present output was made from."""

    def recalled(self, record: Record) -> Outcome:
        # Ray repeats the files of a worker that has died.
        status = Result(record.status) if record.run == self.recipe.run else Result.FINISHED
        return Outcome(str(self.source), str(self.target), status, record.faces, record.notes)

    def passed_over(self, input: Fingerprint, *, has_mark: bool) -> Outcome | None:
        """The outcome for an input that is an output of ours."""
        job, recipe, in_place = self.job, self.recipe, self.output.in_place
        if recipe.again:
            return None
        twice = any(recipe.sliders.factors) and (in_place or recipe.enhancer is not None)
        if twice and (has_mark or resuming.is_retouched(self.output, recipe, input)):
            if recipe.named_output and not in_place:  # The caller counts on that file.
                raise FagansError("it is retouched already: use the original, or pass --again")
        elif not resuming.is_in_an_inner_output_folder(job, recipe, input):
            return None
        return Outcome(str(self.source), None, Result.EARLIER_OUTPUT)

    def deliver(
        self, files: Mapping[str, Content], settings: str, input: Fingerprint, outcome: Outcome
    ) -> None:
        beside = {ending: Fingerprint.of(content) for ending, content in files.items() if ending}
        record = Record(
            run=self.recipe.run,
            settings=settings,
            origin=name_digest(self.source.resolved()),
            input=input,
            output=Fingerprint.of(files[""]),
            extras=list(beside),
            status=outcome.status,
            faces=outcome.faces,
            notes=outcome.notes,
            beside=beside,
        )
        # A private photo stays private. A stripped one has no mark to be known by.
        ahead = self.SLOW or self.recipe.strip_metadata
        self.output.write(files, record, self.status.mode, ahead=ahead)
