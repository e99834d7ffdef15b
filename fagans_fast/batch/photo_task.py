"""One file, from its input to all its outputs. Threads and Ray's workers run the same function."""

from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any, cast

from fagans_fast.base.arrays import Box
from fagans_fast.batch import jobs, pictures
from fagans_fast.batch.jobs import Job
from fagans_fast.batch.outcome import Outcome, Result, summary
from fagans_fast.batch.progress import Progress, unwatched
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint, Record, digest
from fagans_fast.batch.resuming import finished
from fagans_fast.batch.storage import Location, suffix_of
from fagans_fast.batch.task import THUMBNAIL_QUALITY, Task
from fagans_fast.batch.video_task import VideoTask
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import FagansError, ImageError, saying
from fagans_fast.io import format_detection, saved_edits
from fagans_fast.io.buffers import Parts
from fagans_fast.io.editor_layers import displacement_layer, gain_layer
from fagans_fast.io.formats.container import Container
from fagans_fast.io.image_file import ImageFile, read_checked
from fagans_fast.io.tags import Tags
from fagans_fast.options import check_face_numbers
from fagans_fast.render.settings import RenderOptions, RenderSettings
from fagans_fast.retouch.edit import Face, Reason
from fagans_fast.video import containers as footage_kinds

COMPARISON_QUALITY = 95


def retouch_file(job: Job, recipe: Recipe, progress: Progress = unwatched) -> Outcome:
    """Whatever goes wrong with the file is in the outcome."""
    status, cause = Result.FAILED, job.problem
    try:
        if cause is None:
            return _task(job, recipe, progress).run()
    except format_detection.NotAnImageError as error:
        cause = str(error)
        if not job.named and suffix_of(job.source) not in format_detection.SUFFIXES:
            status = Result.IGNORED
    except (FagansError, ValueError, OSError) as error:
        cause = str(error)
    except Exception as error:  # Even a fault of ours must not cost the other files their turn.
        cause = f"{type(error).__name__}: {error}"
    return Outcome(str(job.source), None, status, error=cause)


def _task(job: Job, recipe: Recipe, progress: Progress) -> Task:
    if type(recipe.enhancer) is not Enhancer:  # A stream would pass by a subclass's own planning.
        return _PhotoTask(job, recipe)
    # A pipe can be read only once, and only a photo can come through one.
    head = b""
    with saying("cannot read it"):
        if (status := job.source.status()) and status.size:
            with job.source.open() as file:
                head = file.read(footage_kinds.HEAD)
    if kind := footage_kinds.identify(head):
        return VideoTask(job, recipe, kind, progress)
    if status:
        footage_kinds.check_name(suffix_of(job.source), head)
    return _PhotoTask(job, recipe)


class _PhotoTask(Task):
    def run(self) -> Outcome:
        recipe = self.recipe
        if refusal := self.output.in_place_refusal("photo"):
            self.read(self.source)  # What is no image would not be written.
            raise refusal
        if record := finished(self.output, recipe, lambda: self.settings, recipe.extras):
            return self.recall(record)
        file = self.read(self.source)
        input = Fingerprint.of([file.data], self.status.stamp)
        if passed_over := self.passed_over(input, has_mark=file.has_mark):
            return passed_over
        format = self.format(file)
        faces = self.plan(file)
        sliders = asdict(recipe.sliders)
        boxes = [face.box for face in faces]
        thumbnail = pictures.overview(file.photo, boxes) if self.job.thumbnail else None
        close_ups = pictures.close_ups(file.photo, boxes) if recipe.compare and faces else None
        extras = self.layers(file, faces) if recipe.layers and faces else {}

        recipe.enhancer.render(file, faces, keep=recipe.keep, **sliders)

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
            extras[jobs.COMPARISON] = [pictures.side_by_side(close_ups, after, COMPARISON_QUALITY)]
        if recipe.save_edits:
            extras[jobs.EDITS] = [saved_edits.pack(faces, file.photo)]
        self.deliver(extras | {"": parts}, self.settings, input, outcome)
        return outcome

    def is_same_picture(self) -> bool:
        from fagans_fast.batch.same_picture import is_same_picture

        new, old = self.read(self.source), self.read(self.target)
        return is_same_picture(new.photo, old.photo)

    def read(self, place: Location) -> ImageFile:
        with saying("cannot read it"), place.open() as stream:
            data = read_checked(stream, self.recipe.max_megapixels)
        return ImageFile(data, self.recipe.max_megapixels, self.recipe.enhancer.threads)

    def format(self, file: ImageFile) -> type[Container]:
        """In a folder, a file keeps its format, whatever its name says."""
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
    def saved(self) -> tuple[bytes, str] | None:
        """The saved edits to render, and their name."""
        if (place := self.recipe.edits) is None:
            return None
        place = place / (self.job.name + jobs.EDITS) if place.is_folder() else place
        with saying(f"cannot read {place}"):
            return place.read(), str(place)

    @cached_property
    def settings(self) -> str:
        return digest([self.recipe.digest.encode(), self.saved[0] if self.saved else b""])

    def plan(self, file: ImageFile) -> list[Face]:
        recipe = self.recipe
        if self.saved is None:
            return recipe.plan(file)
        size = file.photo.width, file.photo.height
        faces = saved_edits.resize_edits(saved_edits.unpack(*self.saved, file.photo), size)
        if recipe.faces is None:
            return faces
        chosen = check_face_numbers("faces", recipe.faces, [face.index for face in faces])
        return [
            face if face.index in chosen else replace(face, edit=None, skipped=Reason.NOT_CHOSEN)
            for face in faces
        ]

    def layers(self, file: ImageFile, faces: list[Face]) -> dict[str, Parts]:
        options: dict[str, Any] = asdict(self.recipe.sliders) | {"keep": self.recipe.keep}
        settings = RenderSettings(file.photo, options.pop("strength"), cast(RenderOptions, options))
        drawing = file.photo, settings.layers(faces), settings.keep
        create = partial(format_detection.container("tiff").create, lossless=True)
        return {
            jobs.GAIN: create(gain_layer(*drawing), Tags(file.profile), cmyk=file.photo.is_cmyk),
            jobs.DISPLACEMENT: create(displacement_layer(*drawing), Tags(), cmyk=False),
        }

    def recall(self, record: Record) -> Outcome:
        outcome = self.recalled(record)
        if self.job.thumbnail:
            boxes: list[Box] = [tuple(face["box"]) for face in record.faces]
            before, after = (
                pictures.overview(self.read(p).photo, boxes) for p in (self.source, self.target)
            )
            outcome.thumbnail = pictures.side_by_side(before, after, THUMBNAIL_QUALITY)
        return outcome
