"""What the work on a photo and on a video have in common: where it goes, and its record."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome, Result
from fagans_fast.batch.places import Place, Status
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint, Record, name_digest
from fagans_fast.batch.resuming import History
from fagans_fast.errors import saying
from fagans_fast.files.buffers import Part

THUMBNAIL_QUALITY = 80


def suffix_of(place: Place) -> str:
    return PurePosixPath(place.name).suffix.lower()


class Task:
    SLOW = False
    """Too slow to make again only to see whether an output without a record is ours."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        self.job, self.recipe = job, recipe
        self.source, self.target = job.source, recipe.output / job.name
        with saying("cannot read it"):
            self.status = self.source.status() or Status(0, "")
        self.in_place = self.source.is_same_file(self.target)
        self.history = None if recipe.alone else History(self.source, recipe.output, job.name)

    def recalled(self, record: Record) -> Outcome:
        # Ray repeats the files of a worker that has died.
        status = Result(record.status) if record.run == self.recipe.run else Result.FINISHED
        return Outcome(str(self.source), str(self.target), status, record.faces, record.notes)

    def record(
        self,
        settings: str,
        input: Fingerprint,
        output: Fingerprint,
        endings: Iterable[str],
        outcome: Outcome,
    ) -> Record:
        return Record(
            run=self.recipe.run,
            settings=settings,
            origin=name_digest(self.source.resolved()),
            input=input,
            output=output,
            extras=[ending for ending in endings if ending],
            status=outcome.status,
            faces=outcome.faces,
            notes=outcome.notes,
        )

    def deliver(self, files: Mapping[str, Iterable[Part]], record: Record | None) -> None:
        """`files` go by the ending that is added to the output's name. The output is last."""

        def write() -> None:
            for ending, parts in files.items():
                with saying(f"cannot write {self.target}{ending}"):
                    # A private photo stays private.
                    self.target.beside(ending).write(parts, self.status.mode)

        if self.history is None or record is None:
            return write()
        if not self.recipe.overwrite:
            self.history.check_replaceable(record)
        self.history.keep(record, write, ahead=self.SLOW and not self.target.status())
