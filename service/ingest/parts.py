"""A part: the points that one request has for one stream, and what became of them."""

import contextlib
import hashlib
import struct
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgpack
import numpy as np

from service.config import Config
from service.errors import InvalidError, ServiceError, TooLargeError
from service.ingest.samples import Reading
from service.store.rows import Rows
from service.stream_config import StreamConfig, check_name
from service.times import Times, parse_times

_NUMBERS = {float, int, type(None)}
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
    """`values` is a float array, or a list if it has text or booleans."""

    stream: str
    values: Any
    times: Times | None
    rows: Sequence[int]  # where the points were in the request
    options: Options
    labels: dict[str, str] | None = None  # for a stream that this part creates
    reading: Reading | None = None  # set if the points are Prometheus samples
    alert: dict[str, Any] | None = None  # defaults for the rule of a stream that it creates
    earlier: Receipt | None = None  # found in the store: this part is a retry
    result: Outcome | ServiceError | None = None


def read_values(values: list[Any], config: Config) -> Any:
    """A column of values as a part holds it. What no model could take is refused."""
    if len(values) > config.max_request_points:
        raise TooLargeError(f"a request may have {config.max_request_points:,} points at most")
    if set(map(type, values)) <= _NUMBERS:
        with contextlib.suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if not np.count_nonzero(np.isinf(numbers)):
                return numbers
    for row, value in enumerate(values):
        if type(value) in (float, int) and abs(value) > sys.float_info.max:
            raise InvalidError(f"value {value!r:.30} is not a finite number", row)
        if type(value) not in (*_NUMBERS, str, bool):
            raise InvalidError(f"value {value!r:.60} is not a number", row)
    return values


def _read_columns(
    values: list[Any], timestamps: list[Any] | None, config: Config
) -> tuple[Any, Times | None]:
    _check_length("timestamps", timestamps, values)
    return read_values(values, config), None if timestamps is None else parse_times(timestamps)


def _check_length(name: str, column: list[Any] | None, values: list[Any]) -> None:
    if column is not None and len(column) != len(values):
        raise InvalidError(f"`values` has length {len(values)} but `{name}` has {len(column)}")


def one_stream(
    name: str,
    values: list[Any],
    timestamps: list[Any] | None,
    labels: dict[str, str] | None,
    options: Options,
    config: Config,
) -> Part:
    """The part that a write to one stream makes."""
    return Part(
        name, *_read_columns(values, timestamps, config), range(len(values)), options, labels
    )


def many_streams(
    names: list[str],
    values: list[Any],
    timestamps: list[Any] | None,
    labels: dict[str, str] | None,
    options: Options,
    config: Config,
) -> list[Part]:
    """One part for each stream in a table with a row for each point."""
    _check_length("streams", names, values)
    column, times = _read_columns(values, timestamps, config)
    rows_of = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[name].append(row)
    if len(rows_of) > config.max_request_streams:
        raise TooLargeError(f"a request may have {config.max_request_streams:,} streams at most")
    parts = []
    for name, rows in rows_of.items():
        check_name(name, rows[0])
        adjacent = rows[-1] - rows[0] == len(rows) - 1
        where = slice(rows[0], rows[-1] + 1) if adjacent else rows
        own = [column[row] for row in rows] if isinstance(column, list) else column[where]
        parts.append(Part(name, own, times and times.take(where), rows, options, labels))
    return parts
