"""Applying a stream's parts to it: which points are taken, and what each write is told."""

import math
from collections import Counter
from typing import Any, cast

import numpy as np

from detector import Detector, Floats, ObservationError
from service.errors import InvalidError, ServiceError
from service.ingest import ordering, samples
from service.ingest.live import LiveStream, newest_of
from service.ingest.ordering import MAX_SECONDS_AHEAD
from service.ingest.parts import ONE_ACCEPTED, Outcome, Part, Receipt
from service.store.edits import Edit
from service.stream_config import DISCRETE_MODELS
from service.times import Times, in_zone


def reaches_back_to(stream: LiveStream, parts: list[Part]) -> float | None:
    """The earliest time of these parts, if sealed rows are needed to tell its duplicates."""
    earliest = math.inf
    for part in parts:
        if part.point:
            time = part.point[1]
        elif part.times and len(part.rows) and stream.head.sealed:
            time = float(in_zone(part.times, stream.config.timezone).min())
        else:
            continue
        if time is not None and time < earliest:
            earliest = time
    return earliest if earliest <= stream.head.sealed_until else None


def apply(stream: LiveStream, parts: list[Part], now: float) -> Edit:
    """Give each part its result, and return the edit that makes those results true."""
    head = stream.head
    edit = Edit(stream.keys, head.version if head.commits else b"")
    count, changes, resets, applied = head.count, head.changes, head.resets, False
    receipts: dict[bytes, Receipt] = {}
    for part in parts:
        if receipt_id := part.options.receipt_id:
            if earlier := part.earlier or receipts.get(receipt_id):
                part.result = _replay(part, earlier, stream)
                continue
            edit.receipt_ids.append(receipt_id)
        try:
            part.result = outcome = _write(stream, part, now, edit)
        except ServiceError as error:
            row = None if error.row is None else part.rows[error.row]
            part.result = type(error)(error.reason, row)
            continue
        applied = True
        if receipt_id:
            receipts[receipt_id] = outcome.receipt
            edit.add_receipt(head, receipt_id, outcome.receipt.pack())
    stream.sealed_rows = None
    if head.count > count or receipts or (applied and not head.commits):
        stream.save(edit, head.changes != changes or head.resets != resets or not count)
    return edit


def _replay(part: Part, earlier: Receipt, stream: LiveStream) -> Outcome | ServiceError:
    if earlier.fingerprint != part.options.fingerprint:
        return InvalidError("this Idempotency-Key was used before, with other points")
    return Outcome(earlier, stream.config)


def _write(stream: LiveStream, part: Part, now: float, edit: Edit) -> Outcome:
    head, options = stream.head, part.options
    count, scored, changes, skipped = head.count, head.scored, head.changes, None
    documents = _append_point(stream, part, now, edit)
    if documents is None:
        documents, skipped = _append(stream, part, now, edit)
    elif not (documents or options.receipt_id or options.scores):
        return ONE_ACCEPTED
    accepted = head.count - count
    duplicates = len(part.rows) - accepted - (skipped.total() if skipped else 0)
    progress = (scored, head.scored, changes, head.changes)
    receipt = Receipt(options.fingerprint, accepted, duplicates, *progress)
    rows = stream.tail.rows(scored, head.scored) if options.scores else None
    return Outcome(receipt, stream.config, documents, rows, skipped)


def _append_point(stream: LiveStream, part: Part, now: float, edit: Edit) -> list[bytes] | None:
    """`_append` without arrays, for the commonest write: one number, newer than all before it.

    For anything less plain it does nothing, and returns None.
    """
    head, detector, meter = stream.head, stream.detector, stream.meter
    if not (part.point and detector.continuous and detector.scored == head.scored):
        return None
    value, time = part.point
    if time is None:
        time = _arrival(stream, now)
    elif not head.newest < time <= now + MAX_SECONDS_AHEAD:
        return None
    if part.reading:
        if not meter or part.reading.overrules(meter):
            return None
        if meter != samples.GAUGE:
            value, meter = samples.rate(time, value, meter)
    if (found := detector.update_point(value, time)) is None:
        return None
    score, outlier, changes = found
    stream.tail.add_point(time, value, score, outlier, now)
    head.count, head.scored, head.written_at = head.count + 1, head.scored + 1, now
    head.newest, head.value, head.score = time, value, score
    if meter != stream.meter:
        stream.meter = edit.meter = meter
    return stream.announce(changes, edit, part.options.backfill) if changes else []


def _append(
    stream: LiveStream, part: Part, now: float, edit: Edit
) -> tuple[list[bytes], Counter[str] | None]:
    """Returns the changes as JSON, and how many samples were skipped for each reason."""
    head, skipped = stream.head, None
    part.as_columns()
    if part.reading:
        times, values, skipped = _admit_samples(stream, part, part.reading, now, edit)
    else:
        times, values = _admit(stream, part, now)
    if not len(values):
        return [], skipped
    if not head.count and part.times is None:
        head.by_index = True
        stream.detector = Detector(stream.config.settings, by_index=True)
    stream.tail.add_points(times, values)
    head.count, head.written_at = head.count + len(values), now
    head.newest, head.value = float(times[-1]), newest_of(values, head.value)
    step = stream.detector.update_encoded(values, times)
    return stream.record(step, now, edit, part.options.backfill), skipped


def _arrival(stream: LiveStream, now: float) -> float:
    return max(round(now, 6), stream.head.newest)


def _encode(stream: LiveStream, values: Any) -> Floats:
    try:
        return stream.detector.encode(values)
    except ObservationError as error:
        raise InvalidError(error.reason, error.row) from None


def _admit(stream: LiveStream, part: Part, now: float) -> tuple[Floats, Floats]:
    """The part's new points, as timestamps and encoded values."""
    values, newest = _encode(stream, part.values), stream.head.newest
    if part.times is None or not len(values):
        return np.full(len(values), _arrival(stream, now)), values
    keep_ties = bool(part.options.receipt_id) or stream.config.model in DISCRETE_MODELS
    times = _in_zone(stream, part.times, values, keep_ties)
    return ordering.new_points(times, values, newest, now, stream.history, keep_ties)


def _admit_samples(
    stream: LiveStream, part: Part, reading: samples.Reading, now: float, edit: Edit
) -> tuple[Floats, Floats, Counter[str] | None]:
    """Like `_admit`, but a sample that cannot be used is only skipped."""
    given, known = (cast(Times, part.times).seconds, part.values), stream.meter
    times, values, skipped = samples.sift(*given, stream.head.newest, now, stream.history)
    if not len(values):
        return times, values, skipped
    overruled, meter = reading.overrules(known), samples.GAUGE
    if samples.is_counter(known) if known and not overruled else reading.counts:
        values, meter = samples.rates(times, values, known)
    values = _encode(stream, values)
    if meter != known:
        stream.meter = edit.meter = meter
    if overruled:  # all that was learnt is of another quantity
        stream.start_again(now, edit)
        stream.detector = stream.detector.successor(
            stream.config.settings, stream.head.count, afresh=True
        )
    return times, values, skipped


def _in_zone(stream: LiveStream, times: Times, values: Floats, keep_ties: bool) -> Floats:
    def second_pass(row: int, first_reading: float) -> bool:
        if first_reading > stream.head.newest:
            return False
        # Rows that repeat what is stored are a retry, not the clock going back.
        alone = keep_ties and len(values) == 1
        earlier = stream.history(first_reading - 3599)
        if first_reading == stream.head.newest and len(earlier.cells) > 1:
            return False  # a tie, unless the stream is hourly
        stored = ordering.stored_points(earlier)
        return alone or not stored[first_reading, values[row]]

    return in_zone(times, stream.config.timezone, second_pass)
