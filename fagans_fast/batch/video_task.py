"""Processes one video or animation: retouches its frames, and writes its output and comparison."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any

from fagans_fast.base.checks import check_face_numbers
from fagans_fast.batch import pictures
from fagans_fast.batch.jobs import VIDEO_COMPARISON, Job
from fagans_fast.batch.outcome import Outcome, Result, summary
from fagans_fast.batch.progress import Progress
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.records import Fingerprint
from fagans_fast.batch.storage import Location, suffix_of
from fagans_fast.batch.task import THUMBNAIL_QUALITY, Task
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import FagansError, needing, saying
from fagans_fast.io.digests import digest
from fagans_fast.retouch.edit import Face
from fagans_fast.retouch.policy import Selection
from fagans_fast.video import containers

if TYPE_CHECKING:
    from fagans_fast.video.job import VideoJob

WITHOUT_EXTRA = "it is passed over, since videos need an extra: pip install '.[video]'"
COMPARED_FRAMES = 5


@contextmanager
def _temp_file(target: Location) -> Iterator[IO[bytes]]:
    file = target.temp_file()
    try:
        yield file
    finally:
        with suppress(OSError):  # On a full disk it fails again, and would hide the first error.
            file.close()


def _format_module(kind: containers.ContainerFormat) -> Any:
    with needing("video"):
        return import_module(f"fagans_fast.video.{'clips' if kind.demuxer else 'animations'}")


class VideoTask(Task):
    SLOW = True

    def __init__(
        self,
        job: Job,
        recipe: Recipe,
        enhancer: Enhancer,
        kind: containers.ContainerFormat,
        progress: Progress,
    ) -> None:
        super().__init__(job, recipe)
        self._enhancer, self._kind, self._output_kind = enhancer, kind, kind
        # In a folder, a file keeps its format, whatever its suffix.
        suffix = suffix_of(self.target)
        if recipe.named_output and not self.output.in_place and suffix != suffix_of(self.source):
            self._output_kind = containers.output_format(suffix, kind)
        self._comparison = VIDEO_COMPARISON.format(self._output_kind.suffix)
        self._progress, self._quality = progress, recipe.quality or "fast"
        self._faces: dict[int, dict[str, Any]] = {}

    def run(self) -> Outcome:
        recipe = self.recipe
        if self._kind.demuxer and not self.job.named and not find_spec("av"):
            return Outcome(str(self.source), None, Result.IGNORED, notes=[WITHOUT_EXTRA])
        if recipe.edits:
            raise FagansError("--edits is for photos: a video has no saved edits")
        if error := self.output.in_place_error("video"):
            raise error
        record = self.finished_record()
        before = self._overview(self.source, self._kind)
        outcome = self.outcome_from_record(record) if record else self._retouch()
        if self.job.thumbnail and outcome.output:
            after = self._overview(self.target, self._output_kind)
            outcome.thumbnail = pictures.side_by_side(before, after, THUMBNAIL_QUALITY)
        return outcome

    def settings_digest(self) -> str:
        recipe = self.recipe
        encoding = [recipe.codec, recipe.crf and float(recipe.crf)] if self._kind.demuxer else []
        return digest([json.dumps([recipe.digest, self._quality, *encoding]).encode()])

    def sidecar_suffixes(self, has_faces: bool) -> list[str]:
        return [self._comparison] * (self.recipe.compare and has_faces)

    def _overview(self, location: Location, kind: containers.ContainerFormat) -> Any:
        if not self.job.thumbnail:
            return None
        with saying("cannot read it"), location.open() as file:
            photo = _format_module(kind).first_frame(file, kind, self.recipe.max_megapixels)
        return pictures.overview(photo, [])

    def _retouch(self) -> Outcome:
        recipe = self.recipe
        with ExitStack() as stack:
            with saying("cannot read it"):
                file = stack.enter_context(self.source.open())
                input = Fingerprint.of(file, self.status.stamp)
                has_mark = _format_module(self._kind).has_mark(file, self._kind)
            if skipped := self.skip_earlier_output(input, has_mark=has_mark):
                return skipped
            self.output.check(input, input)  # Fail before hours of work, not after.
            with saying(f"cannot write {self.target}"):
                video_job = self._make_video_job(stack)
                _format_module(self._kind).retouch(file, self._kind, video_job)
                video_job.output.flush()
            if recipe.faces is not None:
                check_face_numbers("faces", recipe.faces, self._faces)

            output, notes = video_job.output, video_job.notes
            must_encode = recipe.strip_metadata or recipe.codec or recipe.crf is not None
            if not (video_job.changed or must_encode or self._output_kind is not self._kind):
                output, notes = file, []  # Re-encoding would only lose quality.
            else:
                file.close()  # Windows cannot replace a file that is open.
            if recipe.layers or recipe.save_edits:
                notes.append("layers and saved edits are written for photos only")
            status = Result.RETOUCHED if video_job.changed else Result.UNTOUCHED
            faces = [*self._faces.values()]
            outcome = Outcome(str(self.source), str(self.target), status, faces, notes)
            files = (
                {self._comparison: video_job.comparison} if video_job.comparison and faces else {}
            )
            self.write_outputs(files | {"": output}, input, outcome)
        return outcome

    def is_same_picture(self) -> bool:
        from fagans_fast.batch.same_picture import is_same_video

        def frames(location: Location, kind: containers.ContainerFormat) -> Any:
            with location.open() as file:
                limit = self.recipe.max_megapixels
                return _format_module(kind).sample_frames(file, kind, limit, COMPARED_FRAMES)

        return is_same_video(
            frames(self.source, self._kind), frames(self.target, self._output_kind)
        )

    def _make_video_job(self, stack: ExitStack) -> "VideoJob":
        from fagans_fast.stream.retoucher import FrameRetoucher
        from fagans_fast.video.job import VideoJob

        recipe, advance = self.recipe, stack.enter_context(self._progress(self.source.name))

        def on_frame(faces: list[Face], seconds: float, length: float | None) -> None:
            for face in faces:
                self._track_face(face)
            advance(seconds, length)

        selection = Selection(self._quality == "best", recipe.min_face, recipe.faces)
        retoucher = FrameRetoucher(self._enhancer, selection, recipe.sliders, keep=recipe.keep)
        return VideoJob(
            retoucher,
            self._output_kind,
            stack.enter_context(_temp_file(self.target)),
            stack.enter_context(_temp_file(self.target)) if recipe.compare else None,
            on_frame,
            recipe.max_megapixels,
            threads=self._enhancer.threads,
            codec_threads=recipe.codec_threads,
            codec=recipe.codec,
            crf=recipe.crf,
            strip_metadata=recipe.strip_metadata,
        )

    def _track_face(self, face: Face) -> None:
        """Reports each track from the first frame in which it got its fullest edit."""
        known = self._faces.get(face.index)
        shortfall = (bool(face.skipped), bool(face.reduced))
        if known is None or shortfall < (bool(known["skipped"]), bool(known["reduced"])):
            self._faces[face.index] = summary(face)
