"""What every request passes through besides access: measurement, shedding and routing."""

import logging
import re
import time
from functools import cache
from typing import cast
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import metrics
from service.api import problems
from service.api.exchange import SMALL_BODY
from service.errors import ServiceError, UnavailableError

log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


class KeepEscapedSlashes:
    """Routes on a path in which %2F is still escaped, so that a stream's name can hold a slash."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if b"%" in scope.get("raw_path", b""):
            raw = scope["raw_path"].decode(errors="replace")
            scope["path"] = unquote(re.sub(r"%(?=2[fF5])|%(?![0-9a-fA-F]{2})", "%25", raw))
        await self._app(scope, receive, send)


class Shortcut:
    """Calls some POST routes itself, since FastAPI's way to a route costs more than a small write.

    Each must take the request as its only parameter.
    """

    def __init__(self, app: ASGIApp, *routers: APIRouter) -> None:
        self._app = app
        self._routes = [cast(APIRoute, route) for router in routers for route in router.routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes if scope.get("method") == "POST" else ():
            if found := route.path_regex.fullmatch(scope["path"]):
                break
        else:
            return await self._app(scope, receive, send)
        scope["route"], scope["path_params"] = route, found.groupdict()
        request = Request(scope, receive)
        try:
            response: Response = await route.endpoint(request)
        except Exception as error:
            if not isinstance(error, ServiceError):
                log.exception("a request failed")
            response = await problems.handle(request, error)
        return await response(scope, receive, send)


class ShedLargeBodies:
    """Bounds the bytes of large bodies that are being read or worked on. Small ones always pass."""

    def __init__(self, app: ASGIApp, limit: int) -> None:
        self._app, self._limit, self._held = app, limit, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("POST", "PUT", "PATCH"):
            return await self._app(scope, receive, send)
        own = 0

        async def count() -> Message:
            nonlocal own
            message = await receive()
            size = len(message.get("body", b""))
            own, self._held = own + size, self._held + size
            if self._held > max(self._limit, own) and own > SMALL_BODY:
                raise UnavailableError("the service is overloaded: too many large bodies at once")
            return message

        try:
            await self._app(scope, count, send)
        finally:
            self._held -= own


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(method, route, status), metrics.LATENCY.labels(method, route)


def record(method: str, route: str, status: int, started: float) -> None:
    """Count a request, and time it from a reading of `perf_counter`."""
    requests, latency = _series(method, route, status)
    requests.inc()
    latency.observe(time.perf_counter() - started)


class Measure:
    """Counts and times HTTP requests by route, never by path, which users choose."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            record(method, getattr(scope.get("route"), "path", "other"), status, started)
