"""A stream's head: the counters and latest readings that every commit rewrites."""

import math
import secrets
import struct
import time
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Self

RESETS_KEPT = 64


@dataclass(slots=True)
class Head:
    """The first two fields are the version that a commit compares."""

    epoch: int  # random, and new whenever a name starts another life, so ids are never reused
    commits: int = 0
    config_version: int = 1
    count: int = 0  # points ever stored
    scored: int = 0  # rows before this index are final
    sealed: int = 0  # rows before this index are in blocks, and the rest in the tail
    checkpoint: int = 0  # points that the stored detector state has seen
    changes: int = 0  # changes ever stored
    receipts: int = 0  # receipts ever stored
    warmup_left: int = 0
    oldest: int = 0  # rows before this index are gone for good, though blocks may hold some
    announced: int = -1  # the end of the last change's interval
    quiet_until: int = -1  # a rebuilt detector's changes up to this index are not news
    by_index: bool = False  # the first points came without timestamps
    created_at: float = math.nan
    written_at: float = math.nan
    newest: float = -math.inf  # timestamp of the newest point
    sealed_until: float = -math.inf  # timestamp of the newest sealed point
    value: float = math.nan  # the newest that is not missing
    score: float = math.nan  # likewise
    run_length: float = math.nan  # the posterior mean
    last_change: float = math.nan  # when its new regime began
    resets: tuple[int, ...] = ()  # the index that follows each of the last RESETS_KEPT resets

    @classmethod
    def new(cls) -> Self:
        """The head of a stream that has just been created."""
        now = time.time()
        return cls(secrets.randbits(63), created_at=now, written_at=now)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """The inverse of `pack`."""
        head = cls(*_LAYOUT.unpack_from(data))
        if resets := data[_LAYOUT.size :]:
            head.resets = tuple(index for (index,) in _INDEX.iter_unpack(resets))
        return head

    def pack(self) -> bytes:
        """The fields in order, little-endian."""
        fixed = _LAYOUT.pack(*_values(self))
        return fixed + b"".join(map(_INDEX.pack, self.resets)) if self.resets else fixed

    @property
    def version(self) -> bytes:
        """What a commit expects to find."""
        return _VERSION.pack(self.epoch, self.commits)

    @property
    def etag(self) -> str:
        """The version of the settings, which no other life of the stream shares."""
        return f'"{self.epoch:016x}-{self.config_version}"'

    def cursor(self, number: int) -> str:
        """A place among this life's changes or rows. A change's is also its id."""
        return f"{self.epoch:016x}-{number}"

    def first_retained(self, retention: int) -> int:
        """The index of the oldest row that may be read."""
        return max(self.count - retention, self.oldest)

    def first_needed(self, retention: int) -> int:
        """The same, or of an older row that is still pending."""
        return max(min(self.count - retention, self.scored), self.oldest)


_LAYOUT = struct.Struct("<13q?8d")
_INDEX = struct.Struct("<q")
_VERSION = struct.Struct("<2q")
_values = attrgetter(*(field.name for field in fields(Head)[:-1]))
