"""A file as series of observations."""

import unicodedata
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

_GROUP_THEM = "name that in group-by; or to read it as one, set group-by or time to none"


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

    def from_row(self, first: int) -> "Series":
        """Without the file's earlier rows."""
        if not first:
            return self
        kept = np.flatnonzero(np.asarray(self.rows) >= first)
        rows = [self.rows[place] for place in kept.tolist()]
        times = self.times and self.times.take(kept)
        return Series(self.name, _take(self.values, kept), times, rows, self.labels)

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
    def of(
        cls, table: Table, options: ManyOptions, as_text: bool, remedy: str = _GROUP_THEM
    ) -> "Layout":
        """As the options say, or else as the names and cells show."""
        table = roles.with_dates_joined(table)
        whole = (options.group_by or "").lower() == "none"
        values, groups = (
            table.several(options.value),
            table.several(None if whole else options.group_by),
        )
        label = table.column(options.label) if options.label else None
        taken = [*values, *groups, *filter(None, [label])]
        if options.time:
            time = None if options.time.lower() == "none" else table.column(options.time)
        else:
            time = roles.time_column(table, taken)
        taken += filter(None, [time])
        label = label or roles.label_column(table, taken, bool(values))
        values = values or roles.value_columns(table, [*taken, *filter(None, [label])], as_text)
        if not groups and not whole and not (options.time and time is None):
            roles.refuse_mixed_series(table, list(filter(None, [time, label])), values, remedy)
        return cls(table, time, values, groups, label)

    def remarks(self) -> list[str]:
        """What a reader should know of how the file was taken."""
        used = [self.time, self.label, *self.values, *self.groups]
        unused = [
            own for own in self.table.columns if own not in used and not roles.is_counter(own)
        ]
        said = [f"Columns that were not used: {names(unused)}."] * bool(unused)
        if not self.time and len(self.table.columns) > 1:
            oldest = "last" if self.label and roles.counts_down(self.label) else "first"
            said.append(f"There are no times, so the {oldest} row is taken as the oldest.")
        return said

    def series(self, options: Spelling, as_text: bool) -> list[Series]:
        """With `as_text`, values are categories and stay as they are written."""
        times = read_times(self.time, options.dates) if self.time else None
        members: dict[str, Any] = {"": np.arange(len(self.values[0].cells))}
        if self.groups:
            members = defaultdict(list)
            for row, key in enumerate(zip(*(column.cells for column in self.groups), strict=True)):
                if not any(key):
                    raise self.groups[0].fault(row, "is blank, and every row needs its group")
                members[unicodedata.normalize("NFC", "/".join(key))].append(row)
        found, backwards = [], bool(self.label and roles.counts_down(self.label))
        for column in self.values:
            values = (
                column.words()
                if as_text
                else read_numbers(column, self.table.delimiter, options.decimal)
            )
            for group, own in members.items():
                rows = np.asarray(own)
                span = times.seconds[rows[-1]] - times.seconds[rows[0]] if times else 0
                if span < 0 or (backwards and not span):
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
) -> tuple[list[Series], list[str]]:
    """Every series in a file, and remarks on how it was read."""
    layout = Layout.of(read_table(data, options.sheet, max_rows), options, as_text)
    return layout.series(options, as_text), layout.remarks()


def read_observations(
    data: bytes, options: FileOptions, max_rows: int | None = None, as_text: bool = False
) -> Series:
    """The series in a file that must have only one."""
    many = ManyOptions(**options.model_dump(include=set(FileOptions.model_fields)))
    table = read_table(data, options.sheet, max_rows)
    layout = Layout.of(table, many, as_text, "set time to none to read it as one")
    if len(layout.values) > 1:
        raise InvalidError(
            f"set value to the column that holds the values: one of {names(layout.values)}"
        )
    return layout.series(options, as_text)[0]
