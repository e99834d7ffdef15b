"""Writes one input's files, and holds the rule of what they may replace.

Without `--overwrite`, only what we made from this very picture, and nobody has changed since.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import IO

from fagans_fast.batch.jobs import Job
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.record_index import Key
from fagans_fast.batch.records import Fingerprint, Record, name_digest, pieces
from fagans_fast.batch.storage import Location
from fagans_fast.errors import FagansError, saying
from fagans_fast.io.buffers import Parts

Content = Parts | IO[bytes]
WAY_OUT = "choose another output, or pass --overwrite"


class Output:
    def __init__(self, job: Job, recipe: Recipe, same_picture: Callable[[], bool]) -> None:
        """`same_picture` compares the input with what is under the output's name."""
        self.source, self.place = job.source, recipe.output / job.name
        self.in_place = self.source.is_same_file(self.place)
        self._recipe, self._compare = recipe, same_picture
        self._key = (
            recipe.records.in_cache(self.place)
            if recipe.named_output
            else Key(recipe.output, job.name)
        )

    @cached_property
    def _last(self) -> Record | None:
        """The last record under this name, whatever has become of its files."""
        return self._key.read()

    @cached_property
    def record(self) -> Record | None:
        """Of the file that is there now, if that is as a run has left it."""
        with saying(f"cannot write {self.place}"):
            if self._last and self._last.output.fits(self.place):
                return self._last
            if not ((status := self.place.status()) and status.size) or self.place.is_folder():
                return None
            with self.place.open() as file:
                return self._recipe.records.find(self.place, Fingerprint.of(file), self._key)

    @cached_property
    def _is_same_picture(self) -> bool:
        return self._compare()

    def in_place_refusal(self, what: str) -> FagansError | None:
        if self.in_place and not self._may_overwrite(self.place):
            return self._refusal(self.place, f"is the {what} itself")
        return None

    def check(self, input: Fingerprint, new: Fingerprint, ending: str = "") -> bool:
        """That `new` may go under the output's name with this ending. True if a file is there."""
        place = self.place.beside(ending)
        with saying(f"cannot write {place}"):
            if (status := place.status()) is None:
                return False
            # Scripts reserve a temporary name with an empty file.
            if self._may_overwrite(place) or (self._recipe.named_output and not status.size):
                return True
            record = self.record or self._last
            is_ours = record and (
                record.wrote(ending, place) if ending else record.output.fits(place)
            )
            if (record and is_ours and self._is_of(record, input)) or new.fits(place):
                return True
        if is_ours:
            raise self._refusal(place, "was made from another photo")
        if record and (not ending or ending in {*record.extras, *record.beside}):
            raise self._refusal(place, "has been changed since it was written")
        raise self._refusal(place, "exists, and is not known to be made from this photo")

    def _is_of(self, record: Record, input: Fingerprint) -> bool:
        if record.input.digest == input.digest:
            return True
        # A new export has the path of the last one. But so has the next shoot on a memory card.
        same_path = record.origin == name_digest(self.source.resolved())
        return same_path and record is self.record and self._is_same_picture

    def _may_overwrite(self, place: Location) -> bool:
        """`--overwrite` is said of the output, and not of wherever a link in it may lead."""
        recipe = self._recipe
        return recipe.overwrite and (
            recipe.named_output or recipe.output.resolved() in place.resolved().ancestors()
        )

    def _refusal(self, place: Location, cause: str) -> FagansError:
        way_out = WAY_OUT
        if self._recipe.overwrite:
            way_out = f"a link leads to it, outside {self._recipe.output}, so it is left alone"
        return FagansError(f"{place} {cause}: {way_out}")

    def write(
        self, files: Mapping[str, Content], record: Record, mode: int, *, ahead: bool
    ) -> None:
        """`files` go by the ending that is added to the output's name.

        `ahead` records the content first, for an output that a later run could not tell otherwise.
        """
        new = record.beside | {"": record.output}
        taken = {ending: self.check(record.input, new[ending], ending) for ending in files}
        # Layers that this run does not write again stay ours, if they are of the same picture.
        old = self.record or self._last
        if old and old.beside.keys() - new.keys() and self._is_of(old, record.input):
            record = replace(record, beside=old.beside | record.beside)
        is_copy = record.output.digest == record.input.digest
        if (ahead or self.in_place) and not is_copy:
            self._recipe.records.write(self._key.by_content(record.output), record)
        # Whoever gets the output's name gets the others. But an original goes only at the end.
        endings = [*record.extras, *[""] * (not is_copy)] if self.in_place else ["", *record.extras]
        for ending in endings:
            self._put(self.place.beside(ending), files[ending], new[ending], mode, taken[ending])
        if written := self.place.status():
            record = replace(record, output=replace(record.output, stamp=written.stamp))
            self._recipe.records.write(self._key, record)

    def _put(
        self, place: Location, content: Content, new: Fingerprint, mode: int, taken: bool
    ) -> None:
        parts = content if isinstance(content, list) else pieces(content)
        with saying(f"cannot write {place}"):
            try:
                (place.write if taken else place.create)(parts, mode)
            except FileExistsError:
                if not place.parent.is_folder():
                    raise
                if not new.fits(place):
                    raise FagansError(
                        f"another program has just written {place}: choose another output"
                    ) from None
