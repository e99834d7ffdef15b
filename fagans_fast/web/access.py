"""Who may talk to a server: by which names, from which pages, and with which token."""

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


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _name_in(authority: str) -> str:
    """Empty if it makes no sense. The port is passed over, since a tunnel changes it."""
    found = AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


def is_shared(host: str, names: tuple[str, ...]) -> bool:
    """Whether other machines can reach it. A proxy's name opens up even a loopback address."""
    return bool(names) or not _is_loopback(host)


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address to listen on."""
    names: tuple[str, ...] = ()
    """More names by which the server is reached."""
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None and is_shared(self.host, self.names):
            raise FagansError("a server that other machines can reach needs a token")
        if self.token is not None and not TOKEN.fullmatch(self.token):
            raise FagansError("the token must be 16 or more letters, digits or signs of .~+/=-_")
        for name in self.names:
            if not _name_in(name):
                raise FagansError(f"--allow-host takes a name such as photos.lan, not {name!r}")

    @cached_property
    def _proxies(self) -> set[str]:
        return set(map(_name_in, self.names))

    @cached_property
    def _cookie(self) -> str:
        """Browsers share cookies among a machine's ports, so each token has a name of its own."""
        return f"fagans-{hashlib.sha256(str(self.token).encode()).hexdigest()[:8]}"

    def _knows(self, name: str) -> bool:
        if _is_loopback(name) or name in self._proxies:
            return True
        if _is_loopback(self.host):
            return False
        # A stranger can point a name of theirs at this machine, but not a bare address.
        own = socket.gethostname().lower()
        return bool(_address(name)) or name in (self.host.lower(), own, f"{own}.local")

    def _accepts(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), str(self.token).encode())

    def check(self, request: HTTPConnection) -> RedirectResponse | None:
        """Raises the refusal. A link with the token gets a redirect that moves it to a cookie."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._knows(_name_in(host)):
            raise HTTPException(403, f"the host {host!r} is not this server's: see --allow-host")
        if origin is not None:
            page = origin.partition("://")[2]
            if page.lower() != host.lower() and _name_in(page) not in self._proxies:
                raise HTTPException(403, f"pages from {origin!r} may not use this server")
        if self.token is None:
            return None
        if request.scope["path"] == "/" and self._accepts(request.query_params.get("token", "")):
            rest = urlencode([item for item in request.query_params.items() if item[0] != "token"])
            response = RedirectResponse(f"./?{rest}" if rest else "./", 303)
            response.set_cookie(self._cookie, self.token, COOKIE_SECONDS, httponly=True)
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        if not self._accepts(given):
            raise HTTPException(
                401,
                "the token is missing or wrong: open the whole link, or send the header "
                "Authorization: Bearer TOKEN",
                {"WWW-Authenticate": "Bearer"},
            )
        return None
