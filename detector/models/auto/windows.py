"""Robust statistics of the recent points. A window is given by its start's place and its length."""

import math
from typing import TypeAlias

import numpy as np

from detector.compiling import Floats, Record, kernel, scratch, subroutine
from detector.hypotheses import LANES, padded
from detector.models.auto.memory import LONGEST, RECENT
from detector.vectormath import larger, smaller

Bands: TypeAlias = tuple[float, float, float]  # the means of a window's low, middle and high points

_BACKGROUND = 64  # the least points that show the long run: more is steadier, and forgets later
_SLOPE_ERRORS = 3.0  # a slope is believed at this many standard errors
_SLOPE_SLACK = 0.15  # and may then vary by this share of itself: more hides steps in steep trends
_SLOPE_SHARE = 0.9  # a trend moves all bands alike, to within this
_LAST = np.iinfo(np.int64).max


@kernel
def point(memory: Record, place: int) -> float:
    """One of the recent points."""
    return float(memory.recent[np.uint64(place & (RECENT - 1))])


@kernel
def points_before(memory: Record, onset: int, start: int) -> int:
    """How many of the points from `start` up to `onset` are still kept."""
    return int(onset - max(start, memory.seen - RECENT))


@kernel
def long_run(count: int, before: int) -> int:
    """How many of the points before a window show the level that it should be compared with."""
    return min(max(_BACKGROUND, 2 * count), before, LONGEST)


@kernel
def _share(rank: float, low: float, high: float) -> float:
    """An item's weight in the mean between two ranks."""
    return larger(smaller(rank + 1.0, high) - larger(rank, low), 0.0) / (high - low)


@subroutine
def _bands(items: Floats, count: int) -> Bands:
    """Means between the quantiles 0.1, 0.3, 0.7 and 0.9 of the first `count` items.

    A few spikes cannot move them, and unlike quantiles they move smoothly when values are rounded.
    """
    width, bits = padded(count), items.view(np.int64)
    keys, ranks = scratch().view(np.int64), scratch().view(np.int64)
    for item in range(width):
        # An integer that orders as the float does, with its place in the last bits to break ties.
        key = (bits[item] ^ ((bits[item] >> 63) & _LAST)) & -LONGEST | item
        keys[item], ranks[item] = key if item < count else _LAST, 0
    # Counting ranks is quadratic, but has no branches: at these sizes it beats a sort.
    for first in range(0, width, LANES):
        for item in range(width):
            for lane in range(LANES):
                ranks[item] += keys[np.uint64(first + lane)] < keys[item]
    low = middle = high = 0.0
    for item in range(width):
        rank, value = float(ranks[item]), items[item] if item < count else 0.0
        low += value * _share(rank, 0.1 * count, 0.3 * count)
        middle += value * _share(rank, 0.3 * count, 0.7 * count)
        high += value * _share(rank, 0.7 * count, 0.9 * count)
    return low, middle, high


@kernel
def _copy(memory: Record, start: int, count: int, items: Floats) -> None:
    """A window's points, in whole vectors unless it runs over the end of the ring."""
    first = start & (RECENT - 1)
    if first + padded(count) <= RECENT:
        for item in range(padded(count)):
            items[item] = memory.recent[np.uint64(first + item)]
    else:
        for item in range(count):
            items[item] = point(memory, start + item)


@subroutine
def bands(memory: Record, start: int, count: int) -> Bands:
    """A window's bands."""
    items = scratch()
    _copy(memory, start, count, items)
    return _bands(items, count)


@kernel
def level(memory: Record, start: int, count: int) -> float:
    """A window's middle band."""
    return bands(memory, start, count)[1]


@kernel
def beyond(move: float, least: float, greatest: float) -> float:
    """How far a move is outside a range."""
    return move - min(max(move, least), greatest)


@subroutine
def move(old: Bands, new: Bands, least: float, greatest: float, share: float) -> float:
    """How far a whole window moved, beyond a range that its trend would explain.

    A shift carries the low and high bands with the middle one. Bursts and wider noise do not, so
    the move is cut until each has made `share` of it. One stuck at a bound, like 0, has no say.
    """
    middle = beyond(new[1] - old[1], least, greatest)
    size, sign = abs(middle), math.copysign(1.0, middle)
    for outer in (new[0] - old[0], new[2] - old[2]):
        if abs(outer) > 1e-9 * abs(middle):
            size = min(size, max(sign * beyond(outer, least, greatest) / share, 0.0))
    return sign * size


@subroutine
def course(memory: Record, onset: int, count: int, before: int) -> tuple[float, float, float]:
    """The least and greatest slope that the stream may have had before a place, and a sure one.

    They come from the thirds of a stretch that is several times `count` long, if `before` allows.
    """
    third = min(before, max(_BACKGROUND, 3 * count)) // 3
    first = bands(memory, onset - 3 * third, third)
    last = bands(memory, onset - third, third)
    error = memory.noise / math.sqrt(third)
    if abs(move(first, last, 0.0, 0.0, _SLOPE_SHARE)) < _SLOPE_ERRORS * error:
        return 0.0, 0.0, 0.0
    second = bands(memory, onset - 2 * third, third)
    one, other = (
        move(first, second, 0.0, 0.0, _SLOPE_SHARE),
        move(second, last, 0.0, 0.0, _SLOPE_SHARE),
    )
    least, greatest = min(one, other), max(one, other)
    sure = min(max(0.0, least), greatest)  # 0 unless both go the same way
    slack = _SLOPE_SLACK * abs(sure) + error
    return (least - slack) / third, (greatest + slack) / third, sure / third


@subroutine
def spread(memory: Record, start: int, count: int) -> float:
    """A window's noise, from the steps between its points, so that a shift in it does not count."""
    items, work, rises, falls = scratch(), scratch(), 0, 0
    _copy(memory, start, count, items)
    for item in range(padded(count - 1)):
        work[item] = step = items[item + 1] - items[item] if item < count - 1 else 0.0
        rises, falls = rises + (step > 0.0), falls + (step < 0.0)
    slope = _bands(work, count - 1)[1] if 4 * max(rises, falls) > 3 * count else 0.0
    for item in range(padded(count - 1)):
        work[item] = abs(work[item] - slope)
    _, middle, high = _bands(work, count - 1)
    # Either gives the sd of Gaussian noise. Only the high band sees noise that is mostly zeros.
    return max(1.03 * middle, 0.5 * high)


@subroutine
def spread_move(memory: Record, onset: int, count: int, before: int) -> float:
    """The log of how much the noise grew at a place. Rounded values differ by a quantum anyway."""
    quantum = math.inf
    for place in range(onset - before, onset + count - 1):
        step = abs(point(memory, place + 1) - point(memory, place))
        quantum = smaller(quantum, step if step > 0.0 else math.inf)
    old, new = spread(memory, onset - before, before), spread(memory, onset, count)
    floor = max(quantum, memory.grain, 0.05 * max(old, new))
    return math.log((new + floor) / (old + floor)) if floor < math.inf else 0.0
