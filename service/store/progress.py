"""Who is doing each piece of background work, and how far each polled query has come."""

from service.store import keys
from service.store.connection import Connection


class ProgressStore:
    """Each is written by the holder of its lease. Work that is repeated does no harm."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    async def lease(self, work: str, token: str, seconds: float) -> bool:
        """Take or keep a lease, and say whether it is held. No seconds gives it up."""
        return bool(
            await self._redis.script("lease", [keys.lease(work)], token, int(seconds * 1000))
        )

    async def of_query(self, name: str, now: float, start: float) -> tuple[float, float]:
        """When a query went live, and the time that it is loaded up to. A new one is noted."""
        key = keys.query(name)
        if None in (found := await self._redis.call("hmget", key, "live_from", "done")):
            await self._redis.call("hset", key, mapping={"live_from": now, "done": start})
            return now, start
        return float(found[0]), float(found[1])

    async def save_query(self, name: str, done: float) -> None:
        """Note the time that a query has been loaded up to."""
        await self._redis.call("hset", keys.query(name), "done", done)

    async def polled_until(self, names: list[str]) -> dict[str, float]:
        """That time, for each of the queries that has started."""
        found = await self._redis.pipeline([("HGET", keys.query(name), "done") for name in names])
        return {name: float(done) for name, done in zip(names, found, strict=True) if done}
