"""Tells score subscribers when their stream has been written to, by any process."""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator

from service.errors import UnavailableError
from service.store.streams import StreamStore

# Other processes' writes are found by polling, which costs writers nothing and needs no care
# across reconnections or cluster moves. The interval stretches when many streams are watched.
_POLL_SECONDS = 0.05
_POLL_SECONDS_A_STREAM = 0.0005


class ScoreWatch:
    """The streams that this process's subscribers are waiting on."""

    def __init__(self, store: StreamStore) -> None:
        self._store = store
        self._events: dict[str, set[asyncio.Event]] = {}

    @contextlib.contextmanager
    def watching(self, name: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever the stream may have moved on."""
        event = asyncio.Event()
        self._events.setdefault(name, set()).add(event)
        try:
            yield event
        finally:
            self._events[name].discard(event)
            if not self._events[name]:
                del self._events[name]

    def wake(self, names: Iterable[str]) -> None:
        """Say that these streams have moved on."""
        for name in self._events.keys() & names if self._events else ():
            for event in self._events[name]:
                event.set()

    async def poll(self) -> None:
        """For ever, look for other processes' writes."""
        seen: dict[str, bytes | None] = {}
        while True:
            await asyncio.sleep(max(_POLL_SECONDS, _POLL_SECONDS_A_STREAM * len(self._events)))
            versions: dict[str, bytes | None] = dict.fromkeys(self._events)
            try:
                listed = await self._store.listed(list(versions))
            except UnavailableError:
                seen = {}
                continue
            versions.update({stream.name: stream.head.version for stream in listed})
            self.wake(name for name, version in versions.items() if seen.get(name, b"") != version)
            seen = versions
