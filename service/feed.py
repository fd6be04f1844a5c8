"""The feed of all changes: paging through it, and following it live."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

import orjson

from service.errors import ExpiredError, InvalidError, UnavailableError
from service.store.feed import FeedStore

_BATCH = 1000
_RECENT = 2000  # changes held in memory; a subscriber that is further behind reads from Redis
_SWEEP_SECONDS = 1.0  # how long a change can wait in an outbox if its writer died


class Entry(NamedTuple):
    """A change in the feed, with the fields that filters look at."""

    number: int
    change: bytes
    stream: str
    labels: dict[str, str]
    alert: bool

    @classmethod
    def read(cls, number: int, change: bytes) -> Self:
        """From the stored JSON."""
        fields = orjson.loads(change)
        return cls(number, change, fields["stream"], fields["labels"], fields["alert"])

    @property
    def message(self) -> str:
        """The change with its cursor."""
        return f'{self.change[:-1].decode()},"cursor":"{self.number}"}}'


@dataclass(frozen=True)
class Filter:
    """Changes of any of these streams, with all of these labels."""

    streams: frozenset[str] = frozenset()
    labels: dict[str, str] = field(default_factory=dict)
    alerts: bool = False

    def passes(self, entry: Entry) -> bool:
        """Whether a change is wanted."""
        return (
            (entry.alert or not self.alerts)
            and (not self.streams or entry.stream in self.streams)
            and self.labels.items() <= entry.labels.items()
        )


class Feed:
    """Every subscriber pulls at its own pace, so a slow one holds up nothing but itself."""

    def __init__(self, store: FeedStore) -> None:
        self._store = store
        self._recent: deque[Entry] = deque(maxlen=_RECENT)
        self._newest = 0
        self._losses = 0  # times that Redis came back with less than it had
        self._grown = asyncio.Event()

    async def relay(self, shards: Iterable[int]) -> None:
        """Move changes that have just been committed to the feed. If this fails, a sweep will."""
        if self._store.has_outboxes:
            with contextlib.suppress(UnavailableError):
                await self._store.relay(shards)

    async def sweep(self) -> None:
        """Relay what other writers left behind: for ever on a cluster, and otherwise once."""
        while True:
            with contextlib.suppress(UnavailableError):
                await self._store.relay()
                if not self._store.has_outboxes:
                    return
            await asyncio.sleep(_SWEEP_SECONDS)

    async def listen(self) -> None:
        """For ever, read new changes once for all of this process's subscribers."""
        while True:
            try:
                self._recent.clear()
                newest = await self._store.newest()
                self._losses += newest < self._newest
                self._newest = newest
                self._wake()
                while True:
                    for number, change in await self._store.wait(self._newest, _BATCH):
                        if number != self._newest + 1:
                            self._recent.clear()
                        self._recent.append(Entry.read(number, change))
                        self._newest = number
                    self._wake()
            except UnavailableError:
                await asyncio.sleep(0.2)

    def _wake(self) -> None:
        self._grown.set()
        self._grown = asyncio.Event()

    async def position(self, cursor: str | None) -> int:
        """The number that a cursor stands for, once checked; with none, the feed's end."""
        newest = await self._store.newest()
        if cursor is None:
            return newest
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
            raise InvalidError("after: this is not a cursor of /v1/changes or /v1/ws/changes")
        if int(cursor) > newest:
            raise ExpiredError("this cursor is from another installation, or from before a reset")
        await self._read(int(cursor), 1)
        return int(cursor)

    async def cursor_before(self, count: int) -> str:
        """The cursor that this many of the newest changes come after, or as many as are kept."""
        newest = await self._store.newest()
        kept = await self._store.read(max(newest - count, 0), 1) if count else []
        return str(kept[0][0] - 1 if kept else newest)

    async def _read(self, after: int | None, limit: int) -> list[Entry]:
        stored = await self._store.read(after or 0, limit)
        if after is not None and stored and stored[0][0] != after + 1:
            raise ExpiredError("this cursor has expired: changes after it are no longer kept")
        return [Entry.read(*item) for item in stored]

    async def page(self, cursor: str | None, wanted: Filter, limit: int) -> tuple[list[bytes], str]:
        """Changes after a cursor, or from the oldest, and the cursor to go on from."""
        after = None if cursor is None else await self.position(cursor)
        changes: list[bytes] = []
        while len(changes) < limit and (entries := await self._read(after, _BATCH)):
            for entry in entries:
                after = entry.number
                if wanted.passes(entry):
                    changes.append(entry.change)
                    if len(changes) == limit:
                        break
        return changes, str(after or 0)

    async def next_after(self, after: int) -> list[Entry]:
        """The next changes that are still kept, once there are any."""
        while True:
            grown = self._grown
            if after > self._newest and after > await self._store.newest():
                after = 0  # the store has lost changes, so any of those that it has may be new
            if stored := await self._store.read(after, _BATCH):
                return [Entry.read(*item) for item in stored]
            await grown.wait()
            while self._newest == after:
                await self._grown.wait()

    async def follow(self, after: int, wanted: Filter) -> AsyncGenerator[str]:
        """For ever, each wanted change after this number, once and in order."""
        losses = self._losses
        while True:
            if self._losses != losses:
                raise ExpiredError("the store has lost changes, so this cursor means nothing now")
            behind = self._newest - after
            if behind <= 0:
                await self._grown.wait()
                continue
            if behind <= len(self._recent):
                entries = list(islice(reversed(self._recent), behind))[::-1]
            else:
                try:
                    entries = await self._read(after, _BATCH)
                except UnavailableError:
                    entries = []
                if not entries:
                    await asyncio.sleep(0.2)
            for entry in entries:
                after = entry.number
                if wanted.passes(entry):
                    yield entry.message
