"""WebSockets that push changes and scores."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect

from service import history, metrics
from service.api.exchange import Name, Running, accepted
from service.api.queries import FeedQuery, Resume
from service.errors import ServiceError
from service.runtime import Service

router = APIRouter(prefix="/v1/ws")


@router.websocket("/changes")
async def follow_changes(
    socket: WebSocket, service: Running, query: Annotated[FeedQuery, Query()]
) -> None:
    """One change a message, from a cursor or else from now."""
    after = await service.feed.position(query.after)
    await _serve(socket, service, service.feed.follow(after, query.wanted()))


@router.websocket("/streams/{name}/scores")
async def follow_scores(
    socket: WebSocket, service: Running, name: Name, query: Annotated[Resume, Query()]
) -> None:
    """Rows as they become final, from a cursor or else from now."""
    await _serve(socket, service, await history.follow_scores(service, name, query.after))


async def _serve(socket: WebSocket, service: Service, messages: AsyncGenerator[str]) -> None:
    """The starting place is fixed before the handshake ends, so nothing after it is missed."""
    async with accepted(socket, service), asyncio.TaskGroup() as tasks:
        with metrics.SUBSCRIBERS.track_inprogress():
            pushing = tasks.create_task(_push(socket, messages))
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            pushing.cancel()


async def _push(socket: WebSocket, messages: AsyncGenerator[str]) -> None:
    with contextlib.suppress(WebSocketDisconnect):
        try:
            async with contextlib.aclosing(messages):
                async for message in messages:
                    await socket.send_text(message)
        except ServiceError as error:
            await socket.close(4000 + error.status, str(error))
