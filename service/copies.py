"""Private copies of a stream: reading one whole, and committing an edit that is made from one."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from service import history
from service.errors import UnavailableError
from service.ingest.live import LiveStream, revive
from service.runtime import Service
from service.store.edits import Edit
from service.store.rows import Rows
from service.store.streams import TURN_SECONDS, Stored, new_token

_READ_ATTEMPTS = 50
_PATIENCE_SECONDS = 30.0
_LONGEST_TURN_SECONDS = 10.0  # less than a writer will wait


async def load(service: Service, name: str) -> LiveStream:
    """A private copy of a stream, with its detector."""
    if (stored := await service.store.load_one(name)) is None:
        raise history.no_such_stream(name)
    return await revive(name, stored)


class _MovedOnError(UnavailableError):
    """A stream was written to between two reads that had to agree."""


async def rows_of(service: Service, stream: LiveStream, first: int | None = None) -> Rows:
    """A stream's rows as they were when it was loaded: all that are needed, or from an index."""
    head, rows = stream.head, stream.tail.rows()
    first = head.first_needed(stream.config.retention) if first is None else first
    if first < rows.first and (found := await service.store.rows(stream.keys.name, first)):
        now = found[0].head
        if (now.epoch, now.config_version) == (head.epoch, head.config_version):
            rows = rows.after(found[1])
    if first < rows.first:
        raise _MovedOnError("other writers are keeping this stream busy")
    return rows.between(first, rows.stop)


async def load_with_rows(service: Service, name: str) -> tuple[LiveStream, Rows]:
    """A private copy of a stream, and its rows as of the same moment."""
    for _ in range(_READ_ATTEMPTS):
        with contextlib.suppress(_MovedOnError):
            return (stream := await load(service, name)), await rows_of(service, stream)
    return (stream := await load(service, name)), await rows_of(service, stream)


async def alter(service: Service, name: str, make: Callable[[Stored], Awaitable[Edit]]) -> None:
    """Commit an edit made from the stream as it is now, and make it again if a writer gets in."""
    token, turn, deadline = new_token(), 0.0, time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        started = time.monotonic()
        if (stored := await service.store.load_one(name, token, turn)) is None:
            raise history.no_such_stream(name)
        with contextlib.suppress(_MovedOnError):
            edit = await make(stored)
            if await service.store.commit_one(edit, token):
                await service.writer.tell_of([edit])
                return
        turn = min(TURN_SECONDS + 2 * (time.monotonic() - started), _LONGEST_TURN_SECONDS)
        await asyncio.sleep(0.002)
    raise UnavailableError("other writers are keeping this stream busy")
