"""A file as one series of observations."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from service.files import roles
from service.files.dates import DateStyle, read_times
from service.files.numbers import DecimalMark, read_numbers
from service.files.table import read_table
from service.times import Times


class Spelling(BaseModel):
    """What settles numbers and dates that could be read two ways."""

    decimal: DecimalMark | None = Field(None, description="For a file: the decimal mark.")
    dates: DateStyle | None = Field(None, description="For a file: how to read ambiguous dates.")


class FileOptions(Spelling):
    """What settles which columns are the series."""

    time: str | None = Field(None, description="For a file: the time column, or `none`.")
    value: str | None = Field(None, description="For a file: the value column.")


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
    table = roles.with_dates_joined(read_table(data, max_rows))
    named = [table.column(options.value)] if options.value else []
    if options.time:
        time = None if options.time.lower() == "none" else table.column(options.time)
    else:
        time = roles.time_column(table, named)
    column = named[0] if named else roles.value_column(table, [time] if time else [], as_text)
    if time:
        roles.refuse_mixed_series(table, time, column, "time")
    values: list[Any]
    if as_text:
        values = column.words()
    else:
        values = read_numbers(column, table.delimiter, options.decimal).tolist()
    times, rows = read_times(time, options.dates) if time else None, range(len(values))
    if times and times.seconds[0] > times.seconds[-1]:
        return Series(column.name, values[::-1], times.take(slice(None, None, -1)), rows[::-1])
    return Series(column.name, values, times, rows)
