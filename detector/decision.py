"""From the run-length posterior to a proposed change, and the record of a declared one."""

import math
from collections.abc import Callable

import numpy as np

from detector.compiling import Floats, Record, kernel, template
from detector.hypotheses import COUNT, FIRST, START, TIME, WEIGHT, heaviest

MIN_RUN = 5  # points before a segment counts as a regime: more is slower and ignores longer spikes
_TAIL = 0.025  # probability left out on each side of a change's interval

# A change is a row of floats: these fields, then the regime before and the regime after.
INDEX, TIMESTAMP, LOW, HIGH, PROBABILITY, DETECTED_INDEX, DETECTED_TIMESTAMP, KIND, SIZE = range(9)
PLACE = 5  # how many of the fields `propose` writes
REGIMES = 9

NO_CHANGE, LEVEL, SPREAD, TREND, MIX = range(5)


@kernel
def _candidate(table: Floats, run: Record) -> int:
    """The likeliest start of a regime that has not been declared, or -1."""
    leader = run.leader
    if table[START, leader] > run.settled:
        return int(leader) if table[COUNT, leader] >= MIN_RUN else -1
    if table[WEIGHT, leader] > 1.0 - run.threshold:
        return -1
    first, stop = leader, run.size - MIN_RUN + 1
    while first < stop and table[START, first] <= run.settled:
        first += 1
    return heaviest(table, first, stop) if first < stop else -1


@kernel
def propose(table: Floats, run: Record, change: Floats) -> int:
    """The column where a new regime probably began, with its place written; or else -1."""
    column = _candidate(table, run)
    if column < 1:
        return -1
    # Starts tell of the same change when their segments are mostly the same points.
    count = table[COUNT, column]
    first, stop = column, column + 1
    while first and table[COUNT, first - 1] <= 2 * count and table[START, first - 1] > run.settled:
        first -= 1
    while stop < run.size - 1 and 2 * table[COUNT, stop] >= count:
        stop += 1
    # Its rivals are the older starts. A much later one is a further change, not a denial.
    total = rivals = 0.0
    for other in range(stop):
        weight = table[WEIGHT, np.uint64(other)]
        total, rivals = total + weight * (other >= first), rivals + weight * (other < first)
    probability = total / (total + rivals)
    if probability < run.threshold or total < 0.5 * run.threshold:
        return -1

    tail = _TAIL * total
    low, mass = first, table[WEIGHT, first]
    while low < column and mass < tail:
        low += 1
        mass += table[WEIGHT, low]
    high, mass = stop - 1, table[WEIGHT, stop - 1]
    while high > column and mass < tail:
        high -= 1
        mass += table[WEIGHT, high]
    if table[WEIGHT, column] < 0.3 * total:  # with no clear peak, the median is less often far off
        column, mass = first, table[WEIGHT, first]
        while column < high and mass < 0.5 * total:
            column += 1
            mass += table[WEIGHT, column]
    # A merged column spans many starts. One that holds nearly everything has it at its mode.
    sharp = table[WEIGHT, column] > total - 2 * tail
    change[INDEX], change[TIMESTAMP] = table[START, column], table[TIME, column]
    change[LOW] = max(table[START if sharp else FIRST, low], run.settled + 1.0)
    change[HIGH] = table[START, high] if sharp else table[FIRST, min(high + 1, run.size - 1)] - 1
    change[PROBABILITY] = probability
    return column


@template
def decide(
    judge: Callable[[Record, Floats, float], int],
    table: Floats,
    run: Record,
    memory: Record,
    change: Floats,
) -> int:
    """The plain rule: a proposal is a change if `judge` finds that its two regimes differ.

    The posterior alone would also announce the return to normal after a spike.
    """
    column = propose(table, run, change)
    if column < 0:
        return NO_CHANGE
    width = table.shape[0] - run.before
    for row in range(width):
        change[REGIMES + row] = table[run.before + row, column]
        change[REGIMES + width + row] = table[COUNT + row, column]
    kind = judge(memory, change, run.evidence)
    if kind != NO_CHANGE:
        run.settled = int(table[START, run.size - MIN_RUN])
    return kind


@kernel
def count_evidence(points: float, rate: float, pooled: float) -> float:
    """One regime's term in the log likelihood ratio for its own rate over a pooled one."""
    return points * rate * math.log(rate / pooled) if rate > 0.0 else 0.0


@kernel
def declare(table: Floats, run: Record, change: Floats, kind: int) -> None:
    """Complete the record of a change, and see that it is never proposed again."""
    newest = run.size - 1
    change[DETECTED_INDEX], change[DETECTED_TIMESTAMP] = table[START, newest], table[TIME, newest]
    change[KIND] = kind
    # A start that the change's first points could be mistaken for is the same change, re-dated.
    run.settled = int(max(run.settled, change[HIGH], change[INDEX] + MIN_RUN - 1))
