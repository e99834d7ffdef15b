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
from fagans_fast.web.limits import Limits
from fagans_fast.web.worker_pool import WorkerPool

SomeOptions = TypeVar("SomeOptions", bound=schemas.Options)

IMAGE_CONTENT = {
    f"image/{name}": {"schema": {"type": "string", "format": "binary"}}
    for name in get_args(schemas.Format)
}
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "model": schemas.Refusal}
    for status, meaning in {
        401: "The token is missing or wrong",
        403: "The Host or Origin header is not allowed",
        408: "The upload stalled",
        413: "The upload is too large",
        415: "The upload is empty, a form, or not an image",
        422: "An option is wrong, or the image is damaged, unsupported or has too many pixels",
        503: "The queue or the memory is full: try again after Retry-After seconds",
    }.items()
}
RESULT_HEADERS = {
    name: {"description": meaning, "schema": {"type": kind}}
    for name, kind, meaning in [
        ("Fagans-Faces", "integer", "How many faces were found"),
        ("Fagans-Retouched", "integer", "How many of them were not skipped"),
        ("Fagans-Notes", "string", "A JSON list of what could not be kept from the input"),
    ]
}


def _openapi_request(options: type[schemas.Options]) -> dict[str, Any]:
    """The OpenAPI description of a file in the body and these options in the query."""
    fields = options.model_json_schema()["properties"]
    return {
        "requestBody": {
            "description": "The file itself",
            "required": True,
            "content": IMAGE_CONTENT,
        },
        "parameters": [
            {"name": name, "in": "query", "description": field["description"], "schema": field}
            for name, field in fields.items()
        ],
    }


def _parse_query(options: type[SomeOptions], request: Request) -> SomeOptions:
    """FastAPI's query parsing would be over a third of the server's overhead on a small photo."""
    try:
        return options.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def read_upload(request: Request) -> bytes:
    """Rejects multipart forms, whose parser would write large files to disk."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(
            415, "send the file itself and not a form, as in curl --data-binary @photo.jpg"
        )
    return await request.body()


def media_type(format: type[Container]) -> str:
    return f"image/{format.NAME.lower()}"


def notes_header(notes: Iterable[str]) -> dict[str, str]:
    return {"Fagans-Notes": json.dumps(list(dict.fromkeys(notes)))}


def describe_faces(
    file: ImageFile, faces: list[Face], *, landmarks: bool = False
) -> schemas.FoundFaces:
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


def routes(workers: WorkerPool, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.post(
        "/enhance",
        summary="Retouch a photo",
        operation_id="enhance",
        response_class=Response,
        responses={
            200: {"description": "The photo", "content": IMAGE_CONTENT, "headers": RESULT_HEADERS}
        }
        | ERROR_RESPONSES,
        openapi_extra=_openapi_request(schemas.EnhanceOptions),
    )
    async def enhance(request: Request) -> Response:
        """Returns the photo at full size, by default in its own format and with its metadata."""
        options = _parse_query(schemas.EnhanceOptions, request)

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

        return await workers.process(await read_upload(request), work)

    @router.post(
        "/faces",
        summary="Find the faces",
        operation_id="faces",
        response_description="The faces, from left to right",
        responses=ERROR_RESPONSES,
        openapi_extra=_openapi_request(schemas.FaceOptions),
    )
    async def faces(request: Request) -> schemas.FoundFaces:
        """Returns each face's position and pose, and why it would be skipped, if it would."""
        options = _parse_query(schemas.FaceOptions, request)

        def work(enhancer: Enhancer, file: ImageFile) -> schemas.FoundFaces:
            faces = enhancer.plan(file, **options.search_options())
            return describe_faces(file, faces, landmarks=options.landmarks)

        return await workers.process(await read_upload(request), work)

    @router.get(
        "/about",
        summary="Describe the server",
        operation_id="about",
        response_description="The model and the limits",
    )
    async def about() -> schemas.About:
        """Bypasses the request queue, so it also serves as a health check."""
        model = workers.enhancer.model
        return schemas.About(
            version=__version__,
            model=model.name,
            method=workers.enhancer.method,
            terms=model.terms,
            commercial_use=model.commercial_use,
            max_upload=limits.upload,
            max_megapixels=workers.max_megapixels,
            memory=limits.memory,
        )

    return router
