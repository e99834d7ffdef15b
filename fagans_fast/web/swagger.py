"""FastAPI's Swagger UI page, with assets from the fastapi-offline package instead of a CDN."""

import base64
import hashlib
import re
from pathlib import Path

import fastapi_offline
from fastapi import Response
from fastapi.openapi.docs import get_swagger_ui_html

from fagans_fast.web.guard import CONTENT_SECURITY_POLICY

ASSETS = Path(fastapi_offline.__file__).with_name("static")


def docs_page() -> Response:
    """Its URLs are relative, so that it also works under a proxy's path prefix."""
    page = get_swagger_ui_html(
        title="fagans HTTP API",
        openapi_url="openapi.json",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="common/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )
    # The page has one inline script. Allowing it by its hash avoids 'unsafe-inline'.
    (script,) = re.findall(rb"<script>(.*?)</script>", page.body, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    page.headers["Content-Security-Policy"] = (
        f"{CONTENT_SECURITY_POLICY}; script-src 'self' 'sha256-{digest}'"
    )
    return page
