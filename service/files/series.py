"""Finding the time and the values in a table."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from service.errors import InvalidError
from service.files.dates import DateStyle, is_date, read_times
from service.files.numbers import DecimalMark, is_number, read_numbers
from service.files.table import MISSING, Column, Table, names, read_table
from service.times import Times

_TIME_NAME = re.compile(
    r"(.*[\W_])?(timestamp|datetime|date|epoch)([\W_].*)?|time|ts|ds|year|month|day|.*_at", re.I
)
_COUNTER_NAME = re.compile(r"index|idx|i|n|t|x|row|step|id|#|\d+", re.I)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.I)
_VALUE_NAME = re.compile(r"values?|y", re.I)
_EARLIEST_EPOCH = 3e8  # 1979: smaller numbers in a column that is not plainly named are no times
_SAMPLE = 50


class FileOptions(BaseModel):
    """What settles a file that is ambiguous."""

    time: str | None = Field(None, description="CSV: the time column, or `none`.")
    value: str | None = Field(None, description="CSV: the value column.")
    decimal: DecimalMark | None = Field(None, description="CSV: the decimal mark.")
    dates: DateStyle | None = Field(None, description="CSV: how ambiguous dates are to be read.")


@dataclass
class Series:
    """One column of values, oldest first if the file was newest first."""

    name: str
    values: list[Any]
    times: Times | None
    rows: range  # where each point is among the file's rows of data


def read_observations(
    data: bytes, options: FileOptions, max_rows: int | None = None, as_text: bool = False
) -> Series:
    """The series in a file. With `as_text`, values are categories and stay as they are written."""
    table = read_table(data, max_rows)
    time = _time_column(table, options)
    column = table.column(options.value) if options.value else _value_column(table, time, as_text)
    if time:
        _refuse_mixed_series(table, time, column)
    values: list[Any]
    if as_text:
        values = [None if cell.casefold() in MISSING else cell for cell in column.cells]
    else:
        values = read_numbers(column, table.delimiter, options.decimal).tolist()
    times, rows = read_times(time, options.dates) if time else None, range(len(values))
    if times and times.seconds[0] > times.seconds[-1]:
        return Series(column.name, values[::-1], times.take(slice(None, None, -1)), rows[::-1])
    return Series(column.name, values, times, rows)


def _sample(column: Column) -> list[str]:
    step = max(len(column.cells) // _SAMPLE, 1)
    cells = column.cells[:_SAMPLE] + column.cells[::step]
    return [cell for cell in cells if cell.casefold() not in MISSING]


def _mostly(column: Column, test: Any) -> bool:
    cells = _sample(column)
    return sum(map(test, cells)) * 2 > len(cells)


def _ordered_numbers(column: Column) -> np.ndarray | None:
    """The column as numbers, if they only rise or only fall."""
    try:
        numbers = np.array(column.cells, np.float64)
    except ValueError:
        return None
    steps = np.diff(numbers)
    return numbers if (steps >= 0).all() or (steps <= 0).all() else None


def _holds_times(column: Column, first: bool) -> bool:
    named = bool(_TIME_NAME.fullmatch(column.name))
    if not _mostly(column, is_number):
        return _mostly(column, is_date) or (named and any(map(str.isdigit, column.cells[0])))
    if re.search("timestamp|epoch|date|year", column.name, re.I) and named:
        return True
    numbers = _ordered_numbers(column) if named or (first and column.name == "1") else None
    if numbers is None:
        return False
    years = 1000 <= numbers.min() <= numbers.max() < 3000
    return bool(years or numbers.min() > _EARLIEST_EPOCH or (numbers > 19_000_000).all())


def _time_column(table: Table, options: FileOptions) -> Column | None:
    if options.time:
        return None if options.time.lower() == "none" else table.column(options.time)
    if len(table.columns) == 1:
        return None
    value = table.column(options.value) if options.value else None
    found = [
        column
        for position, column in enumerate(table.columns)
        if column is not value and _holds_times(column, first=position == 0)
    ]
    # Of a date and the year taken from it, say, the one that tells most rows apart.
    for clock in table.columns if found else ():
        if _CLOCK.fullmatch(clock.cells[0]):  # a date and a time of day, side by side
            days = next((column for column in found if column is not clock), clock)
            cells = [f"{day} {time}" for day, time in zip(days.cells, clock.cells, strict=True)]
            table.columns.remove(clock)
            days.cells = days.cells if days is clock else cells
            return days
    best = max(found, key=lambda column: len(set(column.cells[:1000])), default=None)
    if best and len(best.cells) > 20 and len(set(best.cells)) * 4 < len(best.cells):
        others = [c for c in table.columns if c is not best and _TIME_NAME.fullmatch(c.name)]
        if others:
            raise InvalidError(
                f"the time seems to be split over the columns {names([best, *others])}: join "
                "them, or set time to one of them or to none"
            )
    return best


def _refuse_mixed_series(table: Table, time: Column, value: Column) -> None:
    """Times that recur, once for each of a few names, are several series in one file."""
    times = time.cells[:2000]
    if len(set(times)) * 1.5 > len(times):
        return
    for column in table.columns:
        few = column is not value and len(set(column.cells[:2000])) * 3 <= len(times)
        if few and len(set(zip(times, column.cells, strict=False))) == len(times):
            raise InvalidError(
                f"each time recurs once for each {column.name!r:.60}, so the file holds several "
                "series: split it, or set time to none to read it as one"
            )


def _is_counter(column: Column) -> bool:
    named = _COUNTER_NAME.fullmatch(column.name) or _TIME_NAME.fullmatch(column.name)
    numbers = _ordered_numbers(column) if named else None
    return (
        numbers is not None and len(set(np.diff(numbers).round(9))) <= 1 and bool(np.ptp(numbers))
    )


def _value_column(table: Table, time: Column | None, as_text: bool) -> Column:
    found = [column for column in table.columns if column is not time]
    for keep in (
        lambda column: _VALUE_NAME.fullmatch(column.name),
        lambda column: as_text != _mostly(column, is_number),
        lambda column: not _is_counter(column),
    ):
        found = [column for column in found if keep(column)] or found
    if len(found) != 1:
        raise InvalidError(f"set value to the column that holds the values: one of {names(found)}")
    return found[0]
