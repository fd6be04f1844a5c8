"""Which of a table's columns holds the time, and which the values."""

import re
from dataclasses import replace
from itertools import chain, combinations
from typing import Any

import numpy as np

from service.errors import InvalidError
from service.files.dates import is_date
from service.files.numbers import is_number
from service.files.table import MISSING, Column, Table, names

_TIME_NAME = re.compile(
    r"(.*[\W_])?(timestamp|datetime|date|epoch)([\W_].*)?|time|ts|ds|year|month|day|.*_at", re.I
)
_COUNTER_NAME = re.compile(r"index|idx|i|n|t|x|row|step|id|#|__index_level_0__|\d+", re.I)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.I)
VALUE_NAME = re.compile(r"values?|y", re.I)
_EARLIEST_EPOCH = 3e8  # 1979: smaller numbers in a column that is not plainly named are no times
_PART_OF_A_DATE = re.compile(
    r"(year|month|(date|day)([\W_]?of[\W_]?(month|week|year)\d?)?|weekday)", re.I
)
_DAY_NAME = re.compile(r"day|(date|day)[\W_]?of[\W_]?month", re.I)
_LABEL_NAMES = [
    re.compile(r"(.*[\W_])?(commit|sha1?|hash|rev|revision)([\W_]?(id|sha|hash))?", re.I),
    re.compile(r"(version|release|tag|build|run|label)([\W_]?(id|no|number))?", re.I),
]
_SAMPLE, _MIXED_SAMPLE = 50, 20_000


def _sample(column: Column) -> list[str]:
    step = max(len(column.cells) // _SAMPLE, 1)
    cells = column.cells[:_SAMPLE] + column.cells[::step]
    return [cell for cell in cells if cell.casefold() not in MISSING]


def mostly(column: Column, test: Any) -> bool:
    """Whether most of a sample of the cells pass a test."""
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


def holds_times(column: Column, first: bool) -> bool:
    """Whether a column's name and cells are those of times."""
    named = bool(_TIME_NAME.fullmatch(column.name))
    if not mostly(column, is_number):
        return mostly(column, is_date) or (named and any(map(str.isdigit, column.cells[0])))
    headless = first and column.name == "1"
    try:
        numbers = np.array(_sample(column) if named or headless else [0], np.float64)
    except ValueError:  # as with a decimal comma
        return False
    if numbers.min() >= 1000 and re.search("timestamp|epoch|date|year", column.name, re.I):
        return True
    if named and numbers.min() > _EARLIEST_EPOCH and np.ptp(numbers) < numbers.min():
        return column.name.casefold() != "time" or _direction(column) != 0  # or it is a duration
    dates = 1000 <= numbers.min() <= numbers.max() < 3000 or numbers.min() > 19_000_000
    if dates or (named and re.search("timestamp|date", column.name, re.I)):
        return _ordered_numbers(column) is not None
    return False


def _direction(column: Column) -> int:
    """1 if a column's numbers mostly rise, -1 if they mostly fall, and otherwise 0."""
    try:
        signs = np.sign(np.diff(np.array(column.cells[:_MIXED_SAMPLE], np.float64)))
    except ValueError:
        return 0
    return int(np.sign(signs.sum())) if abs(signs.sum()) > 0.7 * np.count_nonzero(signs) else 0


def counts_down(column: Column) -> bool:
    """Whether labels are numbers that fall, as builds' do in a file that is newest first."""
    return _direction(column) < 0


def _could_be_labels(column: Column) -> bool:
    """Numbers are measurements, whatever their name, unless they are in order."""
    return not mostly(column, is_number) or _direction(column) != 0


def with_dates_joined(table: Table) -> Table:
    """A table that has a year, a month and a day gains a column `date`, unless it has one."""
    named = {column.name.casefold(): column for column in table.columns}
    day = next((own for own in table.columns if _DAY_NAME.fullmatch(own.name)), None)
    if day and {"year", "month"} <= set(named) and not {"date", "hour"} & set(named):
        parts = (named["year"].cells, named["month"].cells, day.cells)
        if all(cells[0].isdecimal() for cells in parts):
            cells = [f"{y}-{m:0>2}-{d:0>2}" for y, m, d in zip(*parts, strict=True)]
            table.columns.append(Column("date", cells, day.lines))
    return table


def time_column(table: Table, taken: list[Column]) -> Column | None:
    """The column of times, if any of those that are not taken is one."""
    if len(table.columns) == 1:
        return None
    found = [
        column
        for position, column in enumerate(table.columns)
        if column not in taken and holds_times(column, first=position == 0)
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
    others = [c for c in table.columns if c is not best and _TIME_NAME.fullmatch(c.name)]
    if best and others and len(best.cells) > max(20, len(set(best.cells)) * 4):
        raise InvalidError(
            f"the time seems to be split over the columns {names([best, *others])}: join "
            "them, or set time (a fit's x) to one of them or to none"
        )
    return best


def label_column(table: Table, taken: list[Column], values_named: bool) -> Column | None:
    """A column that names each row, such as the commit. It is never the only one left."""
    free = [column for column in table.columns if column not in taken]
    found = (own for pattern in _LABEL_NAMES for own in free if pattern.fullmatch(own.name))
    return next(filter(_could_be_labels, found), None) if len(free) > 1 or values_named else None


def refuse_mixed_series(
    table: Table, keys: list[Column], values: list[Column], remedy: str
) -> None:
    """Refuse a file that holds several series, told apart by a column of a few names."""
    groups = chain(
        (_recurs_for(table, key, values) for key in keys), [_alternates(table, keys, values[0])]
    )
    if group := next(filter(None, groups), None):
        raise InvalidError(
            f"the file holds several series, one for each {names(group)}: split it, or {remedy}"
        )


def _alternates(table: Table, keys: list[Column], value: Column) -> list[Column]:
    """A column of text that the values jump with, and are far smoother within."""
    words = replace(value, cells=value.cells[:_MIXED_SAMPLE]).words()
    try:
        numbers = np.array([cell or "nan" for cell in words], np.float64)
    except ValueError:
        return []
    for column in table.columns:
        if column in keys or _PART_OF_A_DATE.fullmatch(column.name) or mostly(column, is_number):
            continue
        kinds, codes = np.unique(column.cells[:_MIXED_SAMPLE], return_inverse=True)
        turns = codes[1:] != codes[:-1]
        weekdays = {"mon", "fri"} <= {kind[:3].lower() for kind in kinds}
        if len(kinds) * 4 <= len(codes) and turns.sum() > 4 * len(kinds) and not weekdays:
            between = np.abs(np.diff(numbers))[turns]
            within = np.abs(np.diff(numbers[codes.argsort(kind="stable")]))
            if np.median(np.nan_to_num(between)) > 4 * np.quantile(np.nan_to_num(within), 0.7):
                return [column]
    return []


def _recurs_for(table: Table, key: Column, values: list[Column]) -> list[Column]:
    """The columns whose values each time or label recurs once for."""
    keys = key.cells[:_MIXED_SAMPLE]
    if len(set(keys)) * 1.2 > len(keys):
        return []
    few = [
        column
        for column in table.columns
        if column is not key
        and not (column in values and len(set(column.cells[:_MIXED_SAMPLE])) > 50)
        and not (column in values and len(values) == 1)
        and 1 < len(set(column.cells[:_MIXED_SAMPLE])) <= len(keys) / 3
    ]
    for group in [*([column] for column in few), *map(list, combinations(few[:8], 2))]:
        if len(set(zip(keys, *(own.cells for own in group), strict=False))) > 0.98 * len(keys):
            return group
    return []


def is_counter(column: Column) -> bool:
    """Whether a column only numbers the rows."""
    named = _COUNTER_NAME.fullmatch(column.name) or _TIME_NAME.fullmatch(column.name)
    numbers = _ordered_numbers(column) if named else None
    return (
        numbers is not None and len(set(np.diff(numbers).round(9))) <= 1 and bool(np.ptp(numbers))
    )


def value_columns(table: Table, taken: list[Column], as_text: bool) -> list[Column]:
    """The columns, of those that are not taken, that could be values."""
    found = [column for column in table.columns if column not in taken]
    if not found:
        raise InvalidError(f"no column is left for the values, of {names(table.columns)}")
    for keep in (
        lambda column: VALUE_NAME.fullmatch(column.name),
        lambda column: _sample(column) and as_text != mostly(column, is_number),
        lambda column: not is_counter(column),
        lambda column: not _PART_OF_A_DATE.fullmatch(column.name),
    ):
        found = [column for column in found if keep(column)] or found
    return found
