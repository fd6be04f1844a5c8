"""The use cases that create, read and delete streams."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict

import orjson

from service import history, metrics
from service.documents import Document, regime_document
from service.errors import ConflictError, UnavailableError
from service.ingest.live import LiveStream
from service.kernels import ensure_compiled
from service.runtime import Service
from service.store.edits import Edit
from service.store.keys import StreamKeys
from service.store.rows import Rows
from service.store.streams import TURN_SECONDS, Listed, Stored, new_token
from service.stream_config import StreamConfig, read_config
from service.times import rfc3339

_READ_ATTEMPTS = 50
_PATIENCE_SECONDS = 30.0
_LONGEST_TURN_SECONDS = 10.0  # less than a writer will wait


async def create(service: Service, name: str, config: StreamConfig) -> bool:
    """Create a stream, and say whether it is new. One with other settings is a conflict."""
    while True:
        if found := await service.store.listed([name]):
            stored, wanted = read_config(found[0].config).model_dump(), config.model_dump()
            if differing := [field for field in wanted if wanted[field] != stored[field]]:
                raise ConflictError(
                    f"the stream exists with other settings: {', '.join(differing)}"
                )
            return False
        await service.quota.take_one()
        stream = LiveStream.new(name, config)
        edit = Edit(stream.keys, b"")
        stream.save(edit, checkpoint=True)
        if await service.store.commit_one(edit):
            return True


async def load(service: Service, name: str) -> LiveStream:
    """A private copy of a stream, with its detector."""
    if (stored := await service.store.load_one(name)) is None:
        raise history.no_such_stream(name)
    return await revive(name, stored)


async def revive(name: str, stored: Stored) -> LiveStream:
    """A stored stream with its detector rebuilt."""
    await ensure_compiled(read_config(stored.config).model)
    return LiveStream.load(name, stored)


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


def outline(stream: Listed) -> Document:
    """A stream, as far as its head and settings show it."""
    head = stream.head
    return {
        "name": stream.name,
        "count": head.count,
        "status": "warming_up" if head.warmup_left else "running",
        "by_index": head.by_index,
        "config": orjson.Fragment(stream.config),
        "version": head.config_version,
        "warmup_left": head.warmup_left,
        "pending": head.count - head.scored,
        "change_count": head.changes,
        "created_at": rfc3339(head.created_at),
        "last_timestamp": rfc3339(head.newest) if head.count else None,
        "last_change_at": rfc3339(head.last_change),
    }


def describe(stream: LiveStream) -> Document:
    """A stream, with its current regime and its forecast."""
    regime, forecast = stream.detector.regime(), stream.detector.forecast()
    run_length = stream.head.run_length
    return outline(Listed(stream.keys.name, stream.head, stream.config.stored)) | {
        "regime": regime and regime_document(regime) | {"expected_run_length": run_length},
        "forecast": forecast and {k: v for k, v in asdict(forecast).items() if v is not None},
    }


async def run_length(service: Service, name: str) -> Document:
    """The run-length posterior now."""
    return asdict((await load(service, name)).detector.run_length())


async def delete(service: Service, name: str) -> None:
    """Delete a stream. Its snapshots stay, and so do its changes in the feed of all changes."""

    async def erase(stored: Stored) -> Edit:
        edit = Edit(StreamKeys(name), stored.head.version)
        edit.delete(read_config(stored.config).labels)
        return edit

    await alter(service, name, erase)


async def expire_idle(service: Service) -> int:
    """Delete some of the streams that have had no write for too long. Returns how many were due."""
    now, edits = time.time(), []
    for name, head, stored in await service.store.listed(await service.store.due_to_expire(now)):
        config, edit = read_config(stored), Edit(StreamKeys(name), head.version)
        if (deadline := head.written_at + (config.expire_after or math.inf)) <= now:
            edit.delete(config.labels)
        else:
            edit.look_again_at(deadline)
        edits.append(edit)
    return (await service.store.commit(edits)).count(True)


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
                service.watch.wake([name])
                if edit.published:
                    metrics.count_changes(edit.published)
                    await service.feed.relay([edit.keys.shard])
                return
        turn = min(TURN_SECONDS + 2 * (time.monotonic() - started), _LONGEST_TURN_SECONDS)
        await asyncio.sleep(0.002)
    raise UnavailableError("other writers are keeping this stream busy")
