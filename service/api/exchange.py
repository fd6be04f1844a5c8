"""Reading a request and writing a reply, for all routes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request, Response, WebSocket
from pydantic import AfterValidator, BaseModel, ValidationError
from starlette.requests import ClientDisconnect, HTTPConnection

from detector import explain
from service.api.queries import NoQuery
from service.documents import to_json
from service.errors import InvalidError, TooLargeError, UnavailableError
from service.runtime import Service
from service.stream_config import check_name

Body = TypeVar("Body", bound=BaseModel)
Parsed = TypeVar("Parsed")

WRITING_SOCKET = "/v1/ws/observations"
SMALL_BODY = 256 << 10  # the limit on settings, and the most that is parsed on the event loop


def service_of(connection: HTTPConnection) -> Service:
    """The running service."""
    service: Service = connection.scope["state"]["service"]
    return service


async def _service(connection: HTTPConnection) -> Service:
    return service_of(connection)


def stream_name(segment: str) -> str:
    """The name in a path's segment."""
    return check_name(unquote(segment))


async def _refuse_query(_: Annotated[NoQuery, Query()]) -> None:
    """For a route with no parameters. Without it, `?dry_run=true` would not stop a delete."""


NO_QUERY = [Depends(_refuse_query)]
Running = Annotated[Service, Depends(_service)]
Name = Annotated[
    str,
    AfterValidator(stream_name),
    Path(description="Percent-encoded, a slash as %2F.", examples=["checkout-latency"]),
]


@contextlib.asynccontextmanager
async def accepted(socket: WebSocket, service: Service) -> AsyncIterator[None]:
    """Accept a WebSocket, if this process has room for another."""
    if service.sockets >= service.config.max_sockets:
        raise UnavailableError(f"this process has its limit of {service.sockets} WebSockets")
    service.sockets += 1
    try:
        await socket.accept(
            "switchpoint" if "switchpoint" in socket.scope["subprotocols"] else None
        )
        yield
    finally:
        service.sockets -= 1


async def read_body(request: Request, limit: int) -> bytes:
    """The body, refused as soon as it is known to be over the limit."""
    chunks, size = [], 0
    if int(request.headers.get("content-length", 0)) <= limit:
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    break
            else:
                return b"".join(chunks)
        except ClientDisconnect:
            raise InvalidError("the connection closed before the body ended") from None
    raise TooLargeError(f"the body is larger than the limit of {limit:,} bytes")


def parse_json(model: type[Body], body: bytes) -> Body:
    """A JSON body. Its content type is not checked, so that `curl -d` works as it stands."""
    try:
        return model.model_validate_json(body, strict=True)
    except ValidationError as error:
        unlike_json = (
            body[:1] not in (b"", b"{", b"[") and error.errors()[0]["type"] == "json_invalid"
        )
        hint = "; send a CSV file with Content-Type: text/csv" if unlike_json else ""
        raise InvalidError(explain(error) + hint) from None


async def off_loop_if_large(body: bytes, parse: Callable[[], Parsed]) -> Parsed:
    """Parse a large body in a thread, so that other requests go on."""
    return parse() if len(body) <= SMALL_BODY else await asyncio.to_thread(parse)


def reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """A JSON response."""
    return Response(to_json(document), status, headers, "application/json")
