"""Snapshots in Redis: each a file, with a short description as JSON."""

from service.errors import ConflictError
from service.store import keys
from service.store.connection import Connection


class SnapshotStore:
    """A snapshot is never changed once it is stored."""

    def __init__(self, connection: Connection, limit: int) -> None:
        self._redis, self._limit = connection, limit

    async def _script(self, snapshot_id: str, *arguments: object) -> bool:
        names = [keys.SNAPSHOTS, keys.SNAPSHOT_INDEX, keys.snapshot_file(snapshot_id)]
        return bool(await self._redis.script("snapshot", names, snapshot_id, *arguments))

    async def put(self, snapshot_id: str, stream: str, about: bytes, file: bytes) -> None:
        """Store a snapshot, unless one has this id."""
        if not await self._script(snapshot_id, stream, self._limit, about, file):
            raise ConflictError(f"there are {self._limit:,} snapshots already: delete some first")

    async def delete(self, snapshot_id: str, stream: str) -> None:
        """Remove a snapshot."""
        await self._script(snapshot_id, stream)

    async def room(self) -> int:
        """How many more snapshots there may be."""
        return self._limit - int(await self._redis.call("hlen", keys.SNAPSHOTS))

    async def about(self, snapshot_ids: list[str]) -> list[bytes]:
        """The descriptions of those that exist."""
        found = (
            await self._redis.call("hmget", keys.SNAPSHOTS, snapshot_ids) if snapshot_ids else []
        )
        return [about for about in found if about]

    async def file(self, snapshot_id: str) -> bytes | None:
        """A snapshot's file."""
        file: bytes | None = await self._redis.call("get", keys.snapshot_file(snapshot_id))
        return file

    async def ids(self, stream: str, after: str, limit: int) -> list[str]:
        """The next ids of one stream's snapshots, or with no name, of all."""
        lead = stream.encode() + b"\0"
        bounds = (b"(" + lead + after.encode(), b"(" + lead + b"\xff")
        entries = await self._redis.call("zrangebylex", keys.SNAPSHOT_INDEX, *bounds, 0, limit)
        return [entry[len(lead) :].decode() for entry in entries]
