"""How far each polled query and each destination of alerts has come, and who is working on it."""

from typing import Any, NamedTuple

from service.store import keys
from service.store.connection import Connection


class Delivery(NamedTuple):
    """A destination's place in the feed, and whether the last attempt on it failed."""

    cursor: int
    failing: bool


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

    async def enrol(self, destination: str, cursor: int) -> None:
        """Start a new destination at a place in the feed."""
        if not await self.deliveries([destination]):
            await self._redis.call(
                "hsetnx", keys.destination(destination, "state"), "cursor", cursor
            )

    async def deliveries(self, destinations: list[str]) -> dict[str, Delivery]:
        """Of those that have been enrolled."""
        reads = [("HMGET", keys.destination(d, "state"), "cursor", "failing") for d in destinations]
        return {
            name: Delivery(int(cursor), failing == b"1")
            for name, (cursor, failing) in zip(
                destinations, await self._redis.pipeline(reads), strict=True
            )
            if cursor is not None
        }

    async def set_failing(self, destination: str, failing: bool) -> None:
        """Note whether the last attempt failed."""
        await self._redis.call(
            "hset", keys.destination(destination, "state"), "failing", int(failing)
        )

    async def last_notified(self, destination: str, streams: list[str]) -> dict[str, float]:
        """For those of these streams that were notified of lately, when the change was detected."""
        key = keys.destination(destination, "notified")
        found = await self._redis.call("zmscore", key, streams) if streams else []
        return {name: at for name, at in zip(streams, found, strict=True) if at is not None}

    async def advance(
        self, destination: str, cursor: int, notified: dict[str, float], forget_before: float
    ) -> None:
        """Note what has been delivered. The cursor goes last, so a break only repeats it."""
        key, writes = keys.destination(destination, "notified"), list[tuple[Any, ...]]()
        if notified:
            pairs = [item for name, at in notified.items() for item in (at, name)]
            writes += [("ZREMRANGEBYSCORE", key, "-inf", forget_before), ("ZADD", key, *pairs)]
        await self._redis.pipeline(
            [*writes, ("HSET", keys.destination(destination, "state"), "cursor", cursor)]
        )

    async def hold(self, destination: str, alerts: list[bytes], until: float) -> None:
        """Keep alerts that are to be sent again."""
        await self._redis.call(
            "zadd", keys.destination(destination, "firing"), dict.fromkeys(alerts, until)
        )

    async def held(self, destination: str, now: float) -> list[bytes]:
        """Those that still hold."""
        key = keys.destination(destination, "firing")
        _, alerts = await self._redis.pipeline(
            [("ZREMRANGEBYSCORE", key, "-inf", now), ("ZRANGE", key, 0, -1)]
        )
        return list(alerts)
