"""A part: the points that one request has for one stream, and what became of them."""

import hashlib
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgpack
import numpy as np

from service.errors import ServiceError
from service.ingest.samples import Reading
from service.store.rows import Rows
from service.stream_config import StreamConfig
from service.times import Times

_RECEIPT = struct.Struct("<8s6q")


class Receipt(NamedTuple):
    """What a write did to a stream. It is stored if the write has an idempotency key."""

    fingerprint: bytes
    accepted: int
    duplicates: int
    scored_before: int
    scored_after: int
    changes_before: int
    changes_after: int

    def pack(self) -> bytes:
        """The stored form."""
        return _RECEIPT.pack(*self)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """The inverse of `pack`."""
        return cls(*_RECEIPT.unpack(data))


@dataclass(slots=True)
class Outcome:
    """An applied write. If it was applied by an earlier request, `changes` is None."""

    receipt: Receipt
    config: StreamConfig
    changes: list[bytes] | None = None
    rows: Rows | None = None
    skipped: Counter[str] | None = None  # samples, by the reason


# The outcome of most writes, when no more is asked.
ONE_ACCEPTED = Outcome(Receipt(b"", 1, 0, 0, 0, 0, 0), StreamConfig(), [])


@dataclass(frozen=True, slots=True)
class Options:
    """What holds for a whole request."""

    backfill: bool = False
    scores: bool = False  # whether the reply wants the rows that were made final
    receipt_id: bytes = b""  # from the idempotency key, if there is one
    fingerprint: bytes = b""  # of the body, to tell a retry from a key that is used again


def digest(*pieces: Any, size: int = 16) -> bytes:
    """A short hash of text, bytes and lists of numbers."""
    return hashlib.blake2b(msgpack.packb(pieces, default=str), digest_size=size).digest()


@dataclass(slots=True)
class Part:
    """`values` is a float array, or a list if it has text or booleans.

    A lone number may instead be a `point`, with its Unix seconds or None, since arrays
    would cost more than all the rest of its write.
    """

    stream: str
    values: Any
    times: Times | None
    rows: Sequence[int]  # where the points were in the request
    options: Options
    labels: dict[str, str] | None = None  # for a stream that this part creates
    point: tuple[float, float | None] | None = None
    reading: Reading | None = None  # set if the points are Prometheus samples
    alert: dict[str, Any] | None = None  # defaults for the rule of a stream that it creates
    earlier: Receipt | None = None  # found in the store: this part is a retry
    result: Outcome | ServiceError | None = None
    ticket: Any = None  # the scheduler's

    def as_columns(self) -> None:
        """Turn a `point` into values and times."""
        if self.point:
            (value, time), self.point = self.point, None
            self.values = np.array([value])
            self.times = None if time is None else Times(np.array([time]))
