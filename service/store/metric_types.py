"""The metrics whose metadata says that they are, or are not, counters despite their names."""

from service.store import keys
from service.store.connection import Connection

_MOST = 10_000


class MetricTypeStore:
    """The first word on a metric stands, so that targets which disagree cannot flip it."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    async def add(self, news: dict[str, bool]) -> dict[str, bool]:
        """Store these while there is room, and return all."""
        room = _MOST - await self._redis.call("hlen", keys.METRIC_TYPES) if news else 0
        kept = list(news.items())[: max(room, 0)]
        writes = [("HSETNX", keys.METRIC_TYPES, name, int(counts)) for name, counts in kept]
        *_, known = await self._redis.pipeline([*writes, ("HGETALL", keys.METRIC_TYPES)])
        return {name.decode(): counts == b"1" for name, counts in known.items()}
