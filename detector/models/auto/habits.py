"""How far a stream usually moves from one window of points to the next, at each length of window.

Every move counts, declared or not, so bursts become habits. A change that lasts is taken out
again, so that it does not hide the next.
"""

import math
from typing import cast

import numpy as np

from detector.compiling import Record, kernel, subroutine
from detector.models.auto import windows
from detector.models.auto.memory import MOVES, SCALES

# numpy integers, because numba would compile a function afresh for each literal.
# A suspect has a bar of each kind, and one more for level from the large moves alone.
OF_LEVEL, OF_SPREAD, OF_BURSTS = cast(list[int], list(np.arange(3)))
_STEPS = cast(int, np.int64(0))
HORIZON_POINTS, HORIZON_DAYS = 2500, 3  # a large move counts half after the longer of these

# The bar for a move is a multiple of the typical one, or of a rank among the largest, whichever is
# higher. Each pair is for level and for spread. Higher multiples are quieter, and slower.
_OVER_TYPICAL = (3.75, 4.5)
_OVER_LARGE = (1.5, 1.9)
_RANK = (3, 2)  # a burst is two moves, so a second burst is still news and a third is not
_HORIZONS = (1.0, 3.0)  # noise that grows once a day must still be a habit days later
_FIRST_SCALE = (2, 4)  # besides these and up, level has scale 0: the step from point to point

_TYPICAL_SAMPLES = 128.0  # the typical move follows about this many
_CAP = 4.0  # and one counts as this many times it at most
_BORROWED_SAMPLES = 10.0  # a scale starts from the one below, with the weight of this many samples
_GROWTH, _GROWTH_WITH_WANDER = 0.75, 0.6  # longer windows average noise out, but not wandering
_NOISE_REACH = 8.0  # a move of more than this many sd was a burst, and not noise
_YOUTH = 20.0  # the bar is doubled at this many points, and more before


@kernel
def _faded(memory: Record, kind: int, scale: int, slot: int) -> float:
    age = (memory.seen - memory.largest_at[kind, scale, slot]) / (memory.horizon * _HORIZONS[kind])
    return float(abs(memory.largest[kind, scale, slot]) / (1.0 + age * age))


@subroutine
def _record(memory: Record, kind: int, scale: int, move: float, finer: float) -> None:
    size, typical = abs(move), memory.typical[kind, scale]
    memory.samples[kind, scale] += 1.0
    gain = 1.0 / min(memory.samples[kind, scale], _TYPICAL_SAMPLES)
    memory.typical[kind, scale] += gain * (min(size, _CAP * max(typical, finer)) - typical)
    if size <= typical:
        return
    place, weakest, least = memory.seen - (1 << scale), 0, math.inf
    for slot in range(MOVES):
        faded = _faded(memory, kind, scale, slot)
        overlaps = place - memory.largest_at[kind, scale, slot] <= 1 << scale
        if overlaps and move * memory.largest[kind, scale, slot] > 0.0:  # one event, seen twice
            weakest, least = slot, faded
            break
        if faded < least:
            weakest, least = slot, faded
    if size > least:
        memory.largest[kind, scale, weakest] = math.copysign(min(size, 1e30), move)
        memory.largest_at[kind, scale, weakest] = place


@subroutine
def learn(memory: Record) -> None:
    """Measure the move into each window that the newest point completes.

    Windows overlap by half, and one more starts with each regime.
    """
    seen, start = memory.seen, memory.lasting_at
    if seen - start < 2:
        return
    step = windows.point(memory, seen - 1) - windows.point(memory, seen - 2) - memory.drift
    _record(memory, OF_LEVEL, _STEPS, step, memory.noise)
    for scale in range(_FIRST_SCALE[OF_LEVEL], SCALES):
        count = 1 << scale
        onset = seen - count
        before = windows.points_before(memory, onset, start)
        if (seen & (count // 2 - 1) and onset != memory.regime_at) or before < max(count, 6):
            continue
        least, greatest, _ = windows.course(memory, onset, count, before)
        move = windows.level(memory, onset, count)
        move -= windows.level(memory, onset - count, count)
        finer = memory.typical[OF_LEVEL, scale - 1 if scale > _FIRST_SCALE[OF_LEVEL] else 0]
        move = windows.beyond(move, least * count, greatest * count)
        if onset == memory.regime_at and memory.recurs:  # these windows would blur a sawtooth
            move = memory.last_move
        _record(memory, OF_LEVEL, scale, move, finer)
        if scale >= _FIRST_SCALE[OF_SPREAD]:
            _record(
                memory,
                OF_SPREAD,
                scale,
                windows.spread_move(memory, onset, count, count),
                0.2,
            )


@subroutine
def _large(memory: Record, kind: int, scale: int, onset: int) -> float:
    """The size that several moves before a place have reached."""
    best, until = 0.0, onset - (1 << scale) // 2
    for slot in range(MOVES):
        size = _faded(memory, kind, scale, slot)
        if size > best and memory.largest_at[kind, scale, slot] < until:
            rank = 0
            for other in range(MOVES):
                earlier = memory.largest_at[kind, scale, other] < until
                rank += earlier and _faded(memory, kind, scale, other) >= size
            best = size if rank >= _RANK[kind] else best
    return best


@subroutine
def set_bars(memory: Record, slot: int, onset: int) -> None:
    """Fix a suspect's bar at each scale now, before its own move can raise it."""
    for kind in range(2):
        typical, growth, doubt, finer = 0.45, _GROWTH, 1.0, 0.0
        if kind == OF_LEVEL:
            typical = memory.typical[kind, 0]
            # Moves over four points are 0.6 of the steps in white noise, and more if it wanders.
            wander = memory.typical[kind, 2] / (typical + 1e-100) - 0.7
            growth += _GROWTH_WITH_WANDER * min(max(wander, 0.0), 1.0)
            doubt += (_YOUTH / max(memory.seen - memory.habits_at, 1)) ** 2
        for scale in range(SCALES):
            if scale >= _FIRST_SCALE[kind]:
                samples, typical = memory.samples[kind, scale], typical * growth
                typical += (
                    (memory.typical[kind, scale] - typical)
                    * samples
                    / (samples + _BORROWED_SAMPLES)
                )
            elif scale == 1 and kind == OF_LEVEL:
                typical *= _GROWTH
            large = _large(memory, kind, scale, onset)
            bar = max(_OVER_TYPICAL[kind] * typical * doubt, _OVER_LARGE[kind] * max(large, finer))
            memory.suspect_bar[slot, kind, scale] = min(bar, 1e30)
            if kind == OF_LEVEL:
                bursts = _OVER_LARGE[kind] * max(large, finer)
                memory.suspect_bar[slot, OF_BURSTS, scale] = min(bursts, 1e30)
            # A shift must outlast the stream's bursts twice over.
            finer = large if kind == OF_LEVEL and scale else 0.0


@subroutine
def bar(memory: Record, slot: int, kind: int, count: float) -> float:
    """The largest move over windows of this length that is no news, for a suspect."""
    position = math.log2(count)
    scale = min(int(position), SCALES - 2)
    finer, coarser = (
        memory.suspect_bar[slot, kind, scale],
        memory.suspect_bar[slot, kind, scale + 1],
    )
    return float(finer + (position - scale) * (coarser - finer))


@subroutine
def forget(memory: Record, start: int, stop: int) -> None:
    """Take out the large moves of level whose windows touch a stretch, and learn from its end."""
    for scale in range(SCALES):
        for slot in range(MOVES):
            if (
                start - (1 << scale)
                <= memory.largest_at[OF_LEVEL, scale, slot]
                <= stop + (1 << scale)
            ):
                memory.largest[OF_LEVEL, scale, slot] = 0.0
    memory.lasting_at = stop


@kernel
def shrink(memory: Record, old_spread: float, new_spread: float) -> None:
    """Scale down the habits that were only the noise, now that there is much less of it."""
    if new_spread < 0.5 * old_spread:
        for scale in range(SCALES):
            memory.typical[OF_LEVEL, scale] *= new_spread / old_spread
            for slot in range(MOVES):
                if abs(memory.largest[OF_LEVEL, scale, slot]) < _NOISE_REACH * old_spread:
                    memory.largest[OF_LEVEL, scale, slot] *= new_spread / old_spread


@kernel
def restart(memory: Record) -> None:
    """Forget every habit of level."""
    forget(memory, memory.habits_at, memory.seen)
    memory.habits_at = memory.seen
    for scale in range(SCALES):
        memory.samples[OF_LEVEL, scale] = 0.0
