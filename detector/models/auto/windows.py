"""Robust statistics of the recent points. A window is given by its start's place and its length."""

import math
from typing import TypeAlias

import numpy as np

from detector.compiling import Floats, Record, kernel, subroutine
from detector.models.auto.memory import LONGEST, RECENT
from detector.vectormath import larger, smaller

Bands: TypeAlias = tuple[float, float, float]  # the means of a window's low, middle and high points

_BACKGROUND = 64  # the least points that show the long run: more is steadier, and forgets later
_SLOPE_ERRORS = 3.0  # a slope is believed at this many standard errors
_SLOPE_SLACK = 0.15  # and may then vary by this share of itself: more hides steps in steep trends
_SLOPE_SHARE = 0.9  # a trend moves all bands alike, to within this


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
def _overlap(below: float, up_to: float, low: float, high: float) -> float:
    return larger(smaller(up_to, high) - larger(below, low), 0.0) / (high - low)


@subroutine
def _bands(work: Floats, count: int) -> Bands:
    """Means between the quantiles 0.1, 0.3, 0.7 and 0.9 of the first `count` items.

    A few spikes cannot move them, and unlike quantiles they move smoothly when values are rounded.
    """
    width = (count + 7) & -8
    for item in range(count, width):
        work[np.uint64(item)] = math.inf
    low = middle = high = 0.0
    # Counting ranks is quadratic, but has no branches: at these sizes it beats a sort.
    for item in range(count):
        value = work[item]
        below = up_to = 0
        for other in range(width):
            below += work[other] < value
            up_to += work[other] <= value
        value /= max(up_to - below, 1)
        low += value * _overlap(below, up_to, 0.1 * count, 0.3 * count)
        middle += value * _overlap(below, up_to, 0.3 * count, 0.7 * count)
        high += value * _overlap(below, up_to, 0.7 * count, 0.9 * count)
    return low, middle, high


@subroutine
def bands(memory: Record, work: Floats, start: int, count: int) -> Bands:
    """A window's bands."""
    for item in range(count):
        work[item] = point(memory, start + item)
    return _bands(work, count)


@kernel
def level(memory: Record, work: Floats, start: int, count: int) -> float:
    """A window's middle band."""
    return bands(memory, work, start, count)[1]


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
def course(
    memory: Record, work: Floats, onset: int, count: int, before: int
) -> tuple[float, float, float]:
    """The least and greatest slope that the stream may have had before a place, and a sure one.

    They come from the thirds of a stretch that is several times `count` long, if `before` allows.
    """
    third = min(before, max(_BACKGROUND, 3 * count)) // 3
    first = bands(memory, work, onset - 3 * third, third)
    last = bands(memory, work, onset - third, third)
    error = memory.noise / math.sqrt(third)
    if abs(move(first, last, 0.0, 0.0, _SLOPE_SHARE)) < _SLOPE_ERRORS * error:
        return 0.0, 0.0, 0.0
    second = bands(memory, work, onset - 2 * third, third)
    one, other = (
        move(first, second, 0.0, 0.0, _SLOPE_SHARE),
        move(second, last, 0.0, 0.0, _SLOPE_SHARE),
    )
    least, greatest = min(one, other), max(one, other)
    sure = min(max(0.0, least), greatest)  # 0 unless both go the same way
    slack = _SLOPE_SLACK * abs(sure) + error
    return (least - slack) / third, (greatest + slack) / third, sure / third


@subroutine
def spread(memory: Record, work: Floats, start: int, count: int) -> float:
    """A window's noise, from the steps between its points, so that a shift in it does not count."""
    rises = falls = 0
    for item in range(count - 1):
        work[item] = point(memory, start + item + 1) - point(memory, start + item)
        rises, falls = rises + (work[item] > 0.0), falls + (work[item] < 0.0)
    slope = _bands(work, count - 1)[1] if 4 * max(rises, falls) > 3 * count else 0.0
    for item in range(count - 1):
        work[item] = abs(work[item] - slope)
    _, middle, high = _bands(work, count - 1)
    # Either gives the sd of Gaussian noise. Only the high band sees noise that is mostly zeros.
    return max(1.03 * middle, 0.5 * high)


@subroutine
def spread_move(memory: Record, work: Floats, onset: int, count: int, before: int) -> float:
    """The log of how much the noise grew at a place. Rounded values differ by a quantum anyway."""
    quantum = math.inf
    for place in range(onset - before, onset + count - 1):
        step = abs(point(memory, place + 1) - point(memory, place))
        quantum = smaller(quantum, step if step > 0.0 else math.inf)
    old, new = spread(memory, work, onset - before, before), spread(memory, work, onset, count)
    floor = max(quantum, memory.grain, 0.05 * max(old, new))
    return math.log((new + floor) / (old + floor)) if floor < math.inf else 0.0
