"""Prints or writes the results of `fagans attributes` and `fagans score`: text, CSV or JSON."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from fagans_fast.attributes.folder import Reading, read_folder
from fagans_fast.attributes.predictors import Predictor, Record
from fagans_fast.errors import FagansError, one_line, saying
from fagans_fast.io.atomic import write_atomically
from fagans_fast.io.tables import write_csv

FORMATS = {".csv": "csv", ".json": "json", ".jsonl": "json"}
DIGITS = 4


def _output_format(arguments: Namespace) -> str:
    """Also validates the output path, so that a mistake shows before any photo is read."""
    output: Path | None = arguments.output
    if output is None:
        return str(arguments.format or "text")
    format = FORMATS.get(output.suffix.lower())
    if format is None:
        raise FagansError(f"the output's name must end in {', '.join(FORMATS)}")
    if arguments.format not in (None, format):
        raise FagansError(f"--{arguments.format} does not go with the name {output}")
    if output.exists() and not (arguments.overwrite and output.is_file()):
        raise FagansError(f"{output} exists: choose another output, or pass --overwrite for a file")
    with saying(f"cannot write {output}"):
        output.parent.mkdir(parents=True, exist_ok=True)
    return format


@dataclass
class Listing(Generic[Record]):
    columns: Sequence[str]
    values: Callable[[Record], Iterable[float]]
    """A face's values for those columns."""
    sentence: Callable[[Record], str]
    """A face's line in the text output."""
    arrange: Callable[[Iterable[Reading[Record]]], Iterable[Reading[Record]]] = iter
    """Orders the photos."""
    failed: bool = False
    """Whether a file could not be read."""

    def show(self, reader: Predictor[Record], arguments: Namespace) -> None:
        format, output = _output_format(arguments), arguments.output
        options = {"min_face": arguments.min_face, "max_megapixels": arguments.max_megapixels}
        with closing(read_folder(arguments.inputs, reader, **options)) as unsorted:
            readings = self.arrange(self._with_progress(unsorted, arguments))
            if output is None:
                return self._print(readings, format)
            with saying(f"cannot write {output}"):
                try:
                    self._write(readings, output, format, exclusive=not arguments.overwrite)
                except FileExistsError:
                    raise FagansError(
                        f"another program has just written {output}: choose another output"
                    ) from None

    def _write(
        self, readings: Iterable[Reading[Record]], output: Path, format: str, *, exclusive: bool
    ) -> None:
        if format == "csv":
            return write_csv(output, self._header(), self._rows(readings), exclusive=exclusive)
        lines = [self._json(reading) for reading in readings]
        is_array = output.suffix.lower() == ".json"
        text = "[\n" + ",\n".join(lines) + "\n]" if is_array else "\n".join(lines)
        write_atomically(output, f"{text}\n".encode(), exclusive=exclusive)

    def _print(self, readings: Iterable[Reading[Record]], format: str) -> None:
        if format == "csv":
            return write_csv(sys.stdout, self._header(), self._rows(readings))
        for reading in readings:
            if format == "json":
                print(self._json(reading), flush=True)
            elif not reading.error:
                lines = [f"face {face.index}: {self.sentence(face)}" for face in reading.faces]
                for line in lines or ["no face found"]:
                    print(one_line(f"{reading.path}: {line}"))

    def _with_progress(
        self, readings: Iterable[Reading[Record]], arguments: Namespace
    ) -> Iterator[Reading[Record]]:
        log: Callable[..., None] = print
        if arguments.output and sys.stderr.isatty():
            from tqdm import tqdm

            readings, log = tqdm(readings, unit="photo", leave=False), tqdm.write
        reading = None
        for reading in readings:
            if reading.error:
                self.failed = True
                log(one_line(f"fagans: {reading.path}: {reading.error}"), file=sys.stderr)
            yield reading
        if reading is None:
            raise FagansError(f"there are no photos in {', '.join(arguments.inputs)}")

    def _rounded_values(self, face: Record) -> list[float]:
        return [round(float(value), DIGITS) for value in self.values(face)]

    def _header(self) -> list[str]:
        return ["file", "face", "left", "top", "right", "bottom", "size", *self.columns, "note"]

    def _rows(self, readings: Iterable[Reading[Record]]) -> Iterator[list[object]]:
        blanks = [None] * (len(self._header()) - 2)
        for path, faces, error in readings:
            for face in faces:
                yield [
                    path,
                    face.index,
                    *face.box,
                    round(face.size, 1),
                    *self._rounded_values(face),
                    None,
                ]
            if not faces:
                yield [path, *blanks, error or "no face found"]

    def _json(self, reading: Reading[Record]) -> str:
        faces = [
            {"index": face.index, "box": face.box, "size": round(face.size, 1)}
            | dict(zip(self.columns, self._rounded_values(face), strict=True))
            for face in reading.faces
        ]
        return json.dumps({"input": str(reading.path), "faces": faces, "error": reading.error})
