"""The columns of a file that a fit needs, as numbers, times or text."""

from typing import Any

from detector import DetectorError, fits
from service.documents import Document
from service.errors import InvalidError, as_invalid
from service.files import roles
from service.files.dates import is_date, read_times
from service.files.numbers import is_number, read_numbers
from service.files.series import Spelling
from service.files.table import Column, Table, names, read_table
from service.times import as_datetime64, in_zone

_NAME_COLUMNS = ("y", "x", "se", "source")


def read_columns(
    data: bytes, kind: str, options: Document, spelling: Spelling, max_rows: int | None = None
) -> tuple[dict[str, Any], Document]:
    """The data, and the options with `x` and `y` filled in where the file shows them."""
    with as_invalid(DetectorError):
        given = fits.parse_options(kind, options).model_dump()
    table, options = (
        roles.with_dates_joined(read_table(data, spelling.sheet, max_rows)),
        dict(options),
    )
    wanted = [given[option] for option in _NAME_COLUMNS if given.get(option)]
    columns = {name: table.column(name) for name in [*wanted, *(given.get("predictors") or ())]}
    time = columns.get(given.get("x") or "")
    if (
        "x" in given
        and "x" not in options
        and (time := roles.time_column(table, [*columns.values()]))
    ):
        columns[time.name], options["x"] = time, time.name
    if not given["y"] and kind != "ordinal":
        value, *others = roles.value_columns(table, [*columns.values()], bool(given.get("levels")))
        if others:
            raise InvalidError(f"set y to the column to fit: one of {names([value, *others])}")
        columns[value.name], options["y"] = value, value.name
    if kind == "ordinal" and not (given["y"] and given["predictors"] is not None):
        others = [own for own in table.columns if own not in columns.values()]
        unnamed = [own for own in others if own.name.isdecimal() and roles.is_counter(own)]
        columns |= {own.name: own for own in others if own not in unnamed}
    if time and not given.get("source"):
        roles.refuse_mixed_series(
            table, [time], [columns[options["y"]]], "set x to none to read it as one"
        )

    def read(name: str, column: Column) -> Any:
        if column is time and _is_dated(column, kind, bool(given["x"])):
            zone = given["timezone"]
            return as_datetime64(in_zone(read_times(column, spelling.dates), zone))
        labels = name == given.get("source") or (name == options.get("y") and given.get("levels"))
        return _values(table, column, spelling, bool(labels))

    return {name: read(name, column) for name, column in columns.items()}, options


def _is_dated(column: Column, kind: str, named: bool) -> bool:
    """`changepoints` takes years as numbers, and so too any numbers that it is pointed to."""
    if not roles.mostly(column, is_number):
        return True
    if kind == "changepoints":
        return not named and len(column.cells[0].partition(".")[0]) > 4
    return kind == "decomposition" or roles.holds_times(column, first=False)


def _values(table: Table, column: Column, spelling: Spelling, labels: bool) -> Any:
    if labels or not roles.mostly(column, lambda cell: is_number(cell) and not is_date(cell)):
        return column.words()
    return read_numbers(column, table.delimiter, spelling.decimal)
