"""Running a stream's stored points through a detector with other settings."""

import numpy as np

from detector import Change, Floats, ObservationError, Step
from service.errors import InvalidError
from service.ingest.live import LiveStream
from service.store.head import RESETS_KEPT, Head
from service.store.rows import TIME, VALUE, Rows
from service.stream_config import StreamConfig


def _basis(head: Head) -> tuple[object, ...]:
    return head.epoch, head.config_version, head.resets, head.by_index


class Replay:
    """A new detector, and all that it has found so far."""

    def __init__(self, stream: LiveStream, rows: Rows, config: StreamConfig) -> None:
        self._resets = stream.head.resets
        if len(self._resets) == RESETS_KEPT:  # there may have been more before these
            rows = rows.between(self._resets[0], rows.stop)
        self.detector = stream.detector.successor(config.settings, rows.first)
        self.changes: list[Change] = []
        # Categories are stored by their place among the levels, so other levels mean other numbers.
        old, new = stream.config.levels or (), config.levels or ()
        self.recodes = old != new[: len(old)] or bool(old) != bool(new)
        self._old = stream.detector
        self._basis = _basis(stream.head)
        self._steps = [Step(rows.first, np.empty(0), np.empty(0), [])]
        self.feed(rows)

    def can_catch_up(self, stream: LiveStream) -> bool:
        """Whether the stream has had nothing but new points since, and still holds them all."""
        oldest = stream.head.first_needed(stream.config.retention)
        return _basis(stream.head) == self._basis and oldest <= self.detector.count

    def _encode(self, rows: Rows) -> Floats:
        try:
            return self.detector.encode(self._old.decode(rows.cells[:, VALUE].copy()))
        except ObservationError as error:
            index = rows.first + (error.row or 0)
            reason = f"these settings do not fit the stored point at index {index}: {error.reason}"
            raise InvalidError(reason) from None

    def recode(self, rows: Rows) -> Rows:
        """The rows with their values as the new settings store them."""
        cells = rows.cells.copy()
        cells[:, VALUE] = self._encode(rows)
        return Rows(rows.first, cells)

    def feed(self, rows: Rows) -> None:
        """Take in the next rows, with a reset wherever the stream had one."""
        for index in self._resets:
            if rows.first < index <= rows.stop:
                self._update(rows.between(0, index))
                self._keep(self.detector.reset())
                rows = rows.between(index, rows.stop)
        self._update(rows)

    def _update(self, rows: Rows) -> None:
        self._keep(self.detector.update_encoded(self._encode(rows), rows.cells[:, TIME].copy()))

    def _keep(self, step: Step) -> None:
        self._steps.append(step)
        self.changes += step.changes

    def as_one_step(self, changes: list[Change]) -> Step:
        """Every score so far, with these changes."""
        scores = np.concatenate([step.scores for step in self._steps])
        outliers = np.concatenate([step.outliers for step in self._steps])
        return Step(self._steps[0].first_index, scores, outliers, changes)
