"""The use case that shows how a stream's run-length posterior moved over time."""

import asyncio

import numpy as np

from service import copies
from service.documents import Document
from service.ingest.live import LiveStream
from service.replay import Replay
from service.runtime import Service
from service.store.rows import TIME, Rows
from service.times import as_datetime64

_BINS = 64
_LEAD = 30_000  # points before the range that are replayed: a long retention would be slow
_FAINT = 1e-4  # the probability of a run length that may lie off the top of the map


async def read(service: Service, name: str, first: int, last: int | None, columns: int) -> Document:
    """Only the newest posterior is stored, so earlier ones come from replaying the points."""
    stream, rows = await copies.load_with_rows(service, name)
    first = first + rows.stop if first < 0 else first
    shown = rows.between(first, rows.stop if last is None else last + 1)
    return await asyncio.to_thread(
        _replay, stream, rows.between(shown.first - _LEAD, shown.stop), shown.first, columns
    )


def _replay(stream: LiveStream, rows: Rows, first: int, columns: int) -> Document:
    stride = max(-(-(rows.stop - first) // columns), 1)
    indexes = np.arange(rows.stop - 1, first - 1, -stride)[::-1].copy()
    replay, posteriors = Replay(stream, rows.between(0, first), stream.config), []
    for index in indexes.tolist():
        replay.feed(rows.between(replay.detector.count, index + 1))
        posteriors.append(replay.detector.run_length())
    longest = max(
        (int(own.run_length[own.probability > _FAINT].max(initial=0)) for own in posteriors),
        default=0,
    )
    # A bin as tall as a column is wide, or taller, keeps the line of a growing run unbroken.
    height = max(-(-(longest + 1) // _BINS), min(stride, max(longest // 8, 1)))
    count = longest // height + 1
    cells = np.zeros((count, len(indexes)))
    for column, own in enumerate(posteriors):
        cells[:, column] = np.bincount(own.run_length // height, own.probability, count)[:count]
    return {
        "index": indexes,
        "timestamp": as_datetime64(rows.cells[indexes - rows.first, TIME]),
        "run_length": np.arange(count) * height,
        "probability": cells.round(5),
    }
