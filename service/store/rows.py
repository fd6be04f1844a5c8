"""Rows of points and scores, and their two stored forms: an open tail and sealed blocks."""

import struct
from dataclasses import dataclass
from typing import Self

import cramjam
import numpy as np

from detector import Floats

BLOCK = 128  # rows in a block, and points between checkpoints: more is smaller and slower to load
TIME, VALUE, SCORE, OUTLIER, UPDATED_AT = range(5)
COLUMNS = 5

_ONE_POINT = struct.Struct("<2d")  # time and value
_ONE_MARK = struct.Struct("<3d")  # score, outlier and time of scoring
_POINT, _MARK = _ONE_POINT.size, _ONE_MARK.size
_ENTRY = struct.Struct("<II")
_FIRST_INDEX = struct.Struct(">Q")  # big-endian, so that blocks with equal times sort by index


@dataclass(slots=True)
class Rows:
    """Consecutive rows from index `first`, one to a row of `cells`. Pending scores are NaN."""

    first: int
    cells: Floats

    @property
    def stop(self) -> int:
        """The index after the last row."""
        return self.first + len(self.cells)

    def between(self, start: int, stop: int) -> "Rows":
        """The rows with an index in this range."""
        start = min(max(start, self.first), self.stop)
        return Rows(start, self.cells[start - self.first : max(stop - self.first, 0)])

    def after(self, older: "Rows") -> "Rows":
        """These rows, behind those of `older` that lead up to them."""
        older = older.between(0, self.first)
        if older.stop != self.first:
            return self
        return Rows(older.first, np.concatenate([older.cells, self.cells]))

    def during(self, earliest: float, latest: float) -> "Rows":
        """The rows with a timestamp in this range, both ends included."""
        times = self.cells[:, TIME]
        start, stop = times.searchsorted(earliest), times.searchsorted(latest, "right")
        return self.between(self.first + int(start), self.first + int(stop))


class Tail:
    """The rows that are not sealed yet. A point is added at once, and its *mark* when scored."""

    __slots__ = ("_marks", "_points", "_saved_marks", "_saved_points", "first")

    def __init__(self, first: int) -> None:
        self.first = first
        self._points, self._marks = bytearray(), bytearray()
        self._saved_points = self._saved_marks = 0

    @classmethod
    def unpack(cls, first: int, data: bytes) -> Self:
        """The tail whose `unsaved` entries were appended to make these bytes."""
        self, offset = cls(first), 0
        while offset < len(data):
            points, marks = _ENTRY.unpack_from(data, offset)
            start = offset + _ENTRY.size
            offset = start + points + marks
            self._points += data[start : start + points]
            self._marks += data[start + points : offset]
        self._saved_points, self._saved_marks = len(self._points), len(self._marks)
        return self

    @classmethod
    def holding(cls, rows: Rows, scored: int) -> Self:
        """An unsaved tail of these rows, padded at the front to start where a block would."""
        padding = np.full((rows.first % BLOCK, COLUMNS), np.nan)
        padding[:, TIME] = rows.cells[0, TIME] if len(rows.cells) else 0.0
        cells, self = np.concatenate([padding, rows.cells]), cls(rows.first - len(padding))
        self._points += cells[:, :SCORE].tobytes()
        self._marks += cells[: max(scored - self.first, len(padding)), SCORE:].tobytes()
        return self

    def add_points(self, times: Floats, values: Floats) -> None:
        """Append points."""
        self._points += np.array((times, values)).tobytes("F")

    def add_point(
        self, time: float, value: float, score: float, outlier: float, now: float
    ) -> None:
        """Append a point, and make the oldest pending row final."""
        self._points += _ONE_POINT.pack(time, value)
        self._marks += _ONE_MARK.pack(score, outlier, now)

    def add_marks(self, first: int, scores: Floats, outliers: Floats, now: float) -> None:
        """Make rows final, from index `first`. Those that are final already stay as they are."""
        marks = np.empty((len(scores), 3))
        marks[:, 0], marks[:, 1], marks[:, 2] = scores, outliers, now
        self._marks += marks[self.first + len(self._marks) // _MARK - first :].tobytes()

    def rows(self, start: int = 0, stop: int | None = None) -> Rows:
        """A copy of the rows in a range of indexes."""
        low = max(start - self.first, 0)
        high = len(self._points) // _POINT if stop is None else max(stop - self.first, 0)
        points = np.frombuffer(self._points[low * _POINT : high * _POINT]).reshape(-1, 2)
        marks = np.frombuffer(self._marks[low * _MARK : high * _MARK]).reshape(-1, 3)
        cells = np.empty((len(points), COLUMNS))
        cells[:, :SCORE] = points
        cells[: len(marks), SCORE:] = marks
        cells[len(marks) :, SCORE:] = np.nan
        return Rows(self.first + low, cells)

    def seal(self, stop: int) -> Rows:
        """Take out the rows before an index. What is left must then be saved afresh."""
        sealed = self.rows(self.first, stop)
        self._points = self._points[len(sealed.cells) * _POINT :]
        self._marks = self._marks[len(sealed.cells) * _MARK :]
        self._saved_points = self._saved_marks = 0
        self.first = stop
        return sealed

    def unsaved(self) -> bytes:
        """One entry with everything that has been added since the last."""
        points, marks = self._points[self._saved_points :], self._marks[self._saved_marks :]
        self._saved_points, self._saved_marks = len(self._points), len(self._marks)
        return _ENTRY.pack(len(points), len(marks)) + points + marks


def pack_blocks(rows: Rows) -> list[tuple[float, bytes]]:
    """Whole blocks, each with the time of its last row."""
    # Like bytes are put side by side (all first bytes of a column, then all second bytes), which
    # is what lets timestamps and rounded values compress.
    planes = rows.cells.view(np.uint8).reshape(-1, BLOCK, COLUMNS * 8).transpose(0, 2, 1)
    last_times = rows.cells[BLOCK - 1 :: BLOCK, TIME].tolist()
    return [
        (time, _FIRST_INDEX.pack(first) + bytes(cramjam.zstd.compress(block.tobytes(), level=1)))
        for first, time, block in zip(
            range(rows.first, rows.stop, BLOCK), last_times, planes, strict=True
        )
    ]


def join(blocks: list[bytes], tail: Tail) -> Rows:
    """The rows of consecutive blocks, and of the tail too if it follows on from them."""
    if not blocks:
        return tail.rows()
    raw = b"".join(bytes(cramjam.zstd.decompress(block[_FIRST_INDEX.size :])) for block in blocks)
    planes = np.frombuffer(raw, np.uint8).reshape(-1, COLUMNS * 8, BLOCK)
    cells = planes.transpose(0, 2, 1).copy().view(np.float64).reshape(-1, COLUMNS)
    rows = Rows(_FIRST_INDEX.unpack_from(blocks[0])[0], cells)
    return tail.rows().after(rows) if rows.stop == tail.first else rows
