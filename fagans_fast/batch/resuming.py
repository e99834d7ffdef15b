"""Uses the records to decide whether an input is already finished, or is itself an output."""

from collections.abc import Callable

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Result
from fagans_fast.batch.output import Output
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint, Record, name_digest
from fagans_fast.errors import FagansError


def finished_record(
    output: Output,
    recipe: Recipe,
    settings: Callable[[], str],
    sidecars: Callable[[bool], list[str]],
) -> Record | None:
    """The output's record, if the output is up to date.

    `sidecars` returns the suffixes of the files that belong with it, given whether it has faces.
    """
    if recipe.single_file or (record := output.record) is None:
        return None
    if output.in_place and record.status == Result.RETOUCHED:
        if recipe.again and record.run != recipe.run:
            return None
        if record.settings != settings():
            raise FagansError("it is retouched already, with other settings: use the original")
        return record
    if record.settings != settings():
        return None
    for suffix in sidecars(bool(record.faces)):
        if suffix not in record.extras or not output.location.with_appended(suffix).status():
            return None
    return record if output.in_place or record.input.matches(output.source) else None


def is_retouched(output: Output, recipe: Recipe, content: Fingerprint) -> bool:
    """For an input without our mark, which `--strip-metadata` and early releases leave out."""
    if record := recipe.records.find(output.source, content):
        return record.status == Result.RETOUCHED
    return output.in_place and recipe.records.lists_as_retouched(output.source, content)


def is_in_nested_output_folder(job: Job, recipe: Recipe, content: Fingerprint) -> bool:
    """Whether the input is an earlier run's output, even an untouched copy, in a subfolder."""
    for key in recipe.records.in_folders(job.source) if job.depth else ():
        if key.name.count("/") < job.depth and (record := key.read()):
            here = name_digest(job.source.resolved())
            in_place = record.origin == here or record.input == record.output
            if record.output.digest == content.digest and not in_place:
                return True
    return False
