"""The use case that lists and searches streams."""

import asyncio
import base64
from typing import Any, NamedTuple

from service import streams
from service.documents import Document
from service.errors import InvalidError, TooLargeError
from service.runtime import Service
from service.store.rows import VALUE
from service.store.streams import Listed
from service.stream_config import read_config

_SEARCHED_AT_ONCE = 5000  # names
_MOST_WITH_VALUES = 200  # streams in a page that has their last values


class Wanted(NamedTuple):
    """Streams with this prefix, all these labels, and all these words in their names."""

    prefix: str
    labels: dict[str, str]
    words: list[str]


async def page(
    service: Service, wanted: Wanted, cursor: str | None, limit: int, recent: int
) -> Document:
    """Streams in name order. The cursor is None on the last page."""
    try:
        after = base64.b64decode(cursor or "", b"-_", validate=True).decode()
    except ValueError:
        raise InvalidError("after: this is not a cursor of /v1/streams") from None
    if recent and limit > _MOST_WITH_VALUES:
        raise TooLargeError(f"limit: with `recent`, a page has {_MOST_WITH_VALUES} streams at most")
    found = await _find(service, wanted, after, limit + 1)
    outlines = [streams.outline(stream) for stream in found[:limit]]
    if recent:
        reads = (_last_values(service, stream, recent) for stream in found[:limit])
        for outline, values in zip(outlines, await asyncio.gather(*reads), strict=True):
            outline["recent"] = values
    more = len(found) > limit
    last = base64.urlsafe_b64encode(found[limit - 1].name.encode()).decode() if more else None
    return {"streams": outlines, "cursor": last, "total": await service.store.count()}


async def _find(service: Service, wanted: Wanted, after: str, count: int) -> list[Listed]:
    prefix, labels, words = wanted
    indexed, batch = next(iter(labels.items()), None), max(count, _SEARCHED_AT_ONCE * bool(words))
    found: list[Listed] = []
    while len(found) < count:
        names = await service.store.names(batch, after, prefix, indexed)
        matching = [name for name in names if all(word in name.casefold() for word in words)]
        found += [
            stream
            for stream in await service.store.listed(matching[:count])
            if not labels or labels.items() <= read_config(stream.config).labels.items()
        ]
        if len(names) < batch and len(matching) <= count:
            break
        after = matching[count - 1] if len(matching) > count else names[-1]
    return found


async def _last_values(service: Service, stream: Listed, count: int) -> Any:
    """A category is given as its place among the levels."""
    head = stream.head
    first = max(head.count - count, head.first_retained(read_config(stream.config).retention))
    found = await service.store.rows(stream.name, first, count)
    return found[1].between(first, head.count).cells[:, VALUE].copy() if found else []
