"""The rules for samples: a time has one value, each is judged alone, and counters are rates."""

import math
import struct
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detector import Floats
from service.ingest.ordering import MAX_SECONDS_AHEAD
from service.store.rows import TIME, Rows
from service.times import EARLIEST

GAUGE = b"g"  # a stream's `meter` is this, or a counter's last time and value, or empty if unknown
_COUNTER = struct.Struct("<2d")


class Reading(NamedTuple):
    """Whether samples are a counter's, and whether that is more than a guess."""

    counts: bool
    sure: bool = False

    def overrules(self, meter: bytes) -> bool:
        """Whether the stream has been read the other way until now, and must no longer be."""
        return self.sure and bool(meter) and self.counts != is_counter(meter)


def is_counter(meter: bytes) -> bool:
    """Whether a stream's values are the rates of a counter."""
    return len(meter) == _COUNTER.size


def sift(
    times: Floats, values: Floats, newest: float, now: float, history: Callable[[float], Rows]
) -> tuple[Floats, Floats, Counter[str] | None]:
    """The samples to append, in time order, and how many are skipped for each reason.

    The rest are duplicates.
    """
    latest = now + MAX_SECONDS_AHEAD
    if len(times) == 1 and max(newest, EARLIEST) < times[0] <= latest and not math.isinf(values[0]):
        return times, values, None
    skipped: Counter[str] = Counter()
    for reason, bad in (
        ("out_of_range", (times > latest) | (times < EARLIEST)),
        ("infinite", None),
    ):
        bad = np.isinf(values) if bad is None else bad
        skipped[reason], times, values = int(bad.sum()), times[~bad], values[~bad]
    times, first = np.unique(times, return_index=True)
    if old := int(times.searchsorted(newest, "right")):
        stored = history(float(times[0])).cells[:, TIME]
        skipped["late"] = old - int(np.isin(times[:old], stored).sum())
    return times[old:], values[first[old:]], +skipped


def rate(time: float, value: float, meter: bytes) -> tuple[float, bytes]:
    """A counter's increase a second up to a sample, and the meter after it.

    A fall is a reset, after which it has counted from zero. The very first sample has no rate.
    """
    then, total = _COUNTER.unpack(meter)
    found = (value if value < total else value - total) / (time - then)
    meter = meter if math.isnan(value) else _COUNTER.pack(time, value)
    return found if math.isfinite(found) else math.nan, meter


def rates(times: Floats, values: Floats, meter: bytes) -> tuple[Floats, bytes]:
    """`rate` for each sample in turn, from any meter."""
    meter = meter if is_counter(meter) else _COUNTER.pack(math.nan, math.nan)
    found = np.empty(len(times))
    for row, sample in enumerate(zip(times.tolist(), values.tolist(), strict=True)):
        found[row], meter = rate(*sample, meter)
    return found, meter
