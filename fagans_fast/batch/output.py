"""Writes one input's output files, and decides which existing files they may replace.

Without `--overwrite`, only a file that we made from the same picture, and that is unchanged since.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import IO

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.record_index import Key
from fagans_fast.batch.records import Fingerprint, Record, name_digest
from fagans_fast.batch.storage import Location
from fagans_fast.errors import FagansError, saying
from fagans_fast.io.buffers import Parts
from fagans_fast.io.digests import read_blocks

Content = Parts | IO[bytes]
OVERWRITE_HINT = "choose another output, or pass --overwrite"


class Output:
    def __init__(self, job: Job, recipe: Recipe, same_picture: Callable[[], bool]) -> None:
        """`same_picture` compares the input with the existing output."""
        self.source, self.location = job.source, recipe.output / job.name
        self.in_place = self.source.is_same_file(self.location)
        self._recipe, self._compare = recipe, same_picture
        self._key = (
            recipe.records.in_cache(self.location)
            if recipe.named_output
            else Key(recipe.output, job.name)
        )

    @cached_property
    def _last_record(self) -> Record | None:
        """The last record under this name, even if its files have changed or gone."""
        return self._key.read()

    @cached_property
    def record(self) -> Record | None:
        """The record of the existing output, if that file is unchanged since a run wrote it."""
        with saying(f"cannot write {self.location}"):
            if self._last_record and self._last_record.output.matches(self.location):
                return self._last_record
            if (
                not ((status := self.location.status()) and status.size)
                or self.location.is_folder()
            ):
                return None
            with self.location.open() as file:
                return self._recipe.records.find(self.location, Fingerprint.of(file), self._key)

    @cached_property
    def _is_same_picture(self) -> bool:
        return self._compare()

    def in_place_error(self, what: str) -> FagansError | None:
        if self.in_place and not self._may_overwrite(self.location):
            return self._cannot_replace_error(self.location, f"is the {what} itself")
        return None

    def check(self, input: Fingerprint, new: Fingerprint, suffix: str = "") -> bool:
        """Raises unless `new` may be written with this suffix. Returns whether the file exists."""
        location = self.location.with_appended(suffix)
        with saying(f"cannot write {location}"):
            if (status := location.status()) is None:
                return False
            # Scripts reserve a temporary name with an empty file.
            if self._may_overwrite(location) or (self._recipe.named_output and not status.size):
                return True
            record = self.record or self._last_record
            is_ours = record and (
                record.is_sidecar_unchanged(suffix, location)
                if suffix
                else record.output.matches(location)
            )
            if (record and is_ours and self._is_made_from(record, input)) or new.matches(location):
                return True
        if is_ours:
            raise self._cannot_replace_error(location, "was made from another photo")
        if record and (not suffix or suffix in {*record.extras, *record.beside}):
            raise self._cannot_replace_error(location, "has been changed since it was written")
        raise self._cannot_replace_error(
            location, "exists, and is not known to be made from this photo"
        )

    def _is_made_from(self, record: Record, input: Fingerprint) -> bool:
        if record.input.digest == input.digest:
            return True
        # A re-export has the same path as before, but so has the next shoot on a memory card.
        same_path = record.origin == name_digest(self.source.resolved())
        return same_path and record is self.record and self._is_same_picture

    def _may_overwrite(self, location: Location) -> bool:
        """`--overwrite` covers the output folder, but not files that links in it point to."""
        recipe = self._recipe
        return recipe.overwrite and (
            recipe.named_output or recipe.output.resolved() in location.resolved().ancestors()
        )

    def _cannot_replace_error(self, location: Location, cause: str) -> FagansError:
        hint = OVERWRITE_HINT
        if self._recipe.overwrite:
            hint = f"a link leads to it, outside {self._recipe.output}, so it is left alone"
        return FagansError(f"{location} {cause}: {hint}")

    def write(
        self, files: Mapping[str, Content], record: Record, mode: int, *, record_first: bool
    ) -> None:
        """Writes `files`, keyed by the suffix that is appended to the output's name.

        `record_first` stores the record before the files, for an output that a rerun after a crash
        could not recognise otherwise.
        """
        new = record.beside | {"": record.output}
        exists = {suffix: self.check(record.input, new[suffix], suffix) for suffix in files}
        # Keep the fingerprints of sidecars that are not rewritten, if they are of the same picture.
        old = self.record or self._last_record
        if old and old.beside.keys() - new.keys() and self._is_made_from(old, record.input):
            record = replace(record, beside=old.beside | record.beside)
        is_copy = record.output.digest == record.input.digest
        if (record_first or self.in_place) and not is_copy:
            self._recipe.records.write(self._key.by_content(record.output), record)
        # The output goes first, since claiming its name also claims the sidecars. In place, it goes
        # last, so that a failure leaves the original.
        suffixes = (
            [*record.extras, *[""] * (not is_copy)] if self.in_place else ["", *record.extras]
        )
        for suffix in suffixes:
            self._write_file(
                self.location.with_appended(suffix),
                files[suffix],
                new[suffix],
                mode,
                exists[suffix],
            )
        if written := self.location.status():
            record = replace(record, output=replace(record.output, stamp=written.stamp))
            self._recipe.records.write(self._key, record)

    def _write_file(
        self, location: Location, content: Content, new: Fingerprint, mode: int, exists: bool
    ) -> None:
        parts = content if isinstance(content, list) else read_blocks(content)
        with saying(f"cannot write {location}"):
            try:
                (location.write if exists else location.create)(parts, mode)
            except FileExistsError:
                if not location.parent.is_folder():
                    raise
                if not new.matches(location):
                    raise FagansError(
                        f"another program has just written {location}: choose another output"
                    ) from None
