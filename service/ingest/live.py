"""A stream in memory: it turns what has happened to it into an edit."""

import math
import time
from typing import Self

import numpy as np

from detector import Change, Detector, Floats, Step
from service.documents import change_document, to_json
from service.ingest import samples
from service.kernels import ensure_compiled
from service.store.edits import Edit
from service.store.head import RESETS_KEPT, Head
from service.store.keys import StreamKeys
from service.store.rows import BLOCK, TIME, VALUE, Rows, Tail
from service.store.streams import Stored
from service.stream_config import StreamConfig, read_config

_LEAST_PENDING_KEPT = 4096  # rows that may wait behind a run of missing values, at any retention


class LiveStream:
    """A copy of a stream at one version. Once altered, keep it only if the edit is committed."""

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
            edit.entry = self.tail.unsaved()
        head.warmup_left = self.detector.warmup_left
        head.run_length = self.detector.expected_run_length
        head.commits += 1
        edit.head = head.pack()

    def record(self, step: Step, now: float, edit: Edit, backfill: bool) -> list[bytes]:
        """Keep a step's scores and changes, and return the changes as JSON."""
        head = self.head
        if self.detector.scored > head.scored:
            self.tail.add_marks(step.first_index, step.scores, step.outliers, now)
            head.scored, head.score = self.detector.scored, newest_of(step.scores, head.score)
        return self.announce(step.changes, edit, backfill)

    def announce(self, changes: list[Change], edit: Edit, backfill: bool) -> list[bytes]:
        """Keep the changes that are news, and return them as JSON."""
        news = [change for change in changes if change.interval[0] > self.head.quiet_until]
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
                "id": head.cursor(head.changes),
                **change_document(
                    change, self.keys.name, config.timezone, samples.is_counter(self.meter)
                ),
                "labels": config.labels,
                "backfill": backfill,
                "alert": alert,
            }
        )
        edit.add_change(head.changes, document)
        edit.published.append((document, alert))
        return document

    def history(self, earliest: float) -> Rows:
        """The rows from a time on, as far as they are at hand."""
        rows = self.tail.rows()
        rows = rows.after(self.sealed_rows) if self.sealed_rows else rows
        return rows.between(self.head.oldest, rows.stop).during(earliest, math.inf)

    def start_again(self, now: float, edit: Edit) -> None:
        """Begin a new regime with the next point. `save` must follow, with a checkpoint."""
        self.record(self.detector.reset(), now, edit, backfill=False)
        self.head.resets = tuple(sorted({*self.head.resets, self.head.count}))[-RESETS_KEPT:]


async def revive(name: str, stored: Stored) -> LiveStream:
    """A stored stream with its detector rebuilt."""
    await ensure_compiled(read_config(stored.config).model)
    return LiveStream.load(name, stored)


def newest_of(numbers: Floats, otherwise: float) -> float:
    """The last number that is not NaN."""
    if not math.isnan(last := float(numbers[-1])):
        return last
    present = numbers[~np.isnan(numbers)]
    return float(present[-1]) if len(present) else otherwise
