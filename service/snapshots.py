"""The use cases of snapshots: take, list, upload, download, delete and restore."""

import asyncio
import math
import time

import orjson

from service import copies
from service.documents import Document, to_json
from service.errors import NotFoundError
from service.ids import new_id
from service.ingest.live import LiveStream, newest_of, revive
from service.runtime import Service
from service.snapshot_file import About, Snapshot
from service.store.edits import CHANGES_KEPT, Edit
from service.store.head import Head
from service.store.rows import SCORE, TIME, VALUE, Rows, Tail
from service.store.streams import Stored
from service.stream_config import patched, read_config
from service.times import rfc3339

# The counters that a snapshot and a head have in common.
_COUNTERS = (
    "created_at",
    "scored",
    "changes",
    "resets",
    "announced",
    "quiet_until",
    "by_index",
)


async def capture(service: Service, stream: LiveStream, rows: Rows) -> Snapshot:
    """A stream as it was when it was loaded, whatever has been written since."""
    head, name = stream.head, stream.keys.name
    stored = await service.store.changes(name, 0, CHANGES_KEPT)
    about = About(
        stream=name,
        config=stream.config,
        taken_at=time.time(),
        first_index=rows.first,
        last_change=None if math.isnan(head.last_change) else head.last_change,
        **{field: getattr(head, field) for field in _COUNTERS},
    )
    changes = [change for number, change in stored if number <= head.changes]
    return Snapshot(about, stream.detector, rows, changes)


async def keep(
    service: Service, snapshot: Snapshot, file: bytes | None = None, snapshot_id: str = ""
) -> Document:
    """Store a snapshot, and describe it."""
    file = file or await asyncio.to_thread(snapshot.pack)
    snapshot_id = snapshot_id or new_id()
    about = {
        "id": snapshot_id,
        "stream": snapshot.about.stream,
        "count": snapshot.rows.stop,
        "created_at": rfc3339(snapshot.about.taken_at),
        "bytes": len(file),
    }
    await service.snapshots.put(snapshot_id, snapshot.about.stream, to_json(about), file)
    return about


async def take(service: Service, name: str) -> Document:
    """Snapshot a stream."""
    return await keep(service, await capture(service, *await copies.load_with_rows(service, name)))


async def upload(service: Service, file: bytes) -> Document:
    """Store a file, once it is known to be sound."""
    return await keep(service, await asyncio.to_thread(Snapshot.unpack, file), file)


def _no_such_snapshot(snapshot_id: str) -> NotFoundError:
    return NotFoundError(f"there is no snapshot {snapshot_id!r:.100}")


async def describe(service: Service, snapshot_id: str) -> Document:
    """One snapshot's description."""
    for about in await service.snapshots.about([snapshot_id]):
        return dict(orjson.loads(about))
    raise _no_such_snapshot(snapshot_id)


async def page(service: Service, stream: str | None, after: str | None, limit: int) -> Document:
    """Snapshots, oldest first. The cursor is None on the last page."""
    ids = await service.snapshots.ids(stream or "", after or "", limit + 1)
    found = [orjson.Fragment(about) for about in await service.snapshots.about(ids[:limit])]
    return {"snapshots": found, "cursor": ids[limit - 1] if len(ids) > limit else None}


async def download(service: Service, snapshot_id: str) -> bytes:
    """A snapshot's file."""
    if (file := await service.snapshots.file(snapshot_id)) is None:
        raise _no_such_snapshot(snapshot_id)
    return file


async def delete(service: Service, snapshot_id: str) -> None:
    """Delete a snapshot."""
    await service.snapshots.delete(snapshot_id, (await describe(service, snapshot_id))["stream"])


async def restore(service: Service, name: str, snapshot_id: str) -> tuple[LiveStream, str | None]:
    """Make a stream from a stored snapshot. Also returns the snapshot of what it replaced."""
    snapshot = await asyncio.to_thread(Snapshot.unpack, await download(service, snapshot_id))
    if stream := await create_from(service, name, snapshot):
        return stream, None
    return await replace_with(service, name, snapshot)


async def create_from(service: Service, name: str, snapshot: Snapshot) -> LiveStream | None:
    """Make a stream from a snapshot; None if the name is taken."""
    if await service.store.listed([name]):
        return None
    await service.quota.take_one()
    stream, edit = await asyncio.to_thread(_rebuild, name, snapshot, None)
    return stream if await service.store.commit_one(edit) else None


async def replace_with(service: Service, name: str, snapshot: Snapshot) -> tuple[LiveStream, str]:
    """Replace a stream. Its own snapshot is taken first, and has every point that it was sent."""
    tries: list[tuple[LiveStream, str]] = []

    async def replace(stored: Stored) -> Edit:
        if tries:
            await service.snapshots.delete(tries.pop()[1], name)
        old = await revive(name, stored)
        saved = await keep(service, await capture(service, old, await copies.rows_of(service, old)))
        stream, edit = await asyncio.to_thread(_rebuild, name, snapshot, stored)
        tries.append((stream, saved["id"]))
        return edit

    await copies.alter(service, name, replace)
    return tries[-1]


def _rebuild(name: str, snapshot: Snapshot, old: Stored | None) -> tuple[LiveStream, Edit]:
    """A new life of a stream. Under another name it is a fork, which is muted."""
    about, cells, head = snapshot.about, snapshot.rows.cells, Head.new()
    forks = name != about.stream
    config = patched(about.config, {"alert": {"muted": True}}) if forks else about.config
    for field in _COUNTERS:
        setattr(head, field, getattr(about, field))
    head.count = snapshot.rows.stop
    head.last_change = math.nan if about.last_change is None else about.last_change
    if len(cells):
        head.newest = float(cells[-1, TIME])
        head.value, head.score = (newest_of(cells[:, c], math.nan) for c in (VALUE, SCORE))
    stream = LiveStream(name, config, head, snapshot.detector, Tail(0))
    edit = Edit(stream.keys, old.head.version if old else b"")
    if old:
        head.config_version = old.head.config_version + 1
        edit.delete(read_config(old.config).labels)
        stream.configure(edit, config)
    stream.replace_rows(edit, snapshot.rows)
    for number, change in enumerate(snapshot.changes, head.changes - len(snapshot.changes) + 1):
        edit.add_change(number, _renamed(change, name, head, number) if forks else change)
    stream.save(edit, checkpoint=True)
    return stream, edit


def _renamed(change: bytes, name: str, head: Head, number: int) -> bytes:
    fields = orjson.loads(change)
    summary = name + fields["summary"].removeprefix(fields["stream"])
    return to_json(fields | {"id": head.cursor(number), "stream": name, "summary": summary})
