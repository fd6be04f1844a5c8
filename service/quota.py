"""The limit on how many streams there may be."""

import time

from service.errors import ConflictError
from service.store.streams import StreamStore

_FRESH_SECONDS = 1.0  # several processes can together overshoot by what they create in this time


class StreamQuota:
    """A count of the streams, read again when it is old or says that there is no room."""

    def __init__(self, store: StreamStore, limit: int) -> None:
        self._store, self._limit = store, limit
        self._count, self._fresh_until = 0, 0.0

    async def take(self, wanted: int) -> int:
        """How many of these new streams there is room for."""
        if wanted and (time.monotonic() > self._fresh_until or self._count + wanted > self._limit):
            self._count = await self._store.count()
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
        granted = max(min(wanted, self._limit - self._count), 0)
        self._count += granted
        return granted

    async def take_one(self) -> None:
        """Raise if there is no room for one more."""
        if not await self.take(1):
            raise self.refusal()

    def refusal(self) -> ConflictError:
        """The error for a stream that there is no room for."""
        return ConflictError(f"there are {self._limit:,} streams already, which is max_streams")
