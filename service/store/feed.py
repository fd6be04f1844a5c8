"""The one feed of all streams' changes, and the relay that fills it from the shards' outboxes."""

import asyncio
from collections.abc import Iterable

from service.store import keys
from service.store.connection import Connection
from service.store.streams import numbered

_RELAY_BATCH = 500


class FeedStore:
    """Changes in the feed are numbered from 1, with no gaps."""

    def __init__(self, connection: Connection, retention: int) -> None:
        self._redis = connection
        self._retention = retention
        self.has_outboxes = connection.is_cluster  # or else a commit writes to the feed itself

    async def relay(self, shards: Iterable[int] = range(keys.SHARDS)) -> None:
        """Empty these shards' outboxes into the feed. Safe to repeat, race or interrupt."""
        due = list(shards)
        while due:
            reads = [
                ("XRANGE", keys.of_shard(shard, "outbox"), "-", "+", "COUNT", _RELAY_BATCH)
                for shard in due
            ]
            batches = dict(zip(due, await self._redis.pipeline(reads), strict=True))
            await asyncio.gather(*(self._move(*batch) for batch in batches.items() if batch[1]))
            due = [shard for shard, entries in batches.items() if len(entries) == _RELAY_BATCH]

    async def _move(self, shard: int, entries: list[tuple[bytes, dict[bytes, bytes]]]) -> None:
        pairs = [item for entry_id, fields in entries for item in (entry_id, fields[b"change"])]
        await self._redis.script("relay", [keys.FEED, keys.RELAYED], shard, self._retention, *pairs)
        await self._redis.call("xdel", keys.of_shard(shard, "outbox"), *pairs[::2])

    async def read(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The changes after this number that are still kept."""
        return numbered(await self._redis.call("xrange", keys.FEED, f"0-{after + 1}", count=limit))

    async def wait(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        """Like `read`, but waits up to a second for there to be any."""
        reply = await self._redis.call("xread", {keys.FEED: f"0-{after}"}, count=limit, block=1000)
        return numbered(reply[0][1]) if reply else []

    async def newest(self) -> int:
        """The number of the last change, or 0."""
        last = numbered(await self._redis.call("xrevrange", keys.FEED, count=1))
        return last[0][0] if last else 0
