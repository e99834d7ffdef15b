"""The routes that the Studio's page uses. They are not part of the public API."""

import base64
import io
import json
import re
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from itertools import count
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from fagans_fast.base.arrays import Box, Pixels
from fagans_fast.batch.pictures import overview
from fagans_fast.enhancer import Enhancer
from fagans_fast.errors import ImageError
from fagans_fast.io.image_file import ImageFile
from fagans_fast.models.bundle import BUILT_IN
from fagans_fast.options import OPTIONS, SLIDERS
from fagans_fast.web import api
from fagans_fast.web.photo_cache import CachedPhoto, PhotoCache
from fagans_fast.web.pictures import encode_jpeg
from fagans_fast.web.preview import Preview, chosen_faces
from fagans_fast.web.schemas import DownloadOptions, Options, RetouchOptions
from fagans_fast.web.worker_pool import WorkerPool

THUMBNAIL_QUALITY = 75
Side = Annotated[int, Field(ge=1, le=8192)]
"""In pixels. No display is larger."""


class WholeView(RetouchOptions):
    side: Side
    mesh: bool = False


class PartView(RetouchOptions):
    left: int = Field(ge=0)
    top: int = Field(ge=0)
    width: Side
    height: Side
    mesh: bool = False


class ArchiveEntry(Options):
    name: str = Field(max_length=1000)
    options: DownloadOptions


def _thumbnail(file: ImageFile, boxes: list[Box]) -> str:
    data = encode_jpeg(overview(file.photo, boxes), THUMBNAIL_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def _unique_name(name: str, taken: set[str]) -> str:
    """A unique name for an archive entry, which cannot escape the folder it is unpacked into."""
    path = PureWindowsPath(re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", name).strip(". ") or "photo")
    names = (f"{path.stem}-{n}{path.suffix}" if n > 1 else path.name for n in count(1))
    free = next(name for name in names if name.casefold() not in taken)
    taken.add(free.casefold())
    return free


def _preset_toml(enhancer: Enhancer, options: DownloadOptions) -> str:
    """TOML for `fagans enhance --preset`. Face numbers belong to one photo, so are omitted."""
    names = {folder: name for name, folder in BUILT_IN.items()}
    settings = options.sliders() | {
        "model": names.get(enhancer.model.folder, str(enhancer.model.folder.absolute())),
        "method": enhancer.method,
        "strip-metadata": options.strip_metadata,
    }
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    return "\n".join(["# fagans enhance PHOTOS -o out/ --preset THIS_FILE", *lines, ""])


def options_script() -> Response:
    """A JavaScript module that gives the page its options, as `options.py` declares them."""

    def describe(name: str) -> dict[str, Any]:
        fields = asdict(OPTIONS[name]).items()
        return {"name": name} | {key: value for key, value in fields if key != "kind"}

    exports = {
        "SLIDERS": [describe(name) for name, slider in SLIDERS.items() if slider.label],
        "STRIP_METADATA": describe("strip_metadata"),
    }
    lines = [f"export const {name} = {json.dumps(value)};\n" for name, value in exports.items()]
    return Response("".join(lines), media_type="text/javascript")


def routes(workers: WorkerPool, cache: PhotoCache) -> APIRouter:
    router = APIRouter(prefix="/studio", include_in_schema=False)

    async def serve_preview(key: str, render: Callable[[Preview], Pixels]) -> Response:
        photo = cache.get(key)

        def work() -> bytes:
            enhancer, preview = workers.enhancer, photo.preview
            if preview is None:
                file = ImageFile(photo.data, workers.max_megapixels, enhancer.threads)
                preview = photo.preview = Preview(enhancer, file.photo, photo.faces)
            return encode_jpeg(render(preview))

        try:
            data = await workers.run_preview(work)
        finally:
            cache.mark_viewed(photo)
        return Response(data, media_type="image/jpeg")

    async def render_file(
        photo: CachedPhoto, options: DownloadOptions
    ) -> tuple[bytes, str, list[str]]:
        def work(enhancer: Enhancer, file: ImageFile) -> tuple[bytes, str, list[str]]:
            enhancer.render(file, chosen_faces(photo.faces, options), **options.sliders())
            data = b"".join(file.encode(strip=options.strip_metadata))
            return data, api.media_type(file.format), file.notes

        return await workers.process(photo.data, work)

    @router.post("/photos")
    async def add(request: Request) -> dict[str, Any]:
        def work(enhancer: Enhancer, file: ImageFile) -> tuple[CachedPhoto, dict[str, Any]]:
            faces = enhancer.plan(file)
            found = api.describe_faces(file, faces).model_dump()
            found["thumbnail"] = _thumbnail(file, [face.box for face in faces])
            for face in found["faces"]:
                face["thumbnail"] = _thumbnail(file, [face["box"]])
            preview = Preview(workers.enhancer, file.photo, faces)
            return CachedPhoto(file.data, faces, preview), found

        photo, found = await workers.process(await api.read_upload(request), work)
        return found | {"key": cache.add(photo), "size": photo.size}

    @router.delete("/photos/{key}", status_code=204)
    async def remove(key: str) -> None:
        cache.remove(key)

    @router.get("/photos/{key}/whole")
    async def whole(key: str, view: Annotated[WholeView, Query()]) -> Response:
        return await serve_preview(
            key, lambda preview: preview.whole(view.side, view, mesh=view.mesh)
        )

    @router.get("/photos/{key}/part")
    async def part(key: str, view: Annotated[PartView, Query()]) -> Response:
        box = view.left, view.top, view.left + view.width, view.top + view.height
        return await serve_preview(key, lambda preview: preview.part(box, view, mesh=view.mesh))

    @router.get("/photos/{key}/file")
    async def file(key: str, options: Annotated[DownloadOptions, Query()]) -> Response:
        data, media_type, notes = await render_file(cache.get(key), options)
        return Response(data, headers=api.notes_header(notes), media_type=media_type)

    @router.post("/held")
    async def held(keys: list[str]) -> list[str]:
        return cache.touch(keys)

    @router.post("/archive")
    async def archive(entries: dict[str, ArchiveEntry]) -> Response:
        photos = [(cache.get(key), entry) for key, entry in entries.items()]
        buffer, notes, taken = io.BytesIO(), [], set[str]()
        with zipfile.ZipFile(buffer, "w") as zipped:
            for photo, entry in photos:
                try:
                    data, _, file_notes = await render_file(photo, entry.options)
                except ImageError as error:
                    raise ImageError(f"{entry.name}: {error}") from None
                zipped.writestr(_unique_name(entry.name, taken), data)
                notes += file_notes
        headers = api.notes_header(notes)
        return Response(buffer.getbuffer(), headers=headers, media_type="application/zip")

    @router.get("/preset")
    async def save_preset(options: Annotated[DownloadOptions, Query()]) -> Response:
        return Response(_preset_toml(workers.enhancer, options), media_type="application/toml")

    return router
