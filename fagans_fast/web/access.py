"""Access control: checks a request's Host and Origin headers and its token."""

import hashlib
import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse

from fagans_fast.errors import FagansError

TOKEN_VARIABLE = "FAGANS_TOKEN"
TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)
AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
COOKIE_SECONDS = 30 * 24 * 3600


def new_token() -> str:
    return secrets.token_urlsafe(24)


def _parse_ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _parse_ip(name)) and address.is_loopback)


def _host_name(authority: str) -> str:
    """Empty if malformed. The port is ignored, since a tunnel changes it."""
    found = AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


def is_shared(host: str, names: tuple[str, ...]) -> bool:
    """Whether other machines can reach it. A proxy exposes even a loopback address."""
    return bool(names) or not _is_loopback(host)


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address to listen on."""
    names: tuple[str, ...] = ()
    """Further host names to accept, such as a proxy's."""
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and is_shared(self.host, self.names):
            raise FagansError("a server that other machines can reach needs a token")
        if self.token is not None and not TOKEN.fullmatch(self.token):
            raise FagansError("the token must be 16 or more letters, digits or signs of .~+/=-_")
        for name in self.names:
            if not _host_name(name):
                raise FagansError(f"--allow-host takes a name such as photos.lan, not {name!r}")

    @cached_property
    def _extra_names(self) -> set[str]:
        return set(map(_host_name, self.names))

    @cached_property
    def _cookie_name(self) -> str:
        """Browsers share cookies among a machine's ports, so each token gets its own name."""
        return f"fagans-{hashlib.sha256(str(self.token).encode()).hexdigest()[:8]}"

    def _is_allowed_host(self, name: str) -> bool:
        if _is_loopback(name) or name in self._extra_names:
            return True
        if _is_loopback(self.host):
            return False
        # DNS rebinding needs a host name, so any IP address is safe to accept.
        own = socket.gethostname().lower()
        return bool(_parse_ip(name)) or name in (self.host.lower(), own, f"{own}.local")

    def _is_token(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), str(self.token).encode())

    def check(self, request: HTTPConnection) -> RedirectResponse | None:
        """Raises 401 or 403. A link with the token gets a redirect that moves it to a cookie."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_allowed_host(_host_name(host)):
            raise HTTPException(403, f"the host {host!r} is not this server's: see --allow-host")
        if origin is not None:
            origin_host = origin.partition("://")[2]
            if (
                origin_host.lower() != host.lower()
                and _host_name(origin_host) not in self._extra_names
            ):
                raise HTTPException(403, f"pages from {origin!r} may not use this server")
        if self.token is None:
            return None
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            rest = urlencode([item for item in request.query_params.items() if item[0] != "token"])
            response = RedirectResponse(f"./?{rest}" if rest else "./", 303)
            response.set_cookie(self._cookie_name, self.token, COOKIE_SECONDS, httponly=True)
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(self._cookie_name, "")
        if not self._is_token(given):
            raise HTTPException(
                401,
                "the token is missing or wrong: open the whole link, or send the header "
                "Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )
        return None
