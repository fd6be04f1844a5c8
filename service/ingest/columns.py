"""A request's columns of values, timestamps and stream names, checked and cut into parts."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from service.config import Config
from service.errors import InvalidError, TooLargeError
from service.ingest.parts import Options, Part
from service.stream_config import check_name
from service.times import Times, parse_time, parse_times

_NUMBERS = {float, int, type(None)}
_LARGEST = sys.float_info.max


def _read_values(values: list[Any]) -> Any:
    """A column of values as a part holds it. What no model could take is refused."""
    if set(map(type, values)) <= _NUMBERS:
        with contextlib.suppress(OverflowError):
            numbers = np.array(values, np.float64)
            if not np.count_nonzero(np.isinf(numbers)):
                return numbers
    for row, value in enumerate(values):
        if type(value) in (float, int) and abs(value) > _LARGEST:
            raise InvalidError(f"value {value!r:.30} is not a finite number", row)
        if type(value) not in (*_NUMBERS, str, bool):
            raise InvalidError(f"value {value!r:.60} is not a number", row)
    return values


def _read_columns(
    values: list[Any], timestamps: list[Any] | None, config: Config
) -> tuple[Any, Times | None]:
    _check_length("timestamps", timestamps, values)
    if len(values) > config.max_request_points:
        raise TooLargeError(f"a request may have {config.max_request_points:,} points at most")
    return _read_values(values), None if timestamps is None else parse_times(timestamps)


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
    rows = range(len(values))
    if len(values) == 1 and type(values[0]) in (float, int) and abs(values[0]) <= _LARGEST:
        _check_length("timestamps", timestamps, values)
        time, local = parse_time(timestamps[0]) if timestamps else (None, False)
        if not local:
            return Part(name, None, None, rows, options, labels, (float(values[0]), time))
    return Part(name, *_read_columns(values, timestamps, config), rows, options, labels)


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
    if len(names) == 1:
        return [one_stream(check_name(names[0], 0), values, timestamps, labels, options, config)]
    column, times = _read_columns(values, timestamps, config)
    rows_of = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[name].append(row)
    if len(rows_of) > config.max_request_streams:
        raise TooLargeError(f"a request may have {config.max_request_streams:,} streams at most")
    text, points, parts = isinstance(column, list), None, []
    if not text and not (times and times.local is not None) and 2 * len(rows_of) > len(names):
        seconds: Iterable[float | None] = times.seconds.tolist() if times else repeat(None)
        points = list(zip(column.tolist(), seconds, strict=False))
    for name, rows in rows_of.items():
        check_name(name, first := rows[0])
        if points and len(rows) == 1:
            parts.append(Part(name, None, None, rows, options, labels, points[first]))
            continue
        where = slice(first, rows[-1] + 1) if rows[-1] - first == len(rows) - 1 else rows
        own = [column[row] for row in rows] if text else column[where]
        parts.append(Part(name, own, times and times.take(where), rows, options, labels))
    return parts
