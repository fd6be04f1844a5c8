"""The use cases that create, read and delete streams."""

import math
import time
from dataclasses import asdict

import orjson

from service import copies
from service.documents import Document, regime_document
from service.errors import ConflictError
from service.ingest.live import LiveStream
from service.runtime import Service
from service.store.edits import Edit
from service.store.keys import StreamKeys
from service.store.streams import Listed, Stored
from service.stream_config import StreamConfig, read_config
from service.times import rfc3339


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
    return asdict((await copies.load(service, name)).detector.run_length())


async def delete(service: Service, name: str) -> None:
    """Delete a stream. Its snapshots stay, and so do its changes in the feed of all changes."""

    async def erase(stored: Stored) -> Edit:
        edit = Edit(StreamKeys(name), stored.head.version)
        edit.delete(read_config(stored.config).labels)
        return edit

    await copies.alter(service, name, erase)


async def expire_idle(service: Service) -> int:
    """Delete some streams that have been idle for too long, or put them off. Returns how many."""
    now, edits = time.time(), []
    for name, head, stored in await service.store.listed(await service.store.due_to_expire(now)):
        config, edit = read_config(stored), Edit(StreamKeys(name), head.version)
        if (deadline := head.written_at + (config.expire_after or math.inf)) <= now:
            edit.delete(config.labels)
        else:
            edit.look_again_at(deadline)
        edits.append(edit)
    return (await service.store.commit(edits)).count(True)
