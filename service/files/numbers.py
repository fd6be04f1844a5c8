"""A column of text as numbers, in whichever way its writer's locale spells them."""

import re
from typing import Literal

import numpy as np

from detector import Floats
from service.files.table import MISSING, Column

DecimalMark = Literal[".", ","]

_SPACES = str.maketrans("−", "-", " \u00a0\u202f'’$€£%")  # noqa: RUF001
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})?|0|")
_FORMS = {
    ".": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}


def _bare(cell: str) -> str:
    cell = cell.translate(_SPACES)
    return f"-{cell[1:-1]}" if cell.startswith("(") and cell.endswith(")") else cell


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(form.fullmatch(_bare(cell)) for form in _FORMS.values())


def _grouped(cells: list[str], delimiter: str) -> bool:
    """Whether numbers such as 901 and 1.350 may have a dot between their thousands."""
    if delimiter == "," or not all(_THOUSANDS.fullmatch(cell) for cell in cells):
        return False
    return any(cell.isdecimal() and len(cell) == 3 for cell in cells)


def read_numbers(column: Column, delimiter: str, decimal: DecimalMark | None) -> Floats:
    """NaN where a cell is missing. Text, or a mark that could be read two ways, is refused."""
    cells = column.cells
    if decimal == "." or (decimal is None and delimiter != ";" and not _grouped(cells, delimiter)):
        try:
            numbers = np.array(["nan" if cell in ("", ".") else cell for cell in cells], np.float64)
        except ValueError:
            pass
        else:
            return _finite(column, numbers)
    present = {p: _bare(cell) for p, cell in enumerate(cells) if cell.casefold() not in MISSING}
    mark = decimal or _decimal_mark(column, present, delimiter)
    numbers = np.full(len(cells), np.nan)
    grouping = "," if mark == "." else "."
    for position, cell in present.items():
        if not _FORMS[mark].fullmatch(cell):
            hint = f" with {mark!r} as its decimal mark" if is_number(cell) else ""
            raise column.fault(position, f"is not a number{hint}; leave a missing value blank")
        numbers[position] = float(cell.replace(grouping, "").replace(",", "."))
    return _finite(column, numbers)


def _finite(column: Column, numbers: Floats) -> Floats:
    if (infinite := np.isinf(numbers)).any():
        raise column.fault(int(infinite.argmax()), "is not a finite number")
    return numbers


def _decimal_mark(column: Column, present: dict[int, str], delimiter: str) -> DecimalMark:
    two_ways = None
    for position, cell in present.items():
        point, comma = (bool(_FORMS[mark].fullmatch(cell)) for mark in ".,")
        if point != comma:
            return "." if point else ","
        if point and two_ways is None and ("." in cell or "," in cell):
            two_ways = position
    if two_ways is not None and (delimiter != "," or len(column.cells) == 1):
        raise column.fault(
            two_ways, "may have a decimal mark or a thousands separator: set decimal"
        )
    return "."
