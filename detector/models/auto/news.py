"""Whether a suspect is news: whether the stream has moved further than its habits, and stayed."""

import math

from detector.compiling import Record, subroutine
from detector.models.auto import habits, windows
from detector.models.auto.habits import OF_BURSTS, OF_LEVEL, OF_SPREAD
from detector.models.auto.memory import LONGEST

BURST = 120  # a regime that ends within this many points was a burst

_OUTER_SHARE = 0.4  # of a move, that the low and high bands must make: less admits wider noise
_CLEAN = 4.0  # a move is clean at this many times the range of the bands on either side of it
_ERRORS = 4.0  # standard errors that a move must reach, whatever the habits
_LEAST_SHIFT = 0.75  # and this many sd: smaller shifts are real, and seldom worth anyone's time
_LEAST_SHIFT_IN_CYCLE = 1.5  # a learnt shape has small errors of its own, which last
_LEAST_RATIO = 2.0  # likewise for the spread
_SPREAD_POINTS, _SPREAD_POINTS_BEFORE = 24, 48  # fewer than these cannot show a spread
_HELD, _LONG_RUN_SHARE = 0.5, 0.8  # of a move, that the newest points and the long run must show


@subroutine
def _level_bar(
    memory: Record, slot: int, count: float, move: float, slope: float, clean: bool
) -> float:
    """The habits' bar, lowered for a move that is clean, begins with a jump, or is a recovery."""
    onset, sign = memory.suspect_at[slot], math.copysign(1.0, move)
    bar = habits.bar(memory, slot, OF_LEVEL, count)
    if clean:  # only bursts could explain it, and only for as long as one can last
        bar = habits.bar(memory, slot, OF_BURSTS, count) if memory.seen - onset <= LONGEST else 0.0
    undone = -sign * memory.last_shift
    soon = onset - memory.regime_at <= BURST and memory.seen - onset >= memory.last_wait
    if soon and abs(move) < 1.5 * undone:
        bar = min(bar, 0.6 * undone)
    jump = sign * (windows.point(memory, onset) - windows.point(memory, onset - 1) - slope)
    if jump > memory.suspect_bar[slot, OF_LEVEL, 0]:
        bar = min(bar, 0.5 * max(jump, bar))
    return bar


@subroutine
def new_level(memory: Record, slot: int, strictness: float) -> float:
    """How far the level has moved since a suspect's onset, if that is news; else 0."""
    onset = memory.suspect_at[slot]
    age, before = memory.seen - onset, windows.points_before(memory, onset, memory.regime_at)
    count = min(age, LONGEST)
    last = min(count, before)
    least, greatest, slope = windows.course(memory, onset, count, before)
    old, new = (
        windows.bands(memory, onset - last, last),
        windows.bands(memory, onset, count),
    )
    apart = 0.5 * (count + last)
    move = windows.move(old, new, least * apart, greatest * apart, _OUTER_SHARE)
    size, sign = abs(move), math.copysign(1.0, move)
    clean = size > _CLEAN * max(old[2] - old[0], new[2] - new[0])
    if size <= strictness * _level_bar(memory, slot, math.sqrt(count * last), move, slope, clean):
        return 0.0

    wider = min(max(count, 16), before)
    old_sd = windows.spread(memory, onset - wider, wider)
    new_sd = windows.spread(memory, onset, count)
    error = math.sqrt(old_sd * old_sd / last + new_sd * new_sd / count)
    sds = _LEAST_SHIFT_IN_CYCLE if memory.active else _LEAST_SHIFT
    floor = strictness * max(_ERRORS * error, sds * max(old_sd, new_sd))
    if size <= max(floor, memory.grain, 1e-9 * abs(old[1])):
        return 0.0

    # A burst that is over has not held, and its end is no move from the long run.
    latest, wide = max(age // 4, 3), windows.long_run(count, before)
    now = windows.level(memory, memory.seen - latest, latest)
    held = sign * (now - old[1] - slope * (age + 0.5 * (last - latest))) >= _HELD * size
    drift = slope * 0.5 * (wide + count)
    overall = windows.move(
        windows.bands(memory, onset - wide, wide), new, drift, drift, _OUTER_SHARE
    )
    return move if held and sign * overall >= _LONG_RUN_SHARE * size else 0.0


@subroutine
def new_spread(memory: Record, slot: int, strictness: float) -> bool:
    """Whether the noise has grown or shrunk since a suspect's onset by enough to be news."""
    onset = memory.suspect_at[slot]
    count = min(memory.seen - onset, LONGEST)
    before = windows.points_before(memory, onset, memory.regime_at)
    if count < _SPREAD_POINTS or before < _SPREAD_POINTS_BEFORE:
        return False
    last = min(count, before)
    move = windows.spread_move(memory, onset, count, last)
    bar = strictness * max(habits.bar(memory, slot, OF_SPREAD, 1.0 * count), math.log(_LEAST_RATIO))
    if abs(move) <= bar:
        return False
    old, new = (
        windows.spread(memory, onset - last, last),
        windows.spread(memory, onset, count),
    )
    now = windows.spread(memory, memory.seen - count // 3, count // 3)
    held = (now - math.sqrt(old * new)) * move >= 0.0 and (now > 0.0 or move < 0.0)
    overall = windows.spread_move(memory, onset, count, min(before, LONGEST))
    return bool(held and overall * math.copysign(1.0, move) > _LONG_RUN_SHARE * bar)
