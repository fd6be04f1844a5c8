"""The use case that finds a file's changes with no server."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from detector import Change, DetectorError, compile_model, detect, parse_settings
from service.documents import Document, change_document, what_changed
from service.errors import InvalidError
from service.files.series import FileOptions, read_observations
from service.kernels import notice_if_slow
from service.times import as_datetime, in_zone

_FEWEST_POINTS = 10  # two regimes of the least length


@dataclass
class Report:
    """A series' changes."""

    name: str
    points: int  # that are not missing
    changes: list[Change]
    timezone: str

    def document(self) -> Document:
        """As JSON."""
        changes = [change_document(change, self.name, self.timezone) for change in self.changes]
        return {"changes": changes, "points": self.points}

    def text(self) -> str:
        """As a table for a terminal."""
        where = f"{self.points:,} point{'s' * (self.points != 1)} of {self.name!r}"
        if not self.changes:
            too_few = ", which is too few to judge" if self.points < _FEWEST_POINTS else ""
            return f"No changes in {where}{too_few}."
        rows = [("index", "when", "probability", "change")]
        rows += [
            (str(change.index), when, f"{change.probability:.3f}", what_changed(change))
            for change, when in zip(self.changes, self._dates(), strict=True)
        ]
        columns = [column for column in zip(*rows, strict=True) if column[1]]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        table = "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
        count = len(self.changes)
        return f"{count} change{'s' * (count > 1)} in {where}\n\n{table}"

    def _dates(self) -> list[str]:
        zone = ZoneInfo(self.timezone)
        dates = [
            "" if c.timestamp is None else str(as_datetime(c.timestamp).astimezone(zone))[:19]
            for c in self.changes
        ]
        whole_days = all(date.endswith("00:00:00") for date in dates)
        return [date[:10] for date in dates] if whole_days else dates


def detect_in_file(data: bytes, options: FileOptions, given: dict[str, Any]) -> Report:
    """Rows are put in time order first, as the service does with a request's."""
    try:
        settings = parse_settings(given)
        series = read_observations(data, options, as_text=bool(settings.levels))
        values, times = series.values, None
        if series.times:
            times = in_zone(series.times, settings.timezone)
            order = times.argsort(kind="stable")
            values, times = [values[row] for row in order.tolist()], times[order]
        with notice_if_slow():
            compile_model(settings.model)
        result = detect(values, times, **given)
    except DetectorError as error:
        raise InvalidError(str(error)) from None
    points = sum(value is not None and value == value for value in values)
    return Report(series.name, points, result.changes, settings.timezone)
