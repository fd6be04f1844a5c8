"""A column of text as timestamps, in the common spellings of dates."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from service.errors import InvalidError
from service.files.table import Column
from service.times import Times, parse_times

DateStyle = Literal["dmy", "mdy", "serial", "unix"]

_SERIAL_1970 = 25_569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"""
    (?:[\sT,_]+ (?P<hour>\d\d?) [:.] (?P<minute>\d\d) (?:[:.] (?P<second>\d\d) (?P<part>[.,]\d+)?)?
       \s* (?P<half>[ap]\.?m\.?)? \s* (?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d)?)?
"""
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DATES = (
    r"(?P<year>\d{4}) (?:[-/.] (?P<month>\d\d?) (?:[-/.] (?P<day>\d\d?))?)?",
    r"(?P<year>\d{4}) [-\s]? Q (?P<quarter>[1-4])",
    r"(?P<one>\d\d?) [-/.] (?P<two>\d\d?) [-/.] (?P<year>\d{4}|\d\d)",
    rf"(?:[a-z]{{3,9}},\s+)? (?P<day>\d\d?) \.?[-\s]* {_MONTH} [-,\s]* (?P<year>\d{{4}}|\d\d)",
    rf"(?:[a-z]{{3,9}},\s+)? {_MONTH} \s+ (?P<day>\d\d?) (?:st|nd|rd|th)? ,?\s+ (?P<year>\d{{4}})",
    rf"{_MONTH} [-\s]+ (?P<year>\d{{4}})",
)
_AS_GIT_DOES = r"""
    [a-z]{3} \s (?P<month>[a-z]{3}) \s+ (?P<day>\d\d?)
    \s (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)
    \s (?:UTC\s)? (?P<year>\d{4}) (?:\s (?P<zone>[+-]\d{4}))?
"""
_RUN_TOGETHER = r"""
    (?P<year>(?:19|20)\d\d) (?P<month>0[1-9]|1[0-2])
    (?: (?P<day>[0-3]\d) (?: (?P<hour>[01]\d|2[0-3]) (?P<minute>[0-5]\d)? (?P<second>[0-5]\d)?)?)?
"""
_FORMS = [
    re.compile(form, re.VERBOSE | re.IGNORECASE)
    for form in (*(date + _CLOCK for date in _DATES), _AS_GIT_DOES, _RUN_TOGETHER)
]
_WEEK = re.compile(r"\d{4}-W\d\d(-\d)?")
_NUMBER = re.compile(r"-?\d+(\.\d*)?(e\+?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"(\d{4}|\d{8})\.0*")


def is_date(cell: str) -> bool:
    """Whether a cell is written as a date, rather than as a number that might be one."""
    return not _NUMBER.fullmatch(cell) and bool(_fields(cell) or _WEEK.fullmatch(cell))


def _fields(cell: str) -> dict[str, str | None] | None:
    return next((found.groupdict() for form in _FORMS if (found := form.fullmatch(cell))), None)


def read_times(column: Column, style: DateStyle | None) -> Times:
    """Dates, bare years, or Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    cells = column.cells
    if _WHOLE.fullmatch(cells[0]) and all(
        map(_WHOLE.fullmatch, cells)
    ):  # as a year's float is saved
        cells = [cell.partition(".")[0] for cell in cells]
        column = replace(column, cells=cells)
    if "" in cells:
        raise column.fault(cells.index(""), "is blank, and every row needs its time")
    try:
        if not _NUMBER.fullmatch(cells[0]):
            with contextlib.suppress(InvalidError):
                return parse_times(cells)
        elif style in ("unix", "serial") or not all(map(_is_calendar, cells)):
            return _from_numbers(column, style)
        day_first = (style or _order(column)) == "dmy"
        return parse_times(_each(column, lambda cell: _spelled(cell, day_first)))
    except InvalidError as error:
        if error.row is None:
            raise
        raise column.fault(error.row, "is not a date or a time") from None


def _is_calendar(cell: str) -> bool:
    """Whether a number is a year, or a date whose parts are run together."""
    return (len(cell) == 4 and cell.isdecimal() and "1000" <= cell < "3000") or bool(
        _FORMS[-1].fullmatch(cell)
    )


def _each(column: Column, read: Callable[[str], object]) -> list[object]:
    items = []
    for position, cell in enumerate(column.cells):
        try:
            items.append(read(cell))
        except ValueError:
            raise column.fault(position, "is not a date or a time") from None
    return items


def _from_numbers(column: Column, style: DateStyle | None) -> Times:
    numbers = np.array(_each(column, float))
    if style == "serial":  # days on the wall clock, as spreadsheets count them
        seconds = parse_times(np.rint((numbers - _SERIAL_1970) * 86_400).tolist()).seconds
        return Times(seconds, np.ones(len(seconds), bool))
    if style != "unix" and ((numbers >= 1000) & (numbers < 3000)).all():  # years and their parts
        starts, ends = (
            (numbers.astype(int) + n - 1970).astype("M8[Y]").astype("M8[s]").astype(float)
            for n in (0, 1)
        )
        return Times(np.rint(starts + numbers % 1 * (ends - starts)), np.ones(len(numbers), bool))
    if style != "unix" and ((numbers > 10_000) & (numbers < 80_000)).all():
        reason = "may be a spreadsheet's date or Unix seconds: set dates to serial or unix"
        raise column.fault(0, reason)
    # The unit is the coarsest that does not put the times past the year 5000.
    size = np.nanmedian(np.abs(numbers))
    unit: float = next((unit for unit in (1, 1e3, 1e6) if size < unit * 1e11), 1e9)
    return parse_times((numbers / unit).tolist())


def _order(column: Column) -> DateStyle | None:
    """Which of day and month comes first, where some date shows it."""
    two_ways = None
    for position, cell in enumerate(column.cells):
        if found := _FORMS[2].fullmatch(cell):
            one, two = int(found["one"]), int(found["two"])
            if max(one, two) > 12:
                return "dmy" if one > 12 else "mdy"
            if two_ways is None and one != two:
                two_ways = position
    if two_ways is not None:
        raise column.fault(two_ways, "may have the day or the month first: set dates to dmy or mdy")
    return None


def _spelled(cell: str, day_first: bool) -> datetime:
    if (found := _fields(cell)) is None:
        return datetime.fromisoformat(cell)
    fields = {name: text.lower() for name, text in found.items() if text}
    if "one" in fields:
        fields["day"], fields["month"] = (
            fields[k] for k in ("one", "two")[:: 1 if day_first else -1]
        )
    month = fields.get("month") or str(int(fields.get("quarter", 1)) * 3 - 2)
    year, hour = int(fields["year"]), int(fields.get("hour", 0))
    if len(fields["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX reads them
    if "half" in fields:
        hour = hour % 12 + (12 if fields["half"][0] == "p" else 0)
    zone = fields.get("zone")
    return datetime(
        year,
        int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1,
        int(fields.get("day", 1)),
        hour,
        int(fields.get("minute", 0)),
        int(fields.get("second", 0)),
        int(fields.get("part", ".")[1:7].ljust(6, "0")),
        (zone and (datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else UTC)) or None,
    )
