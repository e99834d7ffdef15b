"""What the Studio's page asks of the server. These routes are no part of the API."""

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
from fagans_fast.web.photo_cache import Kept, Shelf
from fagans_fast.web.pictures import jpeg
from fagans_fast.web.preview import Screen, switched_on
from fagans_fast.web.schemas import DownloadOptions, Options, RetouchOptions
from fagans_fast.web.worker_pool import Workshop

THUMBNAIL_QUALITY = 75
Side = Annotated[int, Field(ge=1, le=8192)]
"""No screen is larger."""


class Whole(RetouchOptions):
    side: Side
    mesh: bool = False


class Part(RetouchOptions):
    left: int = Field(ge=0)
    top: int = Field(ge=0)
    width: Side
    height: Side
    mesh: bool = False


class Entry(Options):
    name: str = Field(max_length=1000)
    options: DownloadOptions


def _thumbnail(file: ImageFile, boxes: list[Box]) -> str:
    data = jpeg(overview(file.photo, boxes), THUMBNAIL_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def _free_name(name: str, taken: set[str]) -> str:
    """One that leads nowhere else when it is unpacked, and replaces no other."""
    path = PureWindowsPath(re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", name).strip(". ") or "photo")
    names = (f"{path.stem}-{n}{path.suffix}" if n > 1 else path.name for n in count(1))
    free = next(name for name in names if name.casefold() not in taken)
    taken.add(free.casefold())
    return free


def preset(enhancer: Enhancer, options: DownloadOptions) -> str:
    """TOML for `fagans enhance --preset`. Face numbers belong to one photo, so they stay out."""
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


def routes(workshop: Workshop, shelf: Shelf) -> APIRouter:
    router = APIRouter(prefix="/studio", include_in_schema=False)

    async def show(key: str, render: Callable[[Screen], Pixels]) -> Response:
        photo = shelf.get(key)

        def work() -> bytes:
            enhancer, screen = workshop.enhancer, photo.screen
            if screen is None:
                file = ImageFile(photo.data, workshop.max_megapixels, enhancer.threads)
                screen = photo.screen = Screen(enhancer, file.photo, photo.faces)
            return jpeg(render(screen))

        try:
            data = await workshop.for_screen(work)
        finally:
            shelf.looked_at(photo)
        return Response(data, media_type="image/jpeg")

    async def finished(photo: Kept, options: DownloadOptions) -> tuple[bytes, str, list[str]]:
        def work(enhancer: Enhancer, file: ImageFile) -> tuple[bytes, str, list[str]]:
            enhancer.render(file, switched_on(photo.faces, options), **options.sliders())
            data = b"".join(file.encode(strip=options.strip_metadata))
            return data, api.media_type(file.format), file.notes

        return await workshop.work_on(photo.data, work)

    @router.post("/photos")
    async def add(request: Request) -> dict[str, Any]:
        def work(enhancer: Enhancer, file: ImageFile) -> tuple[Kept, dict[str, Any]]:
            faces = enhancer.plan(file)
            found = api.found(file, faces).model_dump()
            found["thumbnail"] = _thumbnail(file, [face.box for face in faces])
            for face in found["faces"]:
                face["thumbnail"] = _thumbnail(file, [face["box"]])
            return Kept(file.data, faces, Screen(workshop.enhancer, file.photo, faces)), found

        photo, found = await workshop.work_on(await api.uploaded(request), work)
        return found | {"key": shelf.add(photo), "size": photo.size}

    @router.delete("/photos/{key}", status_code=204)
    async def remove(key: str) -> None:
        shelf.remove(key)

    @router.get("/photos/{key}/whole")
    async def whole(key: str, view: Annotated[Whole, Query()]) -> Response:
        return await show(key, lambda screen: screen.whole(view.side, view, mesh=view.mesh))

    @router.get("/photos/{key}/part")
    async def part(key: str, view: Annotated[Part, Query()]) -> Response:
        box = view.left, view.top, view.left + view.width, view.top + view.height
        return await show(key, lambda screen: screen.part(box, view, mesh=view.mesh))

    @router.get("/photos/{key}/file")
    async def file(key: str, options: Annotated[DownloadOptions, Query()]) -> Response:
        data, media_type, notes = await finished(shelf.get(key), options)
        return Response(data, headers=api.notes_header(notes), media_type=media_type)

    @router.post("/held")
    async def held(keys: list[str]) -> list[str]:
        return shelf.renew(keys)

    @router.post("/archive")
    async def archive(entries: dict[str, Entry]) -> Response:
        photos = [(shelf.get(key), entry) for key, entry in entries.items()]
        buffer, notes, taken = io.BytesIO(), [], set[str]()
        with zipfile.ZipFile(buffer, "w") as zipped:
            for photo, entry in photos:
                try:
                    data, _, lacks = await finished(photo, entry.options)
                except ImageError as error:
                    raise ImageError(f"{entry.name}: {error}") from None
                zipped.writestr(_free_name(entry.name, taken), data)
                notes += lacks
        headers = api.notes_header(notes)
        return Response(buffer.getbuffer(), headers=headers, media_type="application/zip")

    @router.get("/preset")
    async def save_preset(options: Annotated[DownloadOptions, Query()]) -> Response:
        return Response(preset(workshop.enhancer, options), media_type="application/toml")

    return router
