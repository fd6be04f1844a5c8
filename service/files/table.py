"""From a file's bytes to named columns of text."""

import csv
import io
import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from operator import itemgetter

import charset_normalizer

from service.errors import EmptyError, InvalidError, TooLargeError
from service.files import formats

_DELIMITERS = "\t;|,"  # in order of preference: a comma may also be a decimal mark
_SAMPLE_ROWS = 200
_CELLS_A_ROW = 4  # on average, in a file that has the most rows allowed
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

MISSING = frozenset({"", ".", "-", "na", "n/a", "#n/a", "nan", "null"})
_LOOKS_LIKE_DATA = re.compile(r"[-+−(]?[$€£]?[.,]?\d[\d\s.,:/'’TZeE+-]*\)?%?")  # noqa: RUF001


@dataclass(eq=False)
class Column:
    """A column's name, and its cells with the file's line for each."""

    name: str
    cells: list[str]
    lines: list[int]

    def words(self) -> list[str | None]:
        """The cells as they are written, with None for those that are missing."""
        return [None if cell.casefold() in MISSING else cell for cell in self.cells]

    def fault(self, position: int, reason: str) -> InvalidError:
        """An error that points at one cell."""
        cell = self.cells[position]
        where = f"line {self.lines[position]}, column {self.name!r:.60}"
        return InvalidError(f"{where}: {cell!r:.60} {reason}")


@dataclass
class Table:
    """Columns of one length."""

    columns: list[Column]
    delimiter: str

    def column(self, name: str) -> Column:
        """A column by its name in any case, or by its number from 1."""
        for key in (str, str.casefold):
            if found := [c for c in self.columns if key(c.name) == key(name.strip())]:
                if len(found) > 1:
                    raise InvalidError(f"{len(found)} columns are named {name!r}: give a number")
                return found[0]
        if name.isdecimal() and 0 < int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise InvalidError(f"there is no column {name!r:.60}; the file has {names(self.columns)}")

    def several(self, listed: str | None) -> list[Column]:
        """Columns by their names, with commas between them."""
        if listed and any(column.name.casefold() == listed.casefold() for column in self.columns):
            return [self.column(listed)]
        return [self.column(name) for name in listed.split(",")] if listed else []


def names(columns: list[Column]) -> str:
    """Columns' names, for a message."""
    return ", ".join(f"{column.name!r:.40}" for column in columns[:20])


def read_table(
    data: bytes, sheet: str | None = None, max_rows: int | None = None, delimiter: str = ""
) -> Table:
    """Title lines above the header and blank rows are passed over. Nothing else is."""
    most_cells = math.inf if max_rows is None else _CELLS_A_ROW * max_rows
    if data.startswith(b"PK\3\4"):
        rows = formats.workbook_rows(data, sheet, most_cells)
        return _from_rows(rows, list(range(1, len(rows) + 1)), ",", max_rows)
    if data.startswith(b"PAR1"):
        return _from_columns(formats.parquet_columns(data, most_cells), None, max_rows)
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    text = "" if decoded is None else str(decoded)
    if decoded is None or "\0" in text:
        raise InvalidError(
            "this is not xlsx, Parquet, or a text file in UTF-8, UTF-16 or Windows-1252"
        )
    if text[:1000].lstrip().startswith(("{", "[{", "[\n")):
        return _from_columns(*formats.json_columns(text, most_cells), max_rows)
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _fit(text, mark))
    if text.count(delimiter) > most_cells:
        raise TooLargeError(f"a file may have {most_cells:,} cells at most")
    limit = None if max_rows is None else max_rows + _SAMPLE_ROWS
    return _from_rows(*_split(text, delimiter, limit), delimiter, max_rows)


def _from_columns(
    named: dict[str, list[str]], lines: list[int] | None, max_rows: int | None
) -> Table:
    count = max(map(len, named.values()), default=0)
    if not count:
        raise EmptyError("the file has no rows")
    if max_rows is not None and count > max_rows:
        raise TooLargeError(f"a file may have {max_rows:,} rows at most")
    lines = lines or list(range(1, count + 1))
    return Table([Column(name.strip(), cells, lines) for name, cells in named.items()], ",")


def _from_rows(
    rows: list[list[str]], lines: list[int], delimiter: str, max_rows: int | None
) -> Table:
    filled = list(compress(range(len(rows)), map(any, rows)))
    if not filled:
        raise EmptyError("the file is empty")
    width = _usual_width([rows[position] for position in filled[:_SAMPLE_ROWS]])
    start, header = _find_start(rows, filled, width)
    width = len(header) or width
    # With one column, a blank line between values is how a missing one is saved.
    spaced = len(filled) > 2 and all(b - a > 1 for a, b in pairwise(filled))
    kept: Sequence[int] = range(start, filled[-1] + 1)
    if width > 1 or spaced:
        kept = filled[bisect_left(filled, start) :]
    if not kept:
        raise EmptyError("the file has a header but no rows")
    if max_rows is not None and (len(kept) > max_rows or len(rows) >= max_rows + _SAMPLE_ROWS):
        raise TooLargeError(f"a file may have {max_rows:,} rows at most")
    rows, lines = list(map(rows.__getitem__, kept)), list(map(lines.__getitem__, kept))
    uneven = set(map(len, rows)) != {width}
    for row, line in zip(rows, lines, strict=True) if uneven else ():
        if len(row) > width and any(row[width:]):
            raise InvalidError(
                f"line {line} has {len(row)} cells, but the table has {width} columns"
            )
        row += [""] * (width - len(row))
    cells = (list(map(itemgetter(place), rows)) for place in range(width))
    columns = [
        Column(name or str(number), column, lines)
        for number, (name, column) in enumerate(zip(header or [""] * width, cells, strict=False), 1)
        if name or any(column)
    ]
    return Table(columns, delimiter)


def _split(text: str, delimiter: str, limit: int | None) -> tuple[list[list[str]], list[int]]:
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    rows, lines = [], []
    try:
        for row in islice(reader, limit):
            rows.append([*map(str.strip, row)])
            lines.append(reader.line_num)
    except csv.Error as error:
        raise InvalidError(f"line {reader.line_num} is not valid CSV: {error}") from None
    return rows, lines


def _usual_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, reversed(rows)))
    return counts.most_common(1)[0][0]


def _fit(text: str, delimiter: str) -> bool:
    """Whether a delimiter splits most rows. If none does, the first leaves them whole."""
    sample = text[: csv.field_size_limit()]  # or a wrong delimiter could make too long a cell
    rows = [row for row in _split(sample, delimiter, _SAMPLE_ROWS)[0] if any(row)]
    if not rows or _usual_width(rows) == 1:
        return False
    # Under a header of one cell, commas are decimal marks or thousands separators.
    bare = all(re.fullmatch(r"-?[\d.]+", cell) for row in rows[1:] for cell in row)
    return not (delimiter == "," and bare and len(rows[0]) == 1)


def _is_data(row: list[str]) -> bool:
    return any(_LOOKS_LIKE_DATA.fullmatch(cell) for cell in row)


def _names_numbers(top: list[str], *below: list[str]) -> bool:
    """Whether a row such as "day,2024,2025" or "commit,50%,99%" is a header."""
    if _is_data(top[:1]) or not top[0] or top[0].casefold() in MISSING or not _is_data(top):
        return False
    shares = all(cell.endswith("%") for cell in top[1:]) and not any(
        "%" in "".join(r) for r in below
    )
    return len(top) == len(below[0]) and (shares or all(_is_data(row[:1]) for row in below))


def _find_start(rows: list[list[str]], filled: list[int], width: int) -> tuple[int, list[str]]:
    """The first row of data, and the header above it if there is one."""
    sample = filled[:_SAMPLE_ROWS]
    # A title's few lines may be of any shape, if a blank one parts them from the header.
    for lines, (before, after) in enumerate(pairwise(sample[:6]), 1):
        whole = width > 1 and sum(map(bool, rows[after])) >= width and not _is_data(rows[after])
        headed = sum(map(bool, rows[sample[0]])) >= width  # then a data row's text is no header
        begun = headed and all(_is_data(rows[p][:1]) for p in sample[1:lines] or [0])
        if whole and after - before > 1 and not begun:
            sample = sample[lines:]
            break
    if len(sample) > 2 and _names_numbers(*(rows[p] for p in sample[:3])):
        return sample[0] + 1, rows[sample[0]]
    wide = [p for p in sample if len(rows[p]) >= width and not rows[p][0].startswith("#")] or sample
    # A title, as a spreadsheet saves it, is one cell and then blanks.
    several = [p for p in wide if sum(map(bool, rows[p])) > 1]
    first_data = next((p for p in wide if _is_data(rows[p])), None)
    if first_data is None:  # a table of text
        header = (several or wide)[0]
        return header + 1, rows[header]
    above = [p for p in wide if p < first_data]
    named = [p for p in above if not all(cell.casefold() in MISSING for cell in rows[p])]
    if not named:
        return wide[0], []
    header = max(named, key=lambda p: (sum(map(bool, rows[p])), p if width == 1 else -p))
    return header + 1, rows[header]
