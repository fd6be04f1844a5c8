"""The use cases that change a live stream: new settings, their preview, and a reset."""

import asyncio
import math
import time
from typing import Any

import orjson

from service import copies
from service.documents import Document, change_document
from service.errors import StaleError
from service.ingest.live import LiveStream, revive
from service.kernels import ensure_compiled
from service.replay import Replay
from service.runtime import Service
from service.store.edits import Edit
from service.store.head import Head
from service.store.rows import Rows
from service.store.streams import Stored
from service.stream_config import StreamConfig, patched

_SAME_CHANGE = 5  # points past an announced change's interval in which another model may place it
_STILL_DUE = 30  # a change found in this many last points may be one that the old model was nearing


def _check_version(head: Head, if_match: str | None) -> None:
    if if_match is not None and not {"*", head.etag} & {t.strip() for t in if_match.split(",")}:
        raise StaleError(f"If-Match: the settings have changed, and their ETag is now {head.etag}")


async def _replay(stream: LiveStream, rows: Rows, config: StreamConfig) -> Replay:
    await ensure_compiled(config.model)
    return await asyncio.to_thread(Replay, stream, rows, config)


async def _rehearse(
    service: Service, name: str, patch: dict[str, Any], if_match: str | None
) -> tuple[StreamConfig, Replay]:
    """The patched settings, and their run over the retained history. Nothing is stored."""
    stream, rows = await copies.load_with_rows(service, name)
    _check_version(stream.head, if_match)
    config = patched(stream.config, patch)
    return config, await _replay(stream, rows, config)


async def preview(
    service: Service, name: str, patch: dict[str, Any], if_match: str | None
) -> Document:
    """The changes that other settings would have found in the retained history."""
    config, replay = await _rehearse(service, name, patch, if_match)
    changes, levels = [], b""
    for change in replay.changes:
        alert, levels = config.alert.judge(change, levels)
        changes.append(change_document(change, name, config.timezone) | {"alert": alert})
    return {"config": orjson.Fragment(config.stored), "changes": changes}


def _needs_rebuilding(old: StreamConfig, new: StreamConfig) -> bool:
    return dict(old.settings) | {"threshold": new.threshold} != dict(new.settings)


async def update(
    service: Service, name: str, patch: dict[str, Any], if_match: str | None
) -> LiveStream:
    """Change a stream's settings. A detector is rebuilt while writes go on, and then swapped in."""
    stream, replay = await copies.load(service, name), None
    _check_version(stream.head, if_match)
    if _needs_rebuilding(stream.config, patched(stream.config, patch)):
        _, replay = await _rehearse(service, name, patch, if_match)

    async def swap(stored: Stored) -> Edit:
        nonlocal stream, replay
        stream = await revive(name, stored)
        _check_version(stream.head, if_match)
        config, edit = patched(stream.config, patch), Edit(stream.keys, stream.head.version)
        if config == stream.config:
            return edit
        rebuilds = _needs_rebuilding(stream.config, config)
        if rebuilds and not (replay and replay.can_catch_up(stream)):  # too much has happened since
            replay = await _replay(stream, await copies.rows_of(service, stream), config)
        if rebuilds and replay:
            await _catch_up(service, stream, replay, edit)
        stream.detector.set_threshold(config.threshold)
        stream.configure(edit, config)
        if rebuilds and replay:
            _take_over(stream, replay, edit)
        stream.head.config_version += 1
        stream.save(edit, checkpoint=True)
        return edit

    await copies.alter(service, name, swap)
    return stream


async def _catch_up(service: Service, stream: LiveStream, replay: Replay, edit: Edit) -> None:
    """Give the new detector the points that came while it was being built."""
    if replay.detector.count < stream.head.count:
        await asyncio.to_thread(
            replay.feed, await copies.rows_of(service, stream, replay.detector.count)
        )
    if replay.recodes:
        rows = await copies.rows_of(service, stream)
        stream.replace_rows(edit, await asyncio.to_thread(replay.recode, rows))
        stream.head.value = math.nan
    stream.detector = replay.detector


def _take_over(stream: LiveStream, replay: Replay, edit: Edit) -> None:
    """Score what was pending, and announce no change but one that the old model had yet to."""
    head = stream.head
    head.quiet_until = head.announced + _SAME_CHANGE if head.changes else -1
    due = [change for change in replay.changes[-1:] if change.index >= head.count - _STILL_DUE]
    stream.record(replay.as_one_step(due), time.time(), edit, backfill=False)


async def reset(service: Service, name: str) -> LiveStream:
    """Start a new regime with the next point."""
    tries = []

    async def start_again(stored: Stored) -> Edit:
        stream = await revive(name, stored)
        tries.append(stream)
        edit = Edit(stream.keys, stream.head.version)
        stream.start_again(time.time(), edit)
        stream.save(edit, checkpoint=True)
        return edit

    await copies.alter(service, name, start_again)
    return tries[-1]
