"""Columns as CSV."""

import csv
import io
from typing import Any

import orjson

from service.documents import Document, to_json

_ROWS_AT_ONCE = 2000  # these library calls hold the GIL, so each is kept short
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def to_csv(columns: Document, header: bool = True) -> str:
    """The cells that JSON would have, with a blank for null."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([map(_inert, columns)] * header)
    for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
        some = [column[start : start + _ROWS_AT_ONCE] for column in columns.values()]
        cells = (map(_inert, column) for column in orjson.loads(to_json(some)))
        writer.writerows(zip(*cells, strict=True))
    return text.getvalue()
