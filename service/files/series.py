"""A file as series of observations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from detector import Floats
from service.errors import InvalidError
from service.files import roles
from service.files.dates import DateStyle, read_times
from service.files.numbers import DecimalMark, read_numbers
from service.files.table import Column, Table, names, read_table
from service.times import Times, in_zone


class Spelling(BaseModel):
    """What settles a file that could be read two ways."""

    decimal: DecimalMark | None = Field(None, description="For a file: the decimal mark.")
    dates: DateStyle | None = Field(None, description="For a file: how to read ambiguous dates.")
    sheet: str | None = Field(None, description="For a workbook: the sheet, if there are several.")


class FileOptions(Spelling):
    """What settles which columns are a series."""

    time: str | None = Field(None, description="For a file: the time column, or `none`.")
    value: str | None = Field(None, description="For a file: the value column.")


class ManyOptions(FileOptions):
    """The same, for a file of any number of series. `value` may then list several columns."""

    group_by: str | None = Field(None, description="Columns whose values tell the series apart.")
    label: str | None = Field(None, description="A column, such as the commit, that names a row.")


@dataclass
class Series:
    """One column of values, oldest first if the file was newest first."""

    name: str
    values: Any  # floats, or a list of text
    times: Times | None
    rows: Sequence[int]  # where each point is among the file's rows of data
    labels: Column | None = None

    def in_order(self, timezone: str) -> tuple[Any, Floats | None, Any]:
        """The values, Unix seconds and rows in time order, as the service would put them."""
        if not self.times:
            return self.values, None, self.rows
        times = in_zone(self.times, timezone)
        order = times.argsort(kind="stable")
        return _take(self.values, order), times[order], np.asarray(self.rows)[order]


def _take(values: Any, rows: Any) -> Any:
    return [values[row] for row in rows.tolist()] if isinstance(values, list) else values[rows]


@dataclass
class Layout:
    """The part that each of a table's columns plays."""

    table: Table
    time: Column | None
    values: list[Column]
    groups: list[Column]
    label: Column | None

    @classmethod
    def of(cls, table: Table, options: ManyOptions, as_text: bool) -> "Layout":
        """As the options say, or else as the names and cells show."""
        table = roles.with_dates_joined(table)
        values, groups = table.several(options.value), table.several(options.group_by)
        label = table.column(options.label) if options.label else None
        taken = [*values, *groups, *filter(None, [label])]
        if options.time:
            time = None if options.time.lower() == "none" else table.column(options.time)
        else:
            time = roles.time_column(table, taken)
        taken += filter(None, [time])
        label = label or roles.label_column(table, taken, bool(values))
        values = values or roles.value_columns(table, [*taken, *filter(None, [label])], as_text)
        if not groups and (key := time or label) and not (options.time and time is None):
            roles.refuse_mixed_series(
                table, key, values, "name that in group-by, or set time to none to read it as one"
            )
        return cls(table, time, values, groups, label)

    def series(self, options: Spelling, as_text: bool) -> list[Series]:
        """With `as_text`, values are categories and stay as they are written."""
        times = read_times(self.time, options.dates) if self.time else None
        members: dict[str, Any] = {"": np.arange(len(self.values[0].cells))}
        if self.groups:
            members = defaultdict(list)
            for row, key in enumerate(zip(*(column.cells for column in self.groups), strict=True)):
                if not any(key):
                    raise self.groups[0].fault(row, "is blank, and every row needs its group")
                members["/".join(key)].append(row)
        found = []
        for column in self.values:
            values = (
                column.words()
                if as_text
                else read_numbers(column, self.table.delimiter, options.decimal)
            )
            for group, own in members.items():
                rows = np.asarray(own)
                if times and times.seconds[rows[0]] > times.seconds[rows[-1]]:
                    rows = rows[::-1]
                name = f"{group}/{column.name}" if group and len(self.values) > 1 else group
                own_times = times and times.take(rows)
                found.append(
                    Series(
                        name or column.name,
                        _take(values, rows),
                        own_times,
                        rows.tolist(),
                        self.label,
                    )
                )
        return found


def read_series(
    data: bytes, options: ManyOptions, max_rows: int | None = None, as_text: bool = False
) -> list[Series]:
    """Every series in a file."""
    return Layout.of(read_table(data, options.sheet, max_rows), options, as_text).series(
        options, as_text
    )


def read_observations(
    data: bytes, options: FileOptions, max_rows: int | None = None, as_text: bool = False
) -> Series:
    """The series in a file that must have only one."""
    many = ManyOptions(**options.model_dump(include=set(FileOptions.model_fields)))
    layout = Layout.of(read_table(data, options.sheet, max_rows), many, as_text)
    if len(layout.values) > 1:
        raise InvalidError(
            f"set value to the column that holds the values: one of {names(layout.values)}"
        )
    return layout.series(options, as_text)[0]
