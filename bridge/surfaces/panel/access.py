"""Who may see the page: a browser on this machine that has the token, and no other site through it."""

import secrets
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePosixPath

from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

SOCKET = "socket"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the token is in the address
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}
REFUSAL = "This is not the panel's address. Use the one that hcdmg-bridge printed, or press o in its terminal.\n"


class Access:
    """The token is in the path, since a cookie would also go to every other server on this machine."""

    def __init__(self, token: str, port: int) -> None:
        self._token = token.encode()
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        page = files(__package__).joinpath("page").iterdir()
        self._files = {file.name: file.read_bytes() for file in page if PurePosixPath(file.name).suffix in TYPES}

    def answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets the socket open."""
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        is_ours = len(hosts) == 1 and hosts[0] in self._hosts and origins in ([], [f"http://{hosts[0]}"])
        if not (is_ours and secrets.compare_digest(token.encode(errors="replace"), self._token)):
            return connection.respond(HTTPStatus.FORBIDDEN, REFUSAL)
        if name == SOCKET:
            return None if origins else connection.respond(HTTPStatus.FORBIDDEN, REFUSAL)
        if not slash:
            return _response(HTTPStatus.FOUND, {"Location": f"/{token}/"}, b"")
        if (name := name or "index.html") not in self._files:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        kind = f"{TYPES[PurePosixPath(name).suffix]}; charset=utf-8"
        return _response(HTTPStatus.OK, {"Content-Type": kind}, self._files[name])


def _response(status: HTTPStatus, headers: dict[str, str], body: bytes) -> Response:
    return Response(status, status.phrase, Headers({**HEADERS, **headers, "Content-Length": str(len(body))}), body)
