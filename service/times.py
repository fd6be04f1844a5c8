"""Timestamps between users' forms and Unix seconds, which are kept to the microsecond."""

import contextlib
import operator
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from detector import Floats
from service.errors import InvalidError

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
# A day inside what the detector takes, so that a wall clock's time is in range in any zone.
EARLIEST = (datetime(1, 1, 3) - _EPOCH).total_seconds()
LATEST = (datetime(9999, 12, 29) - _EPOCH).total_seconds()


class Times(NamedTuple):
    """Parsed timestamps. Where `local` is set, the seconds are a wall clock's, read as if UTC."""

    seconds: Floats
    local: NDArray[np.bool_] | None = None

    def take(self, rows: Any) -> "Times":
        """The timestamps of some rows."""
        return Times(self.seconds[rows], None if self.local is None else self.local[rows])


def parse_times(items: Sequence[Any]) -> Times:
    """Unix seconds, ISO 8601 text or datetimes, in any mixture."""
    with contextlib.suppress(OverflowError, TypeError, ValueError):
        seconds, local = _all_alike(items)
        if ((seconds >= EARLIEST) & (seconds <= LATEST)).all():
            return Times(np.rint(seconds * 1e6) / 1e6, np.ones(len(items), bool) if local else None)
    seconds, walls = np.array([parse_time(item, row) for row, item in enumerate(items)]).T
    return Times(seconds.copy(), walls.astype(bool) if walls.any() else None)


def _all_alike(items: Sequence[Any]) -> tuple[Floats, bool]:
    """`parse_time` with no Python for each item. It raises unless all are of one sort."""
    types = set(map(type, items))
    if types <= {float, int}:
        return np.array(items, np.float64), False
    moments = items if types == {datetime} else list(map(datetime.fromisoformat, items))
    local = moments[0].tzinfo is None
    spans = map(operator.sub, moments, repeat(_EPOCH if local else _EPOCH_UTC))
    return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(items)), local


def parse_time(item: Any, row: int = 0) -> tuple[float, bool]:
    """One timestamp as seconds, and whether those are a wall clock's."""
    local = False
    if type(item) not in (float, int):
        moment = _as_datetime(item, row)
        local = moment.tzinfo is None
        item = (moment - (_EPOCH if local else _EPOCH_UTC)).total_seconds()
    if not EARLIEST <= item <= LATEST:
        _refuse_number(item, row)
    return round(item * 1e6) / 1e6, local


def _refuse_number(number: float, row: int) -> None:
    hint = ": divide milliseconds by 1000" if 1e11 < number < 1e14 else ""
    raise InvalidError(f"timestamp {number!r:.40} is not a time in Unix seconds{hint}", row)


def _as_datetime(item: Any, row: int) -> datetime:
    if isinstance(item, datetime):
        return item
    try:
        return datetime.fromisoformat(item.upper())
    except (AttributeError, TypeError, ValueError):
        reason = f"timestamp {item!r:.60} is neither ISO 8601 nor a number of Unix seconds"
        raise InvalidError(reason, row) from None


def in_zone(
    times: Times, timezone: str, second_pass: Callable[[int, float], bool] | None = None
) -> Floats:
    """Unix seconds, with wall-clock times read in a zone.

    In the hour that a clock change repeats, row order decides: the second pass starts where the
    clock goes back. If the rows open inside that hour and never go back, `second_pass(row,
    first_reading)` says which pass they are in.
    """
    if times.local is None or timezone == "UTC":
        return times.seconds
    zone = ZoneInfo(timezone)
    rows = np.flatnonzero(times.local)
    if len(rows) > 2 and (np.diff(times.seconds[rows]) < 0).mean() > 0.5:
        rows = rows[::-1]  # newest first
    walls = times.seconds[rows]
    # Offsets change on a whole minute, so each minute is looked up once.
    minutes, inverse = np.unique(walls // 60, return_inverse=True)
    offsets = np.array([_offsets(zone, minute) for minute in minutes.tolist()]).reshape(-1, 2)
    first, second = walls - offsets[inverse, 0], walls - offsets[inverse, 1]
    repeated = np.flatnonzero(second > first)
    breaks = (np.diff(repeated) > 1) | (np.abs(np.diff(walls[repeated])) > 7200)
    for run in np.split(repeated, np.flatnonzero(breaks) + 1) if len(repeated) else ():
        steps = np.diff(walls[run])
        if (steps < 0).any():
            run = run[(steps < 0).argmax() + 1 :]
        elif steps.tolist() == [0]:  # hourly data
            run = run[1:]
        elif run[0] or not (second_pass and second_pass(int(rows[0]), first[0])):
            continue
        first[run] = second[run]
    seconds = times.seconds.copy()
    seconds[rows] = np.rint(first * 1e6) / 1e6
    return seconds


def _offsets(zone: ZoneInfo, minute: float) -> list[float]:
    wall = _EPOCH + timedelta(minutes=minute)
    return [
        (zone.utcoffset(w) or timedelta()).total_seconds() for w in (wall, wall.replace(fold=1))
    ]


def as_datetime(seconds: float) -> datetime:
    """Unix seconds as a datetime in UTC."""
    return _EPOCH_UTC + timedelta(seconds=seconds)


def rfc3339(seconds: float | None) -> str | None:
    """Unix seconds as RFC 3339 in UTC; None for None or NaN."""
    if seconds is None or seconds != seconds:
        return None
    return as_datetime(seconds).isoformat().replace("+00:00", "Z")


def as_datetime64(seconds: Floats) -> NDArray[np.datetime64]:
    """Unix seconds as an array that orjson writes as RFC 3339."""
    return np.rint(seconds * 1e6).astype(np.int64).view("datetime64[us]")
