"""The streams that a process keeps in memory between writes."""

import random
from collections.abc import Iterable
from itertools import islice, takewhile

from service.ingest.live import LiveStream

IDLE_SECONDS = 3600.0  # longer saves a load for rare writers, and holds dead series' memory longer
_ADMITTED = 1 / 16  # the share of newcomers that a full cache takes: more adapts sooner, and churns


class StreamCache:
    """Only committed streams belong here, so a stream is taken out while it is written to."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._streams: dict[str, LiveStream] = {}  # the longest unused first

    def take(self, names: Iterable[str]) -> dict[str, LiveStream]:
        """Those of these streams that are here."""
        streams = self._streams
        return {name: streams.pop(name) for name in names if name in streams}

    def keep(self, committed: dict[str, LiveStream]) -> None:
        """Put streams in, and mostly turn away the last of them if there is no room.

        Scrapes visit streams in turn, so the longest unused is the next to be wanted. Always
        dropping that one would make every write load its stream.
        """
        streams = self._streams
        streams.update(committed)
        if (surplus := len(streams) - self._capacity) > 0:
            admitted = int(surplus * _ADMITTED + random.random())
            self.take(list(islice(streams, admitted)))
            for _ in range(surplus - admitted):
                streams.popitem()

    def drop_idle(self, now: float) -> None:
        """Free the memory of streams that are no longer written to."""
        streams, since = self._streams, now - IDLE_SECONDS
        self.take(list(takewhile(lambda name: streams[name].head.written_at < since, streams)))
