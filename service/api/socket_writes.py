"""The WebSocket that takes observations. Messages are pipelined, and answered in order."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from functools import partial
from typing import Annotated, Any, NamedTuple

import orjson
from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect

from service.api import bodies, middleware, problems
from service.api.exchange import WRITING_SOCKET, Running, accepted, off_loop_if_large, parse_json
from service.api.queries import WriteQuery
from service.config import Config
from service.documents import Document, to_json
from service.errors import ServiceError, UnavailableError
from service.ingest import writes
from service.ingest.columns import many_streams
from service.ingest.parts import Options, Part, digest
from service.ingest.scheduler import Lane
from service.runtime import Service

router = APIRouter()

_IN_FLIGHT = 512  # messages read ahead of their answers; past this, the socket is not read
_TRY_AGAIN_LATER = 1013


class _Pending(NamedTuple):
    id: Any
    started: float
    reply: Awaitable[Document] | ServiceError


@router.websocket(WRITING_SOCKET)
async def write_observations(
    socket: WebSocket, service: Running, query: Annotated[WriteQuery, Query()]
) -> None:
    """After a 503 the socket closes, so that no later message overtakes the one to be resent."""
    pending: asyncio.Queue[_Pending | None] = asyncio.Queue(_IN_FLIGHT)
    lane = Lane()
    async with accepted(socket, service), asyncio.TaskGroup() as tasks:
        tasks.create_task(_answer(socket, pending))
        while (event := await socket.receive())["type"] != "websocket.disconnect":
            body = event.get("bytes") or (event.get("text") or "").encode()
            await pending.put(await _start(service, body, query.backfill, lane))
        await pending.put(None)


def _parse(body: bytes, backfill: bool, config: Config) -> tuple[Any, list[Part]]:
    bodies.check_size(body, config)
    message = parse_json(bodies.ObservationsMessage, body)
    columns = (message.streams, message.values, message.timestamps, message.labels)
    # The points are part of the key, so an id that comes back with other points is no retry.
    key = b"" if message.id is None else digest(message.id, columns)
    return message.id, many_streams(*columns, Options(backfill, False, key, key[:8]), config)


def _id_of_malformed(body: bytes) -> Any:
    with contextlib.suppress(ValueError):
        return bodies.MessageId.model_validate_json(body).id
    return None


async def _start(service: Service, body: bytes, backfill: bool, lane: Lane) -> _Pending:
    started = time.perf_counter()
    try:
        parse = partial(_parse, body, backfill, service.config)
        message_id, own = await off_loop_if_large(body, parse)
        return _Pending(message_id, started, await writes.start_many(service, own, lane))
    except ServiceError as error:
        lane.broken |= isinstance(error, UnavailableError)
        return _Pending(_id_of_malformed(body), started, error)


async def _answer(socket: WebSocket, pending: asyncio.Queue[_Pending | None]) -> None:
    is_open = True
    while item := await pending.get():
        try:
            if isinstance(item.reply, ServiceError):
                raise item.reply
            document = await item.reply
            if "rejected" in document:
                document = problems.partly_refused(document)
        except ServiceError as error:
            document = problems.problem_of(error)
        status = document.get("status", 200)
        middleware.record("WS", WRITING_SOCKET, status, item.started)
        if is_open:
            try:
                echo = orjson.Fragment(str(item.id)) if type(item.id) is int else item.id
                await socket.send_text(to_json({"id": echo, **document}).decode())
                if status >= 500:
                    is_open = False
                    await socket.close(_TRY_AGAIN_LATER, "resend from the first failed message")
            except (WebSocketDisconnect, RuntimeError):
                is_open = False
