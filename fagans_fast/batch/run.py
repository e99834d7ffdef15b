"""One run of `fagans enhance` or `translate`: lists the jobs, runs them, and reports."""

import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fagans_fast.base.arrays import Pixels
from fagans_fast.base.parallel import thread_count
from fagans_fast.batch import console, records
from fagans_fast.batch.contact_sheet import MAX_THUMBNAILS, ContactSheet, is_replaceable
from fagans_fast.batch.jobs import MEDIA_SUFFIXES, REPORT, Job, find_jobs
from fagans_fast.batch.outcome import Outcome, Result
from fagans_fast.batch.output import OVERWRITE_HINT
from fagans_fast.batch.recipe import Recipe
from fagans_fast.batch.storage import LocalPath, Location, suffix_of
from fagans_fast.batch.threads import run_in_threads
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import FagansError
from fagans_fast.io.image_file import read_mask
from fagans_fast.options import MAX_MEGAPIXELS, AllOptions, Sliders, resolve
from fagans_fast.pipeline import Pipeline
from fagans_fast.video.containers import SUFFIXES as VIDEO_SUFFIXES

RECIPE_SETTINGS = (
    "quality",
    "min_face",
    "faces",
    "max_megapixels",
    "strip_metadata",
    "codec",
    "crf",
    "compare",
    "layers",
    "save_edits",
)


class Run:
    def __init__(
        self,
        inputs: Sequence[str],
        output: str,
        settings: Mapping[str, Any],
        make_pipeline: Callable[[int], Pipeline],
        *,
        edits: str | None = None,
        overwrite: bool = False,
        again: bool = False,
        ray: str | None = None,
    ) -> None:
        """`settings` holds only what the user set. `make_pipeline` takes a thread count."""
        self._settings, self._ray = settings, ray
        resolve(settings, AllOptions)

        sources, folder = [*map(self._parse_location, inputs)], self._parse_location(output)
        is_folder = folder.is_folder() or output.partition("?")[0].endswith(("/", "\\"))
        single_file = len(sources) == 1 and not sources[0].is_folder()
        if single_file:
            self._jobs = [Job(sources[0], sources[0].name if is_folder else folder.name)]
            folder = folder if is_folder else folder.parent
        elif not is_folder and (folder.status() or suffix_of(folder) in MEDIA_SUFFIXES):
            raise FagansError(f"{folder} names a file, but several photos need a folder")
        else:
            self._jobs = find_jobs(sources, folder)
        if not self._jobs:
            raise FagansError(f"there are no files in {', '.join(map(str, sources))}")
        if settings.get("report"):
            if not (overwrite or is_replaceable(folder / REPORT)):
                raise FagansError(
                    f"{folder / REPORT} is not a report as we wrote it: {OVERWRITE_HINT}"
                )
            self._jobs[:MAX_THUMBNAILS] = [
                replace(job, thumbnail=True) for job in self._jobs[:MAX_THUMBNAILS]
            ]
        saved = self._parse_location(edits) if edits else None
        if saved and not single_file and not saved.is_folder():
            raise FagansError(f"{saved} is not a folder, and each photo needs edits of its own")

        cores = thread_count(settings.get("threads"))
        self._threads = min(cores, len(self._jobs))
        pipeline = make_pipeline(1 if ray else cores // self._threads)
        if pipeline.device == "cuda" and not ray:
            pipeline.threads = cores  # One thread plans for a whole batch, while the others wait.
        enhancer = pipeline if isinstance(pipeline, Enhancer) else None
        # One video takes longer than many photos, so the videos share all cores.
        videos = sum(suffix_of(job.source) in VIDEO_SUFFIXES for job in self._jobs)
        self._recipe = Recipe(
            folder,
            pipeline,
            Sliders.among(settings),
            enhancer,
            keep=self._read_keep_mask(folder),
            edits=saved,
            overwrite=overwrite,
            again=again,
            codec_threads=1 if ray else max(cores // max(videos, 1), 1),
            single_file=single_file,
            named_output=single_file and not is_folder,
            **self._given(*RECIPE_SETTINGS),
        )

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: self._settings[name] for name in names if name in self._settings}

    def _parse_location(self, text: str) -> Location:
        if re.match(r"[a-z][a-z0-9]+://", text):
            from fagans_fast.batch.object_store import ObjectPath

            return ObjectPath.from_uri(text)
        # Ray's workers have working folders of their own.
        return LocalPath(Path(text).absolute() if self._ray else Path(text))

    def _read_keep_mask(self, folder: Location) -> Pixels | None:
        if "keep" not in self._settings:
            return None
        path = Path(self._settings["keep"])
        mask = read_mask(path, self._settings.get("max_megapixels", MAX_MEGAPIXELS))
        for job in self._jobs:
            if LocalPath(path).is_same_file(folder / job.name):
                raise FagansError(f"{folder / job.name} is the mask: choose another output")
        return mask

    def _start_jobs(self) -> Generator[Outcome, None, None]:
        if self._ray:
            from fagans_fast.batch.cluster import run_on_ray

            return run_on_ray(self._jobs, self._recipe, self._ray)
        return run_in_threads(self._jobs, self._recipe, self._threads)

    def execute(self) -> bool:
        """Processes all files, and returns whether none failed."""
        started, output = time.time(), self._recipe.output
        sheet = ContactSheet() if self._settings.get("report") else None
        as_json = self._settings.get("json", False)
        counts: Counter[Result] = Counter()
        with closing(self._start_jobs()) as outcomes:
            for outcome in console.print_outcomes(
                outcomes, len(self._jobs), single_file=self._recipe.single_file, as_json=as_json
            ):
                counts[outcome.status] += 1
                if sheet:
                    sheet.add(outcome)
        if sheet:
            mode = 0o666  # The report gets the strictest permissions of its photos.
            for job in self._jobs[:MAX_THUMBNAILS]:
                with suppress(OSError):
                    mode &= status.mode if (status := job.source.status()) else mode
            sheet.write(output / REPORT, console.totals(counts), mode)
        if skipped := counts[Result.EARLIER_OUTPUT]:
            print(console.earlier_outputs_note(skipped), file=sys.stderr)
        if not self._recipe.single_file:
            print(console.totals(counts), file=sys.stderr if as_json else sys.stdout)
            folders = {(output / job.name).parent for job in self._jobs}
            for folder in folders | {output / records.FOLDER}:
                folder.remove_temp_files(started)
        return not counts[Result.FAILED]
