"""Describing the regimes on each side of an onset, and telling a step from a ramp."""

import math

from detector.compiling import Floats, Record, scratch, subroutine
from detector.decision import REGIMES, SIZE
from detector.models.auto import windows
from detector.models.auto.memory import LONGEST

# A change's two regimes. The old level is as of the last point before the onset.
OLD_COUNT, OLD_LEVEL, OLD_VARIANCE, OLD_SLOPE = range(REGIMES, REGIMES + 4)
NEW_COUNT, NEW_LEVEL, NEW_VARIANCE, NEW_SLOPE = range(REGIMES + 4, REGIMES + 8)

_RAMPS = 7  # starts that are tried for a ramp, since a gentle one is noticed late


@subroutine
def describe(memory: Record, onset: int, change: Floats) -> bool:
    """Write both regimes, and the gap between them as the SIZE. Returns whether the gap widens."""
    count = min(memory.seen - onset, LONGEST)
    before = windows.points_before(memory, onset, memory.regime_at)
    least, greatest, sure = windows.course(memory, onset, count, before)
    slope = 0.5 * (least + greatest) if sure else 0.0
    wide, half = windows.long_run(count, before), count // 2
    early = windows.bands(memory, onset, half)
    late = windows.bands(memory, onset + count - half, half)
    change[OLD_COUNT], change[NEW_COUNT] = wide, count
    change[OLD_LEVEL] = windows.level(memory, onset - wide, wide) + slope * 0.5 * (wide - 1)
    change[NEW_LEVEL] = windows.level(memory, onset, count)
    change[OLD_VARIANCE] = windows.spread(memory, onset - wide, wide) ** 2
    change[NEW_VARIANCE] = windows.spread(memory, onset, count) ** 2
    change[OLD_SLOPE], change[NEW_SLOPE] = slope, (late[1] - early[1]) / (count - half)
    change[SIZE] = gap = change[NEW_LEVEL] - change[OLD_LEVEL] - slope * 0.5 * (count + 1)
    drift = slope * (count - half)
    return bool(windows.move(early, late, drift, drift, 0.4) * gap > 0.25 * gap * gap)


@subroutine
def ramp_evidence(memory: Record, onset: int, change: Floats) -> float:
    """For a described change, the log likelihood ratio of a ramp off the old line over a step."""
    count, gap = int(change[NEW_COUNT]), change[SIZE]
    lead = min(count, int(change[OLD_COUNT]))
    variance = max(0.5 * (change[OLD_VARIANCE] + change[NEW_VARIANCE]), 1e-4 * gap * gap, 1e-100)
    reach = 2.0 * abs(gap) + 2.5 * math.sqrt(variance)  # spikes are clipped to this
    work, total, mean = scratch(), lead + count, 0.0
    for item in range(total):
        line = change[OLD_LEVEL] + change[OLD_SLOPE] * (item - lead + 1)
        off = windows.point(memory, onset - lead + item) - line
        work[item] = min(max(off, 0.5 * gap - reach), 0.5 * gap + reach)
        mean += work[item] / total
    # A shape x explains (sum of x y)^2 / (sum of x^2), with both taken about their means.
    step = ramp = 0.0
    for shape in range(-1, _RAMPS):
        start = lead - 1 - (shape - 1) * lead / (_RAMPS - 1)
        size = squares = products = 0.0
        for item in range(total):
            x = 1.0 * (item >= lead) if shape < 0 else max(item - start, 0.0)
            size, squares, products = size + x, squares + x * x, products + x * (work[item] - mean)
        explained = products * products / (squares - size * size / total)
        step, ramp = (explained, ramp) if shape < 0 else (step, max(ramp, explained))
    return float((ramp - step) / (2.0 * variance))
