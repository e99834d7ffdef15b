"""Processes one photo: reads, plans, renders, and writes its output and sidecars."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from fagans_fast.base.arrays import Box
from fagans_fast.base.checks import check_face_numbers
from fagans_fast.batch import jobs, pictures
from fagans_fast.batch.outcome import Outcome, Result, summary
from fagans_fast.batch.records import Fingerprint, Record
from fagans_fast.batch.storage import Location, suffix_of
from fagans_fast.batch.task import THUMBNAIL_QUALITY, Task
from fagans_fast.errors import ImageError, saying
from fagans_fast.io import format_detection, saved_edits
from fagans_fast.io.buffers import Parts
from fagans_fast.io.digests import digest
from fagans_fast.io.editor_layers import displacement_layer, gain_layer
from fagans_fast.io.formats.container import Container
from fagans_fast.io.image_file import ImageFile, read_checked
from fagans_fast.io.tags import Tags
from fagans_fast.render.settings import RenderSettings
from fagans_fast.retouch.edit import Face, FacePlan, Reason

COMPARISON_QUALITY = 95


class PhotoTask(Task):
    def run(self) -> Outcome:
        recipe = self.recipe
        if error := self.output.in_place_error("photo"):
            self._read(self.source)  # A non-image raises here first: it would not be written.
            raise error
        if record := self.finished_record():
            return self._outcome_with_thumbnail(record)
        file = self._read(self.source)
        input = Fingerprint.of([file.data], self.status.stamp)
        if skipped := self.skip_earlier_output(input, has_mark=file.has_mark):
            return skipped
        format = self._output_format(file)
        faces = self._plan(file)
        boxes = [face.box for face in faces]
        thumbnail = pictures.overview(file.photo, boxes) if self.job.thumbnail else None
        close_ups = pictures.close_ups(file.photo, boxes) if recipe.compare and faces else None
        sidecars = self._editor_layers(file, faces) if recipe.layers and faces else {}

        options: dict[str, Any] = {**recipe.sliders, "keep": recipe.keep}
        recipe.pipeline.render(file, faces, **options)

        status = Result.RETOUCHED if file.changed else Result.UNTOUCHED
        parts = file.encode(format, strip=recipe.strip_metadata)
        outcome = Outcome(
            str(self.source), str(self.target), status, [*map(summary, faces)], file.notes
        )
        if thumbnail is not None:
            after = pictures.overview(file.photo, boxes)
            outcome.thumbnail = pictures.side_by_side(thumbnail, after, THUMBNAIL_QUALITY)
        if close_ups is not None:
            after = pictures.close_ups(file.photo, boxes)
            sidecars[jobs.COMPARISON] = [
                pictures.side_by_side(close_ups, after, COMPARISON_QUALITY)
            ]
        if recipe.save_edits:
            sidecars[jobs.EDITS] = [saved_edits.pack(faces, file.photo)]
        self.write_outputs(sidecars | {"": parts}, input, outcome)
        return outcome

    def is_same_picture(self) -> bool:
        from fagans_fast.batch.same_picture import is_same_picture

        new, old = self._read(self.source), self._read(self.target)
        return is_same_picture(new.photo, old.photo)

    def _read(self, location: Location) -> ImageFile:
        with saying("cannot read it"), location.open() as stream:
            data = read_checked(stream, self.recipe.max_megapixels)
        return ImageFile(data, self.recipe.max_megapixels, self.recipe.pipeline.threads)

    def _output_format(self, file: ImageFile) -> type[Container]:
        """The output's format. In a folder, a file keeps its format, whatever its suffix."""
        suffix = suffix_of(self.target)
        if not self.recipe.named_output or self.output.in_place:
            return file.format
        if suffix in format_detection.SUFFIXES:
            return format_detection.container(format_detection.SUFFIXES[suffix])
        if suffix != suffix_of(self.source):
            raise ImageError(
                f"the output's name must end in {', '.join(format_detection.SUFFIXES)}"
            )
        return file.format

    @cached_property
    def _saved_edits(self) -> tuple[bytes, str] | None:
        """The content and the name of the saved edits to render, if any."""
        if (location := self.recipe.edits) is None:
            return None
        location = location / (self.job.name + jobs.EDITS) if location.is_folder() else location
        with saying(f"cannot read {location}"):
            return location.read(), str(location)

    def sidecar_suffixes(self, has_faces: bool) -> list[str]:
        return self.recipe.sidecar_suffixes(has_faces)

    def settings_digest(self) -> str:
        return digest(
            [self.recipe.digest.encode(), self._saved_edits[0] if self._saved_edits else b""]
        )

    def _plan(self, file: ImageFile) -> list[Face]:
        recipe = self.recipe
        if self._saved_edits is None:
            return recipe.plan(file)
        size = file.photo.size
        faces = saved_edits.resize_edits(saved_edits.unpack(*self._saved_edits, file.photo), size)
        if recipe.faces is None:
            return faces
        chosen = check_face_numbers("faces", recipe.faces, [face.index for face in faces])
        return [
            face if face.index in chosen else replace(face, edit=None, skipped=Reason.NOT_CHOSEN)
            for face in faces
        ]

    def _editor_layers(self, file: ImageFile, faces: list[Face]) -> dict[str, Parts]:
        settings = RenderSettings(file.photo.size, self.recipe.sliders, keep=self.recipe.keep)
        arguments = file.photo, settings.layers(map(FacePlan.of, faces)), settings.keep
        create = partial(format_detection.container("tiff").create, lossless=True)
        return {
            jobs.GAIN: create(gain_layer(*arguments), Tags(file.profile), cmyk=file.photo.is_cmyk),
            jobs.DISPLACEMENT: create(displacement_layer(*arguments), Tags(), cmyk=False),
        }

    def _outcome_with_thumbnail(self, record: Record) -> Outcome:
        outcome = self.outcome_from_record(record)
        if self.job.thumbnail:
            boxes: list[Box] = [tuple(face["box"]) for face in record.faces]
            before, after = (
                pictures.overview(self._read(p).photo, boxes) for p in (self.source, self.target)
            )
            outcome.thumbnail = pictures.side_by_side(before, after, THUMBNAIL_QUALITY)
        return outcome
