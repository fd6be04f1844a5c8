"""A stream in memory: it applies writes, and turns what they did into an edit."""

import math
import time
from collections import Counter
from typing import Any, Self, cast

import numpy as np

from detector import Change, Detector, Floats, ObservationError, Step
from service.documents import change_document, to_json
from service.errors import InvalidError, ServiceError
from service.ingest import ordering, samples
from service.ingest.parts import Outcome, Part, Receipt
from service.store.edits import Edit
from service.store.head import RESETS_KEPT, Head
from service.store.keys import StreamKeys
from service.store.rows import BLOCK, TIME, VALUE, Rows, Tail
from service.store.streams import Stored
from service.stream_config import StreamConfig, read_config
from service.times import Times, in_zone

_DISCRETE_MODELS = ("bernoulli", "categorical")  # equal values at one timestamp are ordinary
_LEAST_PENDING_KEPT = 4096  # rows that may wait behind a run of missing values, at any retention


class LiveStream:
    """A copy of a stream at one version. After `apply`, keep it only if the edit is committed."""

    __slots__ = ("config", "detector", "head", "keys", "levels", "meter", "sealed_rows", "tail")

    def __init__(
        self, name: str, config: StreamConfig, head: Head, detector: Detector, tail: Tail
    ) -> None:
        self.keys = StreamKeys(name)
        self.config = config
        self.head = head
        self.detector = detector
        self.tail = tail
        self.meter = self.levels = b""
        self.sealed_rows: Rows | None = None  # fetched for a write that reaches back past the tail

    @classmethod
    def new(cls, name: str, config: StreamConfig) -> Self:
        """A stream that its first edit will create."""
        return cls(name, config, Head.new(), Detector(config.settings), Tail(0))

    @classmethod
    def load(cls, name: str, stored: Stored) -> Self:
        """Rebuild the detector from its checkpoint and the points since.

        Every change is checkpointed, so the replay only rebuilds state and decides nothing.
        """
        detector = Detector.from_bytes(stored.state)
        since = stored.tail.rows(stored.head.checkpoint).cells
        if len(since):
            detector.update_encoded(since[:, VALUE].copy(), since[:, TIME].copy())
        self = cls(name, read_config(stored.config), stored.head, detector, stored.tail)
        self.meter, self.levels = stored.meter, stored.levels
        return self

    def reaches_back_to(self, parts: list[Part]) -> float | None:
        """The earliest time of these parts, if sealed rows are needed to tell its duplicates."""
        earliest = math.inf
        if self.head.sealed:
            for part in parts:
                if part.times is not None and len(part.rows):
                    seconds = in_zone(part.times, self.config.timezone)
                    earliest = min(earliest, seconds[0] if len(seconds) == 1 else seconds.min())
        return float(earliest) if earliest <= self.head.sealed_until else None

    def apply(self, parts: list[Part], now: float) -> Edit:
        """Give each part its result, and return the edit that makes those results true."""
        head = self.head
        edit = Edit(self.keys, head.version if head.commits else b"")
        count, applied, meter = head.count, False, self.meter
        decided = (head.changes, head.resets)
        receipts: dict[bytes, Receipt] = {}
        for part in parts:
            receipt_id = part.options.receipt_id
            if earlier := part.earlier or receipts.get(receipt_id):
                part.result = _replay(part, earlier, self.config)
                continue
            if receipt_id:
                edit.receipt_ids.append(receipt_id)
            try:
                part.result = outcome = self._write(part, now, edit)
            except ServiceError as error:
                row = None if error.row is None else part.rows[error.row]
                part.result = type(error)(error.reason, row)
                continue
            applied = True
            if receipt_id:
                receipts[receipt_id] = outcome.receipt
                edit.add_receipt(head, receipt_id, outcome.receipt.pack())
        self.sealed_rows = None
        if head.count > count or receipts or (applied and not head.commits):
            self.save(edit, checkpoint=(head.changes, head.resets) != decided or not count)
            if self.meter != meter:
                edit.set_meter(self.meter)
        return edit

    def configure(self, edit: Edit, config: StreamConfig) -> None:
        """Give the stream these settings. The detector must already agree with them."""
        if edit.version:
            edit.unlist(self.config.labels)
        if config.expire_after != self.config.expire_after:
            self.head.written_at = time.time()  # a new expiry counts from now
        if config.retention > self.config.retention:
            self.head.oldest = self.head.first_needed(self.config.retention)
        self.config = config
        edit.set_config(config.stored, config.labels)
        if config.expire_after:
            edit.look_again_at(self.head.written_at + config.expire_after)

    def replace_rows(self, edit: Edit, rows: Rows) -> None:
        """Put these in the place of all the stored rows. `save` must follow, with a checkpoint."""
        self.tail = Tail.holding(rows, self.head.scored)
        self.head.oldest, self.head.sealed = rows.first, self.tail.first
        self.head.sealed_until = -math.inf
        edit.drop_rows()

    def save(self, edit: Edit, checkpoint: bool) -> None:
        """Add to an edit all that has happened since the last."""
        head, config = self.head, self.config
        if not edit.version:
            self.configure(edit, config)
        sealable = 0
        if checkpoint or head.count - head.checkpoint >= BLOCK:
            edit.set_state(self.detector.to_bytes())
            head.checkpoint = head.count
            dropped = head.count - max(config.retention, _LEAST_PENDING_KEPT)
            sealable = max(head.scored, dropped) // BLOCK * BLOCK
        if sealable > head.sealed:
            rows = self.tail.seal(sealable)
            head.sealed, head.sealed_until = sealable, float(rows.cells[-1, TIME])
            head.oldest = sealable if sealable > head.scored else head.oldest
            edit.seal(rows, self.tail.unsaved(), config.retention)
        else:
            edit.append_tail(self.tail.unsaved())
        head.warmup_left = self.detector.warmup_left
        head.run_length = self.detector.expected_run_length
        edit.set_head(head)

    def _write(self, part: Part, now: float, edit: Edit) -> Outcome:
        head = self.head
        scored, changes = head.scored, head.changes
        skipped = None
        if part.reading:
            times, values, skipped = self._admit_samples(part, part.reading, now, edit)
        else:
            times, values = self._admit(part, now)
        documents: list[bytes] = []
        if len(values):
            if not head.count:
                head.by_index = part.times is None
                self.detector = Detector(self.config.settings, by_index=head.by_index)
            self.tail.add_points(times, values)
            head.count, head.written_at = head.count + len(values), now
            head.newest, head.value = float(times[-1]), newest_of(values, head.value)
            step = self.detector.update_encoded(values, times)
            documents = self.record(step, now, edit, part.options.backfill)
        counts = (len(values), len(part.rows) - len(values) - (skipped.total() if skipped else 0))
        progress = (scored, head.scored, changes, head.changes)
        receipt = Receipt(part.options.fingerprint, *counts, *progress)
        rows = self.tail.rows(scored, head.scored) if part.options.scores else None
        return Outcome(receipt, self.config, documents, rows, skipped)

    def record(self, step: Step, now: float, edit: Edit, backfill: bool) -> list[bytes]:
        """Keep a step's scores and changes, and return the changes as JSON."""
        head = self.head
        if self.detector.scored > head.scored:
            self.tail.add_marks(step.first_index, step.scores, step.outliers, now)
            head.scored, head.score = self.detector.scored, newest_of(step.scores, head.score)
        news = [change for change in step.changes if change.interval[0] > head.quiet_until]
        return [self._announce(change, edit, backfill) for change in news]

    def _announce(self, change: Change, edit: Edit, backfill: bool) -> bytes:
        head, config = self.head, self.config
        passes, levels = config.alert.judge(change, self.levels)
        if levels != self.levels:
            self.levels = levels
            edit.set_levels(levels)
        alert = passes and not backfill
        head.changes, head.announced = head.changes + 1, change.interval[1]
        head.last_change = math.nan if change.timestamp is None else change.timestamp
        document = to_json(
            {
                "id": head.change_id(head.changes),
                **change_document(
                    change, self.keys.name, config.timezone, samples.is_counter(self.meter)
                ),
                "labels": config.labels,
                "backfill": backfill,
                "alert": alert,
            }
        )
        edit.add_change(head.changes, document)
        edit.publish(document, alert)
        return document

    def start_again(self, now: float, edit: Edit) -> None:
        """Begin a new regime with the next point. `save` must follow, with a checkpoint."""
        self.record(self.detector.reset(), now, edit, backfill=False)
        self.head.resets = tuple(sorted({*self.head.resets, self.head.count}))[-RESETS_KEPT:]

    def _encode(self, values: Any) -> Floats:
        try:
            return self.detector.encode(values)
        except ObservationError as error:
            raise InvalidError(error.reason, error.row) from None

    def _admit_samples(
        self, part: Part, reading: samples.Reading, now: float, edit: Edit
    ) -> tuple[Floats, Floats, Counter[str] | None]:
        """Like `_admit`, but a sample that cannot be used is only skipped."""
        given = cast(Times, part.times).seconds, part.values
        times, values, skipped = samples.sift(*given, self.head.newest, now, self._history)
        if not len(values):
            return times, values, skipped
        overruled, meter = reading.overrules(self.meter), samples.GAUGE
        if samples.is_counter(self.meter) if self.meter and not overruled else reading.counts:
            values, meter = samples.rates(times, values, self.meter)
        values, self.meter = self._encode(values), meter
        if overruled:  # all that was learnt is of another quantity
            self.start_again(now, edit)
            self.detector = self.detector.successor(
                self.config.settings, self.head.count, afresh=True
            )
        return times, values, skipped

    def _admit(self, part: Part, now: float) -> tuple[Floats, Floats]:
        """The part's new points, as timestamps and encoded values."""
        values, newest = self._encode(part.values), self.head.newest
        if part.times is None or not len(values):
            return np.full(len(values), max(round(now, 6), newest)), values
        keep_ties = bool(part.options.receipt_id) or self.config.model in _DISCRETE_MODELS
        times = self._in_zone(part.times, values, keep_ties)
        return ordering.new_points(times, values, newest, now, self._history, keep_ties)

    def _in_zone(self, times: Times, values: Floats, keep_ties: bool) -> Floats:
        def second_pass(row: int, first_reading: float) -> bool:
            if first_reading > self.head.newest:
                return False
            # Rows that repeat what is stored are a retry, not the clock going back.
            alone = keep_ties and len(values) == 1
            earlier = self._history(first_reading - 3599)
            if first_reading == self.head.newest and len(earlier.cells) > 1:
                return False  # a tie, unless the stream is hourly
            stored = ordering.stored_points(earlier)
            return alone or not stored[first_reading, values[row]]

        return in_zone(times, self.config.timezone, second_pass)

    def _history(self, earliest: float) -> Rows:
        rows = self.tail.rows()
        rows = rows.after(self.sealed_rows) if self.sealed_rows else rows
        return rows.between(self.head.oldest, rows.stop).during(earliest, math.inf)


def newest_of(numbers: Floats, otherwise: float) -> float:
    """The last number that is not NaN."""
    if not math.isnan(last := float(numbers[-1])):
        return last
    present = numbers[~np.isnan(numbers)]
    return float(present[-1]) if len(present) else otherwise


def _replay(part: Part, earlier: Receipt, config: StreamConfig) -> Outcome | ServiceError:
    if earlier.fingerprint != part.options.fingerprint:
        return InvalidError("this Idempotency-Key was used before, with other points")
    return Outcome(earlier, config)
