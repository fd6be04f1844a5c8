"""The use case that finds a file's changes without storing anything."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from detector import (
    WARMUP,
    Change,
    Detector,
    DetectorError,
    Floats,
    ObservationError,
    Result,
    Settings,
    detect,
    parse_settings,
)
from service.documents import Document, change_document
from service.errors import InvalidError, as_invalid
from service.files.series import Series
from service.times import as_datetime64

FEWEST_POINTS = WARMUP  # with fewer, finding no change says little


def checked_settings(given: dict[str, Any]) -> Settings:
    """The detector's settings, from a user's."""
    with as_invalid(DetectorError):
        return parse_settings(given)


@dataclass
class Finding:
    """One series in time order, and what was found in it."""

    name: str
    values: Any
    numbers: Floats  # the values as the detector took them
    times: Floats | None
    label_name: str | None
    labels: list[str] | None
    result: Result
    timezone: str

    @property
    def points(self) -> int:
        """Those that are not missing."""
        return int(np.count_nonzero(~np.isnan(self.numbers)))

    def document(self, change: Change) -> Document:
        """A change as JSON."""
        label = {"label": self.labels[change.index]} if self.labels else {}
        return change_document(change, self.name, self.timezone) | label

    def columns(self, rows: Any) -> Document:
        """Some rows with their scores."""
        columns: Document = {"stream": [self.name] * len(rows), "index": rows}
        if self.times is not None:
            columns["timestamp"] = as_datetime64(self.times[rows])
        if self.labels:
            columns["label"] = [self.labels[row] for row in rows]
        text = isinstance(self.values, list)
        columns["value"] = [self.values[row] for row in rows] if text else self.values[rows]
        return columns | {"score": self.result.scores[rows], "outlier": self.result.outliers[rows]}

    def top(self, share: float) -> Any:
        """The rows of the highest-scoring share of the scored points, highest first."""
        scored = np.flatnonzero(~np.isnan(self.result.scores))
        count = int(np.ceil(round(share * len(scored), 9)))
        return scored[np.argsort(-self.result.scores[scored], kind="stable")[:count]]


def find_changes(
    found: list[Series], settings: Settings, progress: Callable[[float], None] = lambda _: None
) -> list[Finding]:
    """Run the detector over each series."""
    findings, encode = [], Detector(settings).encode
    for number, series in enumerate(found):
        progress(number / len(found))
        values, times, rows = series.in_order(settings.timezone)
        try:
            numbers, result = encode(values), detect(values, times, **dict(settings))
        except ObservationError as error:
            where = "" if error.row is None else f"row {rows[error.row] + 1} of the data, "
            raise InvalidError(f"{where}{series.name!r:.60}: {error.reason}") from None
        column = series.labels
        label_name = column.name if column else None
        labels = [column.cells[row] for row in rows] if column else None
        findings.append(
            Finding(
                series.name, values, numbers, times, label_name, labels, result, settings.timezone
            )
        )
    return findings


def document(findings: list[Finding]) -> Document:
    """As JSON."""
    return {
        "changes": [each.document(change) for each in findings for change in each.result.changes],
        "points": sum(each.points for each in findings),
        "series": [
            {"name": each.name, "points": each.points, "too_short": each.points < FEWEST_POINTS}
            for each in findings
        ],
    }
