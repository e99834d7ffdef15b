"""The FastAPI app of `fagans serve`: the HTTP API, its documentation page and the Studio."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from fagans_fast import __version__
from fagans_fast.io.format_detection import NotAnImageError
from fagans_fast.web import api, studio, swagger
from fagans_fast.web.access import Access
from fagans_fast.web.guard import error_response
from fagans_fast.web.hosting import create_base_app
from fagans_fast.web.limits import Limits
from fagans_fast.web.photo_cache import PhotoCache
from fagans_fast.web.worker_pool import WorkerPool

STATIC = Path(__file__).with_name("static")
DESCRIPTION = (
    "Automatic portrait retouching. Post an image file as the request's body. If the server has a "
    "token, send it in the header Authorization: Bearer TOKEN."
)


async def _handle_value_error(request: Request, error: Exception) -> Response:
    return error_response(
        HTTPException(415 if isinstance(error, NotAnImageError) else 422, str(error))
    )


def create_app(workers: WorkerPool, access: Access, limits: Limits) -> FastAPI:
    app = create_base_app(
        access,
        limits,
        pages={
            "/": HTMLResponse((STATIC / "studio.html").read_bytes()),
            "/studio/options.js": studio.options_script(),
            "/docs": swagger.docs_page(),
        },
        folders={"/static/": STATIC, "/swagger/": swagger.ASSETS},
        health="/api/about",
        title="fagans_fast",
        version=__version__,
        description=DESCRIPTION,
        # Relative, so that "Try it out" works under a proxy's path prefix.
        servers=[{"url": ".", "description": "this server"}],
    )
    app.add_exception_handler(ValueError, _handle_value_error)
    app.include_router(api.routes(workers, limits))
    app.include_router(studio.routes(workers, PhotoCache(limits.memory)))
    if access.token:
        openapi = app.openapi()  # FastAPI caches this dict, so changes to it are served.
        openapi["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        openapi["security"] = [{"token": []}]
    return app
