"""The application of `fagans serve`."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from fagans_fast import __version__
from fagans_fast.io.format_detection import NotAnImageError
from fagans_fast.web import api, studio, swagger
from fagans_fast.web.access import Access
from fagans_fast.web.guard import Limits, refusal
from fagans_fast.web.hosting import guarded_app
from fagans_fast.web.photo_cache import Shelf
from fagans_fast.web.worker_pool import Workshop

STATIC = Path(__file__).with_name("static")
DESCRIPTION = (
    "Automatic portrait retouching. Post an image file as the request's body. If the server has a "
    "token, send it in the header Authorization: Bearer TOKEN."
)


async def _bad_input(request: Request, error: Exception) -> Response:
    return refusal(HTTPException(415 if isinstance(error, NotAnImageError) else 422, str(error)))


def create_app(workshop: Workshop, access: Access, limits: Limits) -> FastAPI:
    app = guarded_app(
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
        servers=[{"url": "."}],  # Relative, so that "Try it out" works under a proxy's path prefix.
    )
    app.add_exception_handler(ValueError, _bad_input)
    app.include_router(api.routes(workshop, limits))
    app.include_router(studio.routes(workshop, Shelf(limits.memory)))
    if access.token:
        description = app.openapi()  # FastAPI keeps it, and serves this very one.
        description["components"]["securitySchemes"] = {
            "token": {"type": "http", "scheme": "bearer"}
        }
        description["security"] = [{"token": []}]
    return app
