"""Files that are not delimited text, as cells of text, so that one set of rules reads them all."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterable
from datetime import date, time
from typing import Any

from service.errors import InvalidError, TooLargeError

_INFLATED_BYTES_A_CELL = 64  # of XML, or of Parquet's pages


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")  # so that a clock time can be joined
    return "" if value is None else str(value).strip()


def _check(cells: float, most_cells: float) -> None:
    if cells > most_cells:
        raise TooLargeError(f"a file may have {most_cells:,.0f} cells at most")


def workbook_rows(data: bytes, sheet: str | None, most_cells: float) -> list[list[str]]:
    """The rows of an xlsx file's sheet: the one that is named, or else its only one with data."""
    import openpyxl  # slow to import, and only this needs it

    try:
        inflated = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _check(inflated / _INFLATED_BYTES_A_CELL, most_cells)
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            found, cells = dict[str, list[list[str]]](), 0
            for each in book.worksheets:
                if sheet is None or each.title.casefold() == sheet.casefold():
                    each.reset_dimensions()  # writers misstate them
                    rows = found.setdefault(each.title, [])
                    for row in each.iter_rows(values_only=True):
                        _check(cells := cells + len(row) + 1, 2 * most_cells)
                        rows.append(list(map(_cell, row)))
    except TooLargeError:
        raise
    except Exception as error:  # it raises whatever its parts do
        raise InvalidError(
            f"this is not an xlsx workbook that can be read: {error!r:.200}"
        ) from None
    filled = [title for title, rows in found.items() if any(map(any, rows))]
    if len(filled) > 1 or not found:
        titles = ", ".join(f"{title!r:.40}" for title in (filled or book.sheetnames)[:20])
        raise InvalidError(f"set sheet to one of {titles}")
    rows = found[filled[0]] if filled else []
    width = max(map(len, rows), default=0)
    _check(width * len(rows), most_cells)
    return [row + [""] * (width - len(row)) for row in rows]


def parquet_columns(data: bytes, most_cells: float) -> dict[str, list[str]]:
    """A Parquet file's columns."""
    import pyarrow  # slow to import, and only this needs it
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(pyarrow.BufferReader(data))
        inflated = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        _check(
            max(about.num_rows * about.num_columns, inflated / _INFLATED_BYTES_A_CELL), most_cells
        )
        # As dictionaries, a long text that is repeated takes its room only once.
        names = [about.schema.column(number).path for number in range(about.num_columns)]
        table = (
            parquet.ParquetFile(pyarrow.BufferReader(data), read_dictionary=names).read().flatten()
        )
        return {
            name: [cell for chunk in column.chunks for cell in _arrow_cells(chunk)]
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise InvalidError(f"this is not a Parquet file that can be read: {error!s:.200}") from None


def _arrow_cells(array: Any) -> Iterable[str]:
    import pyarrow

    if pyarrow.types.is_nested(array.type):
        return ["[...]"] * len(array)
    if pyarrow.types.is_duration(array.type):
        return (_cell(None if span is None else span.total_seconds()) for span in array.to_pylist())
    if pyarrow.types.is_dictionary(array.type):
        words = list(_arrow_cells(array.dictionary))
        return ["" if at is None else words[at] for at in array.indices.to_pylist()]
    if pyarrow.types.is_timestamp(array.type):
        array = array.cast(pyarrow.timestamp("us", array.type.tz), safe=False)
    if pyarrow.types.is_float32(array.type):  # or 0.1 would come out as 0.10000000149
        array = array.cast(pyarrow.string())
    return map(_cell, array.to_pylist())


def _flat(record: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, _cell(value)


def json_columns(text: str, most_cells: float) -> tuple[dict[str, list[str]], list[int]]:
    """The columns of JSON Lines, and the line of each row. Nested names are joined with dots."""
    _check(text.count(":"), 4 * most_cells)
    records, lines = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            if line.strip():
                records.append(dict(_flat(json.loads(line))))
                lines.append(number)
        except (ValueError, AttributeError, RecursionError):
            raise InvalidError(f"line {number} is not a JSON object, as JSON Lines needs") from None
    names = dict.fromkeys(name for record in records for name in record)
    _check(len(names) * len(records), most_cells)
    return {name: [record.get(name, "") for record in records] for name in names}, lines
