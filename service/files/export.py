"""Columns as CSV."""

import csv
import io
from typing import Any

import orjson

from service.documents import Document, to_json

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def to_csv(columns: Document) -> str:
    """The cells that JSON would have, with a blank for null."""
    plain = orjson.loads(to_json(columns))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, plain))
    writer.writerows(zip(*(map(_inert, column) for column in plain.values()), strict=True))
    return text.getvalue()
