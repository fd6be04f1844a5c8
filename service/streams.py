"""The use cases that create, read, list and delete streams."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from dataclasses import asdict

import orjson

from service import history
from service.documents import Document, regime_document
from service.errors import ConflictError, InvalidError, UnavailableError
from service.ingest.live import LiveStream
from service.kernels import ensure_compiled
from service.runtime import Service
from service.store.edits import Edit
from service.store.keys import StreamKeys
from service.store.streams import TURN_SECONDS, Listed, Stored, new_token
from service.stream_config import StreamConfig, read_config
from service.times import rfc3339

_ATTEMPTS = 150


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
        stream = LiveStream.new(name, config)
        edit = Edit(stream.keys, b"")
        stream.save(edit, checkpoint=True)
        if await service.store.commit([edit]) == [True]:
            return True


async def load(service: Service, name: str) -> LiveStream:
    """A private copy of a stream, with its detector."""
    [stored] = await service.store.load([name])
    if stored is None:
        raise history.no_such_stream(name)
    await ensure_compiled(read_config(stored.config).model)
    return LiveStream.load(name, stored)


def _outline(stream: Listed) -> Document:
    head = stream.head
    return {
        "name": stream.name,
        "count": head.count,
        "status": "warming_up" if head.warmup_left else "running",
        "config": orjson.Fragment(stream.config),
        "warmup_left": head.warmup_left,
        "pending": head.count - head.scored,
        "change_count": head.changes,
        "created_at": rfc3339(head.created_at),
        "last_timestamp": rfc3339(head.newest) if head.count else None,
        "last_change_at": rfc3339(head.last_change),
    }


async def describe(service: Service, name: str) -> Document:
    """A stream, with its current regime and its forecast."""
    stream = await load(service, name)
    regime, forecast = stream.detector.regime(), stream.detector.forecast()
    run_length = stream.head.run_length
    return _outline(Listed(name, stream.head, stream.config.stored)) | {
        "regime": regime and regime_document(regime) | {"expected_run_length": run_length},
        "forecast": forecast and {k: v for k, v in asdict(forecast).items() if v is not None},
    }


async def run_length(service: Service, name: str) -> Document:
    """The run-length posterior now."""
    return asdict((await load(service, name)).detector.run_length())


async def page(
    service: Service, prefix: str, labels: dict[str, str], cursor: str | None, limit: int
) -> Document:
    """Streams in name order. The cursor is None on the last page."""
    try:
        after = base64.b64decode(cursor or "", b"-_", validate=True).decode()
    except ValueError:
        raise InvalidError("after: this is not a cursor of /v1/streams") from None
    indexed = next(iter(labels.items()), None)
    found: list[Listed] = []
    while len(found) <= limit:
        names = await service.store.names(limit + 1, after, prefix, indexed)
        found += [
            stream
            for stream in await service.store.listed(names)
            if not labels or labels.items() <= read_config(stream.config).labels.items()
        ]
        if len(names) <= limit:
            break
        after = names[-1]
    more = len(found) > limit
    last = base64.urlsafe_b64encode(found[limit - 1].name.encode()).decode() if more else None
    return {"streams": [_outline(stream) for stream in found[:limit]], "cursor": last}


async def delete(service: Service, name: str) -> None:
    """Delete a stream. Its changes stay in the feed of all changes."""

    async def erase(stored: Stored) -> Edit:
        edit = Edit(StreamKeys(name), stored.head.version)
        edit.delete(read_config(stored.config).labels)
        return edit

    await alter(service, name, erase)


async def alter(service: Service, name: str, make: Callable[[Stored], Awaitable[Edit]]) -> None:
    """Commit an edit made from the stream as it is now, and make it again if a writer gets in."""
    token = new_token()
    for attempt in range(_ATTEMPTS):
        [stored] = await service.store.load([name], token, TURN_SECONDS if attempt else 0)
        if stored is None:
            raise history.no_such_stream(name)
        if await service.store.commit([await make(stored)], token) == [True]:
            service.watch.wake(name)
            return
        await asyncio.sleep(0.001 * attempt)
    raise UnavailableError("other writers are keeping this stream busy")
