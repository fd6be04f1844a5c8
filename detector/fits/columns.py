"""A fit's data: named columns, read as numbers, categories or places on an axis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from detector.compiling import Floats, Ints
from detector.errors import FitError, ObservationError
from detector.series import (
    as_column,
    as_numbers,
    as_seconds,
    as_time_column,
    is_missing,
    wall_clock,
)
from detector.settings import MAX_LEVELS

Data: TypeAlias = Mapping[str, Any]  # or a data frame
ColumnName = Annotated[str, Field(min_length=1, max_length=256)]
Read = TypeVar("Read")

DAY = 86_400


class Columns:
    """Checked access to the data. Every error names the option, the column and the row."""

    def __init__(self, data: Data) -> None:
        self._data = {str(name): data[name] for name in getattr(data, "columns", data)}
        self.names = list(self._data)
        lengths = {name: len(column) for name, column in self._data.items()}
        if len(set(lengths.values())) > 1:
            short, long = (pick(lengths, key=lengths.__getitem__) for pick in (min, max))
            raise FitError(
                f"column {short!r:.60} has {lengths[short]} rows, but {long!r:.60} has "
                f"{lengths[long]}"
            )
        self.rows = max(lengths.values(), default=0)
        if not self.rows:
            raise FitError("the data has no rows")

    def choose_y(self, y: str | None, *taken: str | None) -> str:
        """The column to fit: as given, or the only one that it could be."""
        free = [name for name in self.names if name not in taken]
        free = [name for name in free if name in ("y", "value")] or free
        if y is None and len(free) != 1:
            raise FitError(f"y: name the column to fit, one of {self._listed()}")
        return y or free[0]

    def _listed(self) -> str:
        return ", ".join(f"{name!r:.40}" for name in self.names[:20])

    def read(self, option: str, name: str, how: Callable[[Any], Read]) -> Read:
        """The column that an option names, through a function that may refuse a row."""
        if name not in self.names:
            raise FitError(f"{option}: there is no column {name!r:.60}, only {self._listed()}")
        try:
            return how(self._data[name])
        except TypeError:
            raise FitError(f"{option}: column {name!r:.60} has nested values") from None
        except ObservationError as error:
            raise FitError(f"{option}: column {name!r:.60}, {error}") from None

    def axis(self, x: str | None, timezone: str) -> "Axis":
        """The column that the option x names, or else the rows' indexes."""
        if x is None:
            return Axis(np.arange(self.rows, dtype=float))
        return self.read("x", x, lambda column: Axis.read(column, timezone))

    def categories(self, y: str, given: Sequence[Any] | None) -> tuple[list[str], Floats]:
        """The levels of the column to fit, as given or as found, and each row's place in them."""
        levels = [str(spelling(level)) for level in given or ()] or self.read("y", y, levels_in)
        if len(set(levels)) < len(levels):
            raise FitError("levels: one is given twice")
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise FitError(f"y: {y!r:.60} has {len(levels):,} categories, not 2 to {MAX_LEVELS}")
        return levels, self.read("y", y, lambda column: as_codes(column, levels))

    def is_text(self, option: str, name: str) -> bool:
        """Whether a column holds words. One that mixes them with numbers is refused."""
        column = self.read(option, name, as_column)
        if column.dtype.kind != "O":
            return False
        words = [isinstance(item, str) for item in column.tolist() if not is_missing(item)]
        if any(words) and not all(words):
            self.read(option, name, as_numbers)
        return any(words)


def spelling(item: Any) -> str | None:
    """A category's name, under which 1, 1.0 and "1" are the same."""
    if is_missing(item):
        return None
    return f"{item:.15g}" if isinstance(item, float) else str(item)


def levels_in(column: Any) -> list[str]:
    """The categories that occur, in their natural order."""
    items = {item for item in as_column(column).tolist() if not is_missing(item)}
    ordered = sorted(items, key=lambda item: (isinstance(item, str), item))
    return list(dict.fromkeys(str(spelling(item)) for item in ordered))


def as_codes(column: Any, levels: list[str]) -> Floats:
    """Each row's place among the levels; NaN where it is missing."""
    items, places = as_column(column).tolist(), {level: n for n, level in enumerate(levels)}
    codes: dict[Any, float] = {}
    for item in set(items):
        if (name := spelling(item)) is not None:
            if name not in places:
                known = ", ".join(f"{level!r:.30}" for level in levels[:20])
                reason = f"{name!r:.60} is not one of the levels: {known}"
                raise ObservationError(reason, items.index(item))
            codes[item] = places[name]
    return np.array(list(map(codes.get, items)), float)


@dataclass
class Axis:
    """Where each row is: a number, or Unix seconds if `dated`. NaN where that is missing."""

    places: Floats
    dated: bool = False
    timezone: str = "UTC"

    @classmethod
    def read(cls, column: Any, timezone: str) -> "Axis":
        """Numbers, datetimes or ISO 8601 text."""
        cells = as_time_column(column)
        if cells.dtype.kind == "M":
            present = ~np.isnat(cells)
        elif cells.dtype.kind == "O" and any(isinstance(item, str | date) for item in cells):
            cells = np.array([_moment(item, row) for row, item in enumerate(cells)], object)
            present = np.array([item is not None for item in cells])
        else:
            return cls(as_numbers(cells), False, timezone)
        seconds = np.full(len(cells), np.nan)
        seconds[present] = as_seconds(cells[present], timezone)
        return cls(seconds, True, timezone)

    @property
    def unit(self) -> int:
        """What distances along it are given in: for dates, days."""
        return DAY if self.dated else 1

    def in_order(self) -> tuple["Axis", Ints]:
        """The places that are not missing, sorted, and the row that each came from."""
        rows = np.flatnonzero(~np.isnan(self.places))
        rows = rows[self.places[rows].argsort(kind="stable")]
        return Axis(self.places[rows], self.dated, self.timezone), rows

    def days(self) -> Ints:
        """The local date of each place, counted from 1970. Numbers are taken as Unix seconds."""
        seconds = as_seconds(self.places, self.timezone)
        return (wall_clock(seconds, self.timezone) // DAY).astype(np.int64)

    def show(self, places: Any) -> list[Any]:
        """Places as a result gives them: numbers, or else dates or RFC 3339 times."""
        places = np.asarray(places, float)
        if not self.dated:
            whole = not (places % 1).any() and not (np.abs(places) > 2**53).any()
            return list((places.astype(np.int64) if whole else places).tolist())
        moments = np.rint(places * 1e6).astype(np.int64).view("datetime64[us]")
        if not (self.places[:1000] % DAY).any() and not (places % DAY).any():
            return list(np.datetime_as_string(moments, "D").tolist())
        unit: Any = "us" if (self.places[:1000] % 1).any() else "s"
        return list(np.datetime_as_string(moments, unit, "UTC").tolist())


def _moment(item: Any, row: int) -> datetime | None:
    if is_missing(item):
        return None
    try:
        return item if isinstance(item, datetime) else datetime.fromisoformat(str(item))
    except ValueError:
        raise ObservationError(f"{item!r:.60} is not a date in ISO 8601", row) from None
