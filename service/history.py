"""The use cases that read a stream's past: its scores and its changes."""

import asyncio
import math
import re
from collections.abc import AsyncGenerator
from typing import Any

import numpy as np

from detector import Detector, moving_zscore
from service.documents import Document, to_json
from service.errors import ExpiredError, InvalidError, NotFoundError, UnavailableError
from service.runtime import Service
from service.store.edits import CHANGES_KEPT
from service.store.head import Head
from service.store.rows import OUTLIER, SCORE, TIME, UPDATED_AT, VALUE, Rows
from service.store.streams import Listed
from service.stream_config import StreamConfig, read_config
from service.times import as_datetime64, in_zone, parse_times

_MESSAGE_ROWS = 5000


def no_such_stream(name: str) -> NotFoundError:
    """The error for a name that is not a stream's."""
    return NotFoundError(f"there is no stream named {name!r:.200}")


async def find(service: Service, name: str) -> Listed:
    """A stream's head and settings."""
    if found := await service.store.listed([name]):
        return found[0]
    raise no_such_stream(name)


async def stored_rows(
    service: Service,
    name: str,
    start: int,
    stop: int,
    earliest: float = -math.inf,
    latest: float = math.inf,
) -> Rows:
    """Rows within the retention, from an index and a time. There may be more than were asked."""
    found = await service.store.rows(name, start, stop - start, earliest, latest)
    if found is None:
        raise no_such_stream(name)
    stream, rows = found
    oldest = stream.head.first_retained(read_config(stream.config).retention)
    return rows.between(max(start, oldest), rows.stop).during(earliest, latest)


def score_columns(rows: Rows, config: StreamConfig) -> Document:
    """Rows as the columns that replies carry."""
    cells = rows.cells.T.copy()
    values = cells[VALUE]
    final = len(values) - np.count_nonzero(np.isnan(cells[UPDATED_AT]))
    updated_at: Any = as_datetime64(cells[UPDATED_AT, :final])
    return {
        "index": np.arange(rows.first, rows.stop),
        "timestamp": as_datetime64(cells[TIME]),
        "value": Detector(config.settings).decode(values) if config.levels else values,
        "score": cells[SCORE],
        "outlier": cells[OUTLIER],
        "updated_at": updated_at
        if final == len(values)
        else updated_at.tolist() + [None] * (len(values) - final),
    }


def _bound(text: str | None, field: str, config: StreamConfig, otherwise: float) -> float:
    if text is None:
        return otherwise
    number = re.fullmatch(r"-?\d+(\.\d*)?", text, re.ASCII)
    # An unescaped "+" in a query string arrives as a space.
    moment = float(text) if number else re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", text)
    try:
        return float(in_zone(parse_times([moment]), config.timezone)[0])
    except InvalidError as error:
        raise InvalidError(f"{field}: {error.reason}") from None


async def read_scores(
    service: Service,
    name: str,
    start: str | None,
    end: str | None,
    from_index: int,
    limit: int,
    zscore_window: int | None,
) -> Document:
    """The first rows in a range. A negative `from_index` counts back from the newest row."""
    stream = await find(service, name)
    config = read_config(stream.config)
    earliest, latest = (
        _bound(start, "start", config, -math.inf),
        _bound(end, "end", config, math.inf),
    )
    first = from_index if from_index >= 0 else stream.head.count + from_index
    first = max(first, stream.head.first_retained(config.retention))
    rows = await stored_rows(service, name, first, first + limit, earliest, latest)
    rows = rows.between(rows.first, rows.first + limit)
    columns = score_columns(rows, config)
    if zscore_window:
        if config.levels:
            raise InvalidError("zscore_window: categories have no z-score")
        # Missing rows are passed over, so a window may reach back any distance.
        past = await stored_rows(service, name, 0, rows.first)
        values = np.append(past.between(0, rows.first).cells[:, VALUE], rows.cells[:, VALUE])
        zscores = await asyncio.to_thread(moving_zscore, values, zscore_window)
        columns["zscore"] = zscores[len(values) - len(rows.cells) :]
    return columns


def _position(cursor: str, head: Head | None, end: int) -> int:
    parsed = re.fullmatch(r"([0-9a-f]{16})-([0-9]{1,18})", cursor)
    if not parsed:
        raise InvalidError("after: this is not a cursor that this stream gave")
    if head is None or int(parsed[1], 16) != head.epoch or int(parsed[2]) > end:
        raise ExpiredError("this cursor has expired: its stream was deleted or restored")
    return int(parsed[2])


async def read_changes(
    service: Service, name: str, cursor: str | None, limit: int
) -> tuple[list[bytes], str]:
    """A stream's changes after a cursor, or from the oldest, and the cursor to go on from."""
    head = (await find(service, name)).head
    after = 0 if cursor is None else _position(cursor, head, head.changes)
    stored = await service.store.changes(name, after, limit)
    if cursor is not None and stored and stored[0][0] != after + 1:
        raise ExpiredError(f"this cursor has expired: a stream keeps {CHANGES_KEPT:,} changes")
    return [change for _, change in stored], head.cursor(stored[-1][0] if stored else after)


async def follow_scores(service: Service, name: str, cursor: str | None) -> AsyncGenerator[str]:
    """Check the cursor now, and return the messages after it. A stream may be yet to come."""
    found = await service.store.listed([name])
    head = found[0].head if found else None
    position = head.scored if head else 0
    if cursor is not None:
        position = _position(cursor, head, position)
        if head and position < min(
            head.first_retained(read_config(found[0].config).retention), head.scored
        ):
            raise ExpiredError("this cursor has expired: rows after it are no longer kept")
    return _scores_from(service, name, head.epoch if head else None, position)


async def _scores_from(
    service: Service, name: str, epoch: int | None, position: int
) -> AsyncGenerator[str]:
    with service.watch.watching(name) as moved:
        while True:
            moved.clear()
            try:
                found = await service.store.rows(name, position, _MESSAGE_ROWS)
            except UnavailableError:
                await asyncio.sleep(0.2)
                continue
            if epoch is not None and (found is None or found[0].head.epoch != epoch):
                raise ExpiredError("the stream was deleted or restored")
            if found is None or found[0].head.scored <= position:
                await moved.wait()
                continue
            (_, head, config), rows = found
            if max(rows.first, head.oldest) > position or math.isnan(
                rows.cells[position - rows.first, UPDATED_AT]
            ):
                raise ExpiredError("rows left the stream's retention before they could be sent")
            rows = rows.between(position, min(head.scored, position + _MESSAGE_ROWS))
            epoch, position = head.epoch, rows.stop
            columns = score_columns(rows, read_config(config))
            yield to_json(columns | {"cursor": head.cursor(position)}).decode()
