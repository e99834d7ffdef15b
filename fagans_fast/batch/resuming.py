"""Decides by the records whether a file is finished, or is itself an output."""

from collections.abc import Callable

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Result
from fagans_fast.batch.output import Output
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint, Record, name_digest
from fagans_fast.errors import FagansError


def finished(
    output: Output, recipe: Recipe, settings: Callable[[], str], extras: Callable[[bool], list[str]]
) -> Record | None:
    """`extras` names the files that belong beside the output, given whether it has faces."""
    if recipe.alone or (record := output.record) is None:
        return None
    if output.in_place and record.status == Result.RETOUCHED:
        if recipe.again and record.run != recipe.run:
            return None
        if record.settings != settings():
            raise FagansError("it is retouched already, with other settings: use the original")
        return record
    if record.settings != settings():
        return None
    for ending in extras(bool(record.faces)):
        if ending not in record.extras or not output.place.beside(ending).status():
            return None
    return record if output.in_place or record.input.fits(output.source) else None


def is_retouched(output: Output, recipe: Recipe, content: Fingerprint) -> bool:
    """For an input without our mark: it may be stripped, or from a release that wrote none."""
    if record := recipe.records.find(output.source, content):
        return record.status == Result.RETOUCHED
    return output.in_place and recipe.records.lists_as_retouched(output.source, content)


def is_in_an_inner_output_folder(job: Job, recipe: Recipe, content: Fingerprint) -> bool:
    """Then it is the copy of another file, even if there was nothing to retouch."""
    for key in recipe.records.in_folders(job.source) if job.depth else ():
        if key.name.count("/") < job.depth and (record := key.read()):
            here = name_digest(job.source.resolved())
            in_place = record.origin == here or record.input == record.output
            if record.output.digest == content.digest and not in_place:
                return True
    return False
