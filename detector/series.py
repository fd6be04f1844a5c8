"""Lists, arrays and data-frame columns as the float arrays that kernels take."""

import math
from datetime import UTC, date, datetime, time, timedelta
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from detector.compiling import Floats
from detector.errors import ObservationError

NO_TIMES: Floats = np.empty(0)
_YEAR_1, _YEAR_9999 = -62_135_510_400.0, 253_402_128_000.0  # a day inside what datetime holds


def as_column(items: Any) -> np.ndarray[Any, Any]:
    """One item or a sequence of them as a one-dimensional array, with text left as text."""
    if isinstance(items, np.ma.MaskedArray):
        items = items.tolist()
    try:
        column = np.asarray(items)
    except ValueError:
        raise ObservationError("expected a flat sequence, not a nested one") from None
    if column.dtype.kind in "US":  # numpy has turned any numbers among the text into text
        column = np.asarray(items, dtype=object)
    if column.ndim > 1:
        raise ObservationError(f"expected one series, not an array of shape {column.shape}")
    return column if column.ndim else column.reshape(1)


def as_time_column(items: Any) -> np.ndarray[Any, Any]:
    """`as_column`, but pandas' times in a zone become datetime64 rather than objects."""
    zoned = getattr(getattr(items, "dtype", None), "tz", None) is not None
    return as_column(items.to_numpy(dtype="datetime64[us]") if zoned else items)


def is_missing(item: Any) -> bool:
    """Whether an item is None, NaN or pandas' NA."""
    return item is None or type(item).__name__ == "NAType" or bool(item != item)


def as_numbers(values: Any) -> Floats:
    """Values as floats, NaN where missing. Text and infinities are refused."""
    if isinstance(values, float) and not math.isinf(values):
        return np.array([values])
    column = as_column(values)
    if column.dtype.kind not in "fiub":
        column = np.array([_as_number(item, row) for row, item in enumerate(column.tolist())])
    numbers = _for_kernels(column)
    if np.count_nonzero(infinite := np.isinf(numbers)):
        row = int(infinite.argmax())
        raise ObservationError(f"{numbers[row]} is not a finite number", row)
    return numbers


def _as_number(item: Any, row: int) -> float:
    if is_missing(item):
        return np.nan
    if not isinstance(item, str | bytes):
        try:
            return float(item)
        except (TypeError, ValueError, OverflowError):
            pass
    raise ObservationError(f"{item!r:.60} is not a number", row)


def as_seconds(timestamps: Any, timezone: str) -> Floats:
    """Unix seconds, datetime64 (which is UTC) or datetime objects as Unix seconds."""
    if type(timestamps) in (float, int) and are_times(timestamps):
        return np.array([timestamps], np.float64)
    column = as_time_column(timestamps)
    if column.dtype.kind == "M":
        micros = column.astype("datetime64[us]")
        column = np.where(np.isnat(micros), np.nan, micros.astype(np.int64) / 1e6)
    elif column.dtype.kind not in "fiu":
        zone = ZoneInfo(timezone)
        column = np.array([_as_second(item, zone, row) for row, item in enumerate(column)])
    seconds = _for_kernels(column)
    usable = are_times(seconds)
    if np.count_nonzero(usable) < len(usable):
        row = int(usable.argmin())
        raise ObservationError(f"timestamp {seconds[row]} is not a time in Unix seconds", row)
    return seconds


def are_times(seconds: Any) -> Any:
    """Which numbers are Unix seconds that a datetime can hold."""
    return (seconds >= _YEAR_1) & (seconds <= _YEAR_9999)


def _as_second(item: Any, zone: ZoneInfo, row: int) -> float:
    if isinstance(item, Real):
        return float(item)
    if is_missing(item) or not isinstance(item, date):
        raise ObservationError(f"timestamp {item!r:.60} is not Unix seconds or a datetime", row)
    if not isinstance(item, datetime):
        return datetime.combine(item, time(), UTC).timestamp()
    return (item if item.tzinfo else item.replace(tzinfo=zone)).timestamp()


def _for_kernels(column: np.ndarray[Any, Any]) -> Floats:
    # A read-only or strided array is another type to numba, and would be compiled for afresh.
    ready = column.dtype == np.float64 and column.flags.carray
    return column if ready else np.array(column, dtype=np.float64, order="C")


def wall_clock(seconds: Floats, timezone: str) -> Floats:
    """Unix seconds as a zone's wall clock shows them, so that a cycle follows a clock change."""
    if timezone == "UTC" or not len(seconds):
        return seconds
    zone = ZoneInfo(timezone)

    def offset(moment: float) -> float:
        return (datetime.fromtimestamp(moment, zone).utcoffset() or timedelta()).total_seconds()

    # The times are in order. A short stretch whose ends agree has one offset throughout.
    clock, stretches = seconds.copy(), [(0, len(seconds) - 1)]
    while stretches:
        first, last = stretches.pop()
        shift = offset(seconds[first])
        short = seconds[last] - seconds[first] < 7 * 86_400
        if first == last or (short and shift == offset(seconds[last])):
            clock[first : last + 1] += shift
        else:
            middle = (first + last) // 2
            stretches += [(first, middle), (middle + 1, last)]
    return clock
