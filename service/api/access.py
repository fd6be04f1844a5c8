"""Who may call: API keys, and with no key, no other site's page in the user's browser."""

import hashlib
import hmac
import re
from functools import lru_cache
from urllib.parse import unquote_to_bytes, urlsplit

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api import problems
from service.api.exchange import WRITING_SOCKET
from service.config import Config, is_loopback
from service.errors import ForbiddenError, ServiceError, UnauthorizedError

_OPEN_PATHS = re.compile(r"/(healthz|readyz|static/[^/]+)?")


def _hashes(keys: SecretStr | None) -> list[bytes]:
    """Hashes all have one length, so comparing them gives away nothing of a key's."""
    listed = keys.get_secret_value().split(",") if keys else []
    return [hashlib.sha256(key.strip().encode()).digest() for key in listed if key.strip()]


class Access:
    """ASGI middleware that answers before any of a body is read."""

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app = app
        self._writers = _hashes(config.api_key)
        self._readers = self._writers + _hashes(config.read_key)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not _OPEN_PATHS.fullmatch(scope["path"]):
            headers = dict(scope["headers"])
            try:
                if self._readers:
                    self._check_key(scope, headers)
                else:
                    _check_same_site(headers.get(b"host", b"localhost"), headers.get(b"origin"))
            except ServiceError as error:
                app = problems.respond(problems.problem_of(error))
        await app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
        for offer in scope.get("subprotocols", ()):  # a browser cannot set a WebSocket's headers
            key = unquote_to_bytes(offer[4:]) if offer.startswith("key.") else key
        given = hashlib.sha256(key).digest()
        if not sum(hmac.compare_digest(given, known) for known in self._readers):
            raise UnauthorizedError("send a valid API key, as `Authorization: Bearer KEY`")
        reads = scope.get("method", "GET") in ("GET", "HEAD") and scope["path"] != WRITING_SOCKET
        if not (reads or sum(hmac.compare_digest(given, known) for known in self._writers)):
            raise ForbiddenError("this API key may only read")


@lru_cache(maxsize=16)
def _check_same_site(host_header: bytes, origin: bytes | None) -> None:
    host = host_header.decode("latin-1")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:  # as when another site's name has been pointed at this machine
        raise ForbiddenError(
            "with no API key set, the Host header must name this machine's loopback"
        )
    if origin is not None and origin.decode("latin-1").partition("://")[2] != host:
        raise ForbiddenError("with no API key set, pages of another Origin are refused")
