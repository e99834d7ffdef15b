"""The HTTP API: post an image, and get the image or its faces back."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar, get_args

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from fagans_fast import __version__
from fagans_fast.batch.outcome import summary
from fagans_fast.enhancer import Enhancer
from fagans_fast.io import format_detection
from fagans_fast.io.formats.container import Container
from fagans_fast.io.image_file import ImageFile
from fagans_fast.retouch.edit import Face
from fagans_fast.web import schemas
from fagans_fast.web.guard import Limits
from fagans_fast.web.worker_pool import Workshop

SomeOptions = TypeVar("SomeOptions", bound=schemas.Options)

IMAGES = {
    f"image/{name}": {"schema": {"type": "string", "format": "binary"}}
    for name in get_args(schemas.Format)
}
REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "model": schemas.Refusal}
    for status, meaning in {
        401: "The token is missing or wrong",
        403: "The Host or Origin header is foreign",
        408: "The upload stalled",
        413: "The upload is too large",
        415: "The upload is empty, a form, or no image",
        422: "An option is wrong, or the image is damaged, unsupported or of too many pixels",
        503: "The queue or the memory is full: try again after Retry-After seconds",
    }.items()
}
RESULT_HEADERS = {
    name: {"description": meaning, "schema": {"type": kind}}
    for name, kind, meaning in [
        ("Fagans-Faces", "integer", "How many faces were found"),
        ("Fagans-Retouched", "integer", "How many of them were not skipped"),
        ("Fagans-Notes", "string", "A JSON list of what the result lacks"),
    ]
}


def _taking(options: type[schemas.Options]) -> dict[str, Any]:
    """For OpenAPI: a file in the body, and those options in the query."""
    fields = options.model_json_schema()["properties"]
    return {
        "requestBody": {"description": "The file itself", "required": True, "content": IMAGES},
        "parameters": [
            {"name": name, "in": "query", "description": field["description"], "schema": field}
            for name, field in fields.items()
        ],
    }


def _read(options: type[SomeOptions], request: Request) -> SomeOptions:
    """FastAPI's own way takes over a third of the time that the server adds to a small photo."""
    try:
        return options.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def uploaded(request: Request) -> bytes:
    """Forms are not taken, since their parser puts large files on the disk."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(
            415, "send the file itself and not a form, as in curl --data-binary @photo.jpg"
        )
    return await request.body()


def media_type(format: type[Container]) -> str:
    return f"image/{format.NAME.lower()}"


def notes_header(notes: Iterable[str]) -> dict[str, str]:
    return {"Fagans-Notes": json.dumps(list(dict.fromkeys(notes)))}


def found(file: ImageFile, faces: list[Face], *, landmarks: bool = False) -> schemas.FoundFaces:
    described = [
        schemas.FoundFace(
            **summary(face),
            size=round(face.size, 1),
            pose={name: round(angle, 1) for name, angle in face.pose._asdict().items()},
            landmarks=face.landmarks.astype(float).round(2).tolist() if landmarks else None,
        )
        for face in faces
    ]
    return schemas.FoundFaces(width=file.photo.width, height=file.photo.height, faces=described)


def routes(workshop: Workshop, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.post(
        "/enhance",
        summary="Retouch a photo",
        operation_id="enhance",
        response_class=Response,
        responses={200: {"description": "The photo", "content": IMAGES, "headers": RESULT_HEADERS}}
        | REFUSALS,
        openapi_extra=_taking(schemas.EnhanceOptions),
    )
    async def enhance(request: Request) -> Response:
        """It comes back at its full size, in its own format, with its profile and metadata."""
        options = _read(schemas.EnhanceOptions, request)

        def work(enhancer: Enhancer, file: ImageFile) -> Response:
            faces = enhancer.plan(file, faces=options.face_numbers(), **options.search_options())
            enhancer.render(file, faces, **options.sliders())
            format = format_detection.container(options.format) if options.format else file.format
            data = b"".join(file.encode(format, strip=options.strip_metadata))
            headers = notes_header(file.notes) | {
                "Fagans-Faces": str(len(faces)),
                "Fagans-Retouched": str(sum(not face.skipped for face in faces)),
            }
            return Response(data, headers=headers, media_type=media_type(format))

        return await workshop.work_on(await uploaded(request), work)

    @router.post(
        "/faces",
        summary="Find the faces",
        operation_id="faces",
        response_description="The faces, from left to right",
        responses=REFUSALS,
        openapi_extra=_taking(schemas.FaceOptions),
    )
    async def faces(request: Request) -> schemas.FoundFaces:
        """Where each face is, how it is turned, and why it would be skipped."""
        options = _read(schemas.FaceOptions, request)

        def work(enhancer: Enhancer, file: ImageFile) -> schemas.FoundFaces:
            faces = enhancer.plan(file, **options.search_options())
            return found(file, faces, landmarks=options.landmarks)

        return await workshop.work_on(await uploaded(request), work)

    @router.get(
        "/about",
        summary="Describe the server",
        operation_id="about",
        response_description="The model and the limits",
    )
    async def about() -> schemas.About:
        """It does no work, so it also serves as a health check."""
        model = workshop.enhancer.model
        return schemas.About(
            version=__version__,
            model=model.name,
            method=workshop.enhancer.method,
            terms=model.terms,
            commercial_use=model.commercial_use,
            max_upload=limits.upload,
            max_megapixels=workshop.max_megapixels,
            memory=limits.memory,
        )

    return router
