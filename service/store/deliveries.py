"""How far each destination of alerts has come, and what it has been sent lately."""

from typing import Any, NamedTuple

from service.store import keys
from service.store.connection import Connection


class Delivery(NamedTuple):
    """A destination's place in the feed, and whether the last attempt on it failed."""

    cursor: int
    failing: bool


class DeliveryStore:
    """Each is written by the holder of its lease. Work that is repeated does no harm."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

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
