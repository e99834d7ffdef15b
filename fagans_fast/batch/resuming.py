"""Decides by an output's record whether it is finished, and whether it may be replaced."""

from collections.abc import Callable
from dataclasses import replace

from fagans_fast.batch.outcome import Result
from fagans_fast.batch.places import Place
from fagans_fast.batch.records import Fingerprint, Record
from fagans_fast.errors import FagansError, saying


class History:
    """Of one output."""

    def __init__(self, source: Place, output: Place, name: str) -> None:
        self._source, self._target = source, output / name
        self._in_place = source.is_same_file(self._target)
        self._place = Record.place(output, name)
        record = Record.read(self._place)
        self._record = record if record and record.output.fits(self._target) else None

    def finished(self, settings: str, extras: Callable[[bool], list[str]]) -> Record | None:
        """`extras` names the files that belong beside the output, given whether it has faces."""
        if (record := self._record) is None:
            return None
        if self._in_place and record.status == Result.RETOUCHED:
            if record.settings != settings:
                raise FagansError("it is retouched already, with other settings: use the original")
            return record
        if record.settings != settings:
            return None
        for ending in extras(bool(record.faces)):
            if ending not in record.extras or not self._target.beside(ending).status():
                return None
        return record if self._in_place or record.input.fits(self._source) else None

    def check_replaceable(self, new: Record) -> None:
        """It may be someone's only copy: of another shoot, or of work done on our output since."""
        if not new.output.fits(self._target):
            self.check_ours(new.origin, new.input)

    def check_ours(self, origin: str, input: Fingerprint) -> None:
        """That there is no output yet, or one that a run has made of this input."""
        old = self._record
        if old and (old.origin == origin or old.input.digest == input.digest):
            return
        if self._target.status():
            raise FagansError(
                f"{self._target} exists, and is not what an earlier run made of this photo: "
                "choose another output, or pass --overwrite"
            )

    def keep(self, new: Record, write: Callable[[], None], *, ahead: bool = False) -> None:
        # Killed between the two, the next run must not retouch the result, or take a video that
        # it cannot tell by its bytes for somebody else's.
        if self._in_place or ahead:
            self._write(new)
        write()
        if written := self._target.status():
            self._write(replace(new, output=replace(new.output, stamp=written.stamp)))

    def _write(self, record: Record) -> None:
        with saying(f"cannot write {self._place}"):
            record.write(self._place)
