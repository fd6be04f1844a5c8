"""Daily and weekly cycles: a shape for each, and a contest for which predicts best.

Time is cut into bins of one width. A cycle's shape has a value for each of its bins, relative to a
slow level. Three predictors compete as bins close: 0, a slow level alone; 1, the short cycle (a
day, or the given period); 2, the long one (a week). The winner's shape is the baseline.
"""

import math

import numpy as np

from detector.compiling import Record, kernel, subroutine
from detector.models.auto.memory import BINS, DAY_BINS

DAY = 86_400.0
_VISITS = 6  # a shape is the mean of about this many cycles: more is smoother and adapts later
_SURPRISE = 3.5  # an error of more than this many usual ones is not learnt from, until it recurs
_SHIFT = 0.6  # errors on one side for this share of a cycle are a new level, not a new shape
_RUNS = 24  # errors are averaged over this many stretches a day, so that noise hides no cycle
_TRIAL = 0.75  # cycles of predictions before a cycle may be used
_RECORD_DAYS = (7.0, 28.0)  # how long each cycle is judged over
_GRAIN = 1e-3  # of its swing: a shape is rounded, which would show if there were no noise
_ADOPT, _PREFER, _KEEP = 0.7, 0.85, 0.95  # a cycle's error over its rival's: none, a day, in use


def plan(memory: Record, period: float | None, first_time: float) -> None:
    """Choose the bins: as fine as the points' spacing, or as the memory allows."""
    spacing = float(memory["spacing"])
    length, most = (DAY, DAY_BINS) if period is None else (period, BINS)
    count = round(min(length / spacing, most))
    if count < (1 if period is None else 2):
        return
    memory["bins"] = (count if count > 1 else 0, 7 * count if period is None else 0)
    memory["learnt_until"] = -1e18
    memory["bin_width"] = width = length / count
    # Where a bin holds one point, that point is at its centre, so jitter does not change its bin.
    memory["bin_origin"] = first_time % width - width / 2 if width < 1.5 * spacing else 0.0


@kernel
def _slot(memory: Record, cycle: int, offset: int) -> np.uint64:
    """Where a cycle keeps the bin that is this many after the open one."""
    return np.uint64((memory.bin + offset) % memory.bins[cycle] + cycle * memory.bins[0])


@kernel
def _day(memory: Record) -> int:
    """Bins in the short cycle."""
    return int(max(memory.bins[0], 1))


@subroutine
def _shape_at(memory: Record, cycle: int, offset: float, wanted: float) -> float:
    """A cycle's shape, at an offset in bins from the open one's centre; NaN if it is unknown."""
    slot, earlier, later = (
        _slot(memory, cycle, 0),
        _slot(memory, cycle, -1),
        _slot(memory, cycle, 1),
    )
    if not memory.visits[slot]:
        return math.nan
    value = np.float64(memory.shape[slot])
    other = value + memory.last[slot]
    if memory.visits[slot] == 2 and abs(other - wanted) < abs(value - wanted):
        return float(other)  # its two visits disagreed, and either may have been the odd one
    if not (memory.visits[earlier] and memory.visits[later]):
        return float(value)
    rise, next_rise = value - memory.shape[earlier], memory.shape[later] - value
    # The gentler of the two slopes follows a smooth shape, and keeps a square one square.
    value += offset * min(max(0.0, min(rise, next_rise)), max(rise, next_rise))
    if abs(rise + next_rise) > 8.0 * memory.noise and memory.bin_width > 1.5 * memory.spacing:
        around = abs(memory.shape[earlier] - memory.shape[_slot(memory, cycle, -2)])
        around += abs(memory.shape[later] - memory.shape[_slot(memory, cycle, 2)])
        if abs(rise + next_rise) > 3.0 * around:  # an edge lies somewhere inside this bin
            for side in (memory.shape[earlier], memory.shape[later]):
                value = side if abs(side - wanted) < abs(value - wanted) else value
    return float(value)


@kernel
def _close_loop(memory: Record, cycle: int, error: float) -> bool:
    """Use the first errors to take any drift out of the first cycle, whose ends must meet."""
    bins, needed = memory.bins[cycle], memory.bins[cycle] // 24 + 1
    if memory.revisits[cycle] >= needed or _day(memory) < 48:
        return False
    memory.revisits[cycle] += 1
    memory.lean[cycle] += error / needed
    if memory.revisits[cycle] == needed:
        for later in range(bins):
            memory.shape[_slot(memory, cycle, later + 1 - needed)] -= (
                memory.lean[cycle] * later / bins
            )
        memory.slow[cycle + 1] += memory.lean[cycle]
    return True


@subroutine
def _learn(memory: Record, cycle: int, value: float) -> None:
    """Score a cycle's prediction of the closing bin, and learn from it."""
    slot, span = _slot(memory, cycle, 0), max(memory.bins[cycle], 7)
    seen = min(max(value - memory.slow[cycle + 1], -1e30), 1e30)
    if not memory.visits[slot]:
        memory.shape[slot], memory.visits[slot] = seen, 1
        return
    error = seen - memory.shape[slot]
    if _close_loop(memory, cycle, error):
        return
    memory.run_error[cycle + 1] += error
    memory.run_bins[cycle + 1] += 1

    noise = 1.13 * memory.noise / math.sqrt(memory.bin_count)
    usual = max(memory.miss[cycle], noise)
    history = min(memory.trials[cycle] * _day(memory) + 4.0, 2.0 * max(span, 24))
    memory.miss[cycle] += (min(abs(error), 3.0 * usual) - memory.miss[cycle]) / history
    memory.visits[slot] = min(memory.visits[slot] + 1, _VISITS)
    last, surprising = memory.last[slot], abs(error) > _SURPRISE * usual
    if not surprising:
        step = error / memory.visits[slot]
        memory.slow[cycle + 1] += error * 2.0 / span
    else:
        step = math.copysign(min(abs(error), abs(last)), error) if error * last > 0.0 else 0.0
    memory.shape[slot] += step
    memory.last[slot] = error - step if surprising else 0.0

    memory.streak[cycle] = memory.streak[cycle] + 1 if error * memory.lean[cycle] > 0.0 else 0
    memory.lean[cycle] += (error - memory.lean[cycle]) / min(memory.streak[cycle] + 1, 16)
    if memory.streak[cycle] >= _SHIFT * span:
        memory.slow[cycle + 1] += memory.lean[cycle]
        memory.streak[cycle] = 0


@subroutine
def _hold_contest(memory: Record) -> None:
    """Add the last stretch's errors to each cycle's record against its rivals, and pick one."""
    runs, winner = min(_day(memory), _RUNS), 0
    for cycle in range(2):
        if not memory.bins[cycle]:
            continue
        if memory.run_bins[cycle + 1]:
            memory.trials[cycle] += 1.0 / runs
            kept = 1.0 - 1.0 / (runs * _RECORD_DAYS[cycle])
            for rival in range(cycle + 2):
                known = rival if memory.run_bins[rival] else 0
                error = abs(memory.run_error[known]) / memory.run_bins[known]
                memory.errors[cycle, rival] = memory.errors[cycle, rival] * kept + error
        bar = _KEEP if memory.active == cycle + 1 else _PREFER if winner else _ADOPT
        tried = memory.trials[cycle] >= max(_TRIAL * (7 if cycle else 1), 7.0 / runs)
        if tried and memory.errors[cycle, cycle + 1] < bar * memory.errors[cycle, winner]:
            winner = cycle + 1
    memory.active, memory.grain = winner, 0.0
    if winner:
        days = min(memory.trials[winner - 1], _RECORD_DAYS[winner - 1])
        memory.grain = _GRAIN * memory.errors[winner - 1, 0] / (runs * days)
    for predictor in range(3):
        memory.run_error[predictor] = memory.run_bins[predictor] = 0.0


@kernel
def _close_bin(memory: Record) -> None:
    value = memory.bin_sum / memory.bin_count
    if not memory.bins_closed:
        memory.slow[0] = memory.slow[1] = memory.slow[2] = value
    memory.bins_closed += 1
    memory.run_error[0] += value - memory.slow[0]
    memory.run_bins[0] += 1
    memory.slow[0] += (value - memory.slow[0]) / min(memory.bins_closed, max(_day(memory) / 3, 4))
    for cycle in range(2):
        if memory.bins[cycle]:
            _learn(memory, cycle, value)
    if memory.run_bins[0] >= _day(memory) / _RUNS:
        _hold_contest(memory)


def next_baseline(memory: Record) -> float:
    """The baseline that the next point will have, if it comes after the usual spacing."""
    if not (active := memory["active"]):
        return float(memory["baseline"])
    number = (memory["at"] + memory["spacing"] - memory["bin_origin"]) // memory["bin_width"]
    slot = int(number) % memory["bins"][active - 1] + (active - 1) * memory["bins"][0]
    known = memory["visits"][slot]
    return float(memory["shape"][slot] + memory["carry"] if known else memory["baseline"])


@subroutine
def take_in(memory: Record, x: float, at: float, level: float) -> bool:
    """Set the baseline for a point, and learn from it. Returns whether the cycle in use changed.

    `level` is where the stream has been lately, with its baseline taken off.
    """
    position = (at - memory.bin_origin) / memory.bin_width
    number, active = math.floor(position), memory.active
    if at > memory.learnt_until:
        if number != memory.bin and memory.bin_count:
            _close_bin(memory)
            memory.bin_sum = memory.bin_count = 0.0
        memory.bin_sum += x
        memory.bin_count += 1.0
    memory.bin = number
    shape = 0.0
    if memory.active:
        shape = _shape_at(
            memory, memory.active - 1, position - number - 0.5, x - level - memory.carry
        )
    if math.isnan(shape):
        shape = memory.baseline - memory.carry
    if memory.active != active:  # what is left of the stream goes on with no jump
        memory.carry = memory.baseline - shape
    memory.baseline = shape + memory.carry
    return bool(memory.active != active)
