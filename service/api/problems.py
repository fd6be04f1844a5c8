"""Errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from service.documents import Document, to_json
from service.errors import ServiceError

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem(status: int, detail: str, **more: Any) -> Document:
    """A problem whose type is its status."""
    title = HTTPStatus(status).phrase
    return {"type": "about:blank", "title": title, "status": status, "detail": detail, **more}


def problem_of(error: ServiceError) -> Document:
    """The problem that reports an error."""
    more = {} if error.row is None else {"row": error.row}
    return problem(error.status, str(error).encode(errors="replace").decode(), **more)


def partly_refused(reply: Document) -> Document:
    """The problem for a write in which some streams refused their points."""
    rejected, first = reply["rejected"], reply["rejected"][0]
    detail = (
        f"{len(rejected)} stream(s) refused their points, and the rest were applied. The first is "
        f"{first['stream']!r}, at row {first['row']}: {first['reason']}"
    )
    return problem(409, detail, **reply)


def respond(document: Document, headers: dict[str, str] | None = None) -> Response:
    """A problem as a response."""
    status = document["status"]
    return Response(to_json(document), status, headers or _HEADERS.get(status), MEDIA_TYPE)


async def handle(connection: HTTPConnection, error: Exception) -> Response:
    """The response for any error."""
    match error:
        case ServiceError():
            return respond(problem_of(error))
        case HTTPException():
            where = f"{connection.scope.get('method', 'WS')} {connection.scope['path']:.200}"
            document = problem(error.status_code, f"{error.detail}: {where}")
            return respond(document, dict(error.headers or {}))
        case RequestValidationError() | WebSocketRequestValidationError():
            faults = [
                f"{'.'.join(map(str, fault['loc'][1:]))}: "
                + ("unknown parameter" if fault["type"] == "extra_forbidden" else fault["msg"])
                for fault in error.errors()[:5]
            ]
            return respond(problem(422, "; ".join(faults)))
    return respond(problem(500, "the request failed; the server's log has the cause"))


def install(app: FastAPI) -> None:
    """Answer every error with a problem, a refused WebSocket handshake included."""
    for kind in (
        ServiceError,
        HTTPException,
        RequestValidationError,
        WebSocketRequestValidationError,
        Exception,
    ):
        app.add_exception_handler(kind, handle)
