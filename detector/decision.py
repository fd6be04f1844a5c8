"""From the run-length posterior to a candidate change, and the record of a declared one."""

import numpy as np

from detector.compiling import Floats, Record, kernel
from detector.hypotheses import COUNT, FIRST, START, TIME, WEIGHT, heaviest

MIN_RUN = 5  # points before a segment counts as a regime: more is slower and ignores longer spikes
_TAIL = 0.025  # probability left out on each side of a change's interval

# A declared change is a row of floats: these fields, then the regime before and the regime after.
INDEX, TIMESTAMP, LOW, HIGH, DETECTED_INDEX, DETECTED_TIMESTAMP, PROBABILITY, KIND, SIZE = range(9)
REGIMES = 9

NO_CHANGE, LEVEL, SPREAD, TREND, MIX = range(5)


@kernel
def candidate(table: Floats, run: Record) -> int:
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
def _neighbours(table: Floats, run: Record, column: int) -> tuple[int, int]:
    # Starts tell of the same change when their segments are mostly the same points.
    count = table[COUNT, column]
    first, stop = column, column + 1
    while table[COUNT, first - 1] <= 2 * count and first and table[START, first - 1] > run.settled:
        first -= 1
    while stop < run.size and 2 * table[COUNT, stop] >= count:
        stop += 1
    return first, stop


@kernel
def probability(table: Floats, run: Record, column: int) -> float:
    """The probability that the current segment began at this column's start or near it."""
    first, stop = _neighbours(table, run, column)
    total = 0.0
    for neighbour in range(first, stop):
        total += table[WEIGHT, np.uint64(neighbour)]
    return min(total, 1.0)


@kernel
def draft(table: Floats, run: Record, column: int, change: Floats) -> None:
    """Write a candidate's place and its two regimes, for the model to judge."""
    change[INDEX], change[TIMESTAMP] = table[START, column], table[TIME, column]
    width = table.shape[0] - run.before
    for row in range(width):
        change[REGIMES + row] = table[run.before + row, column]
        change[REGIMES + width + row] = table[COUNT + row, column]


@kernel
def declare(table: Floats, run: Record, column: int, change: Floats) -> None:
    """Complete the record of a change, and see that it is never declared again."""
    first, stop = _neighbours(table, run, column)
    tail = _TAIL * change[PROBABILITY]
    low, mass = first, table[WEIGHT, first]
    while low < column and mass < tail:
        low += 1
        mass += table[WEIGHT, low]
    high, mass = stop - 1, table[WEIGHT, stop - 1]
    while high > column and mass < tail:
        high -= 1
        mass += table[WEIGHT, high]
    # A merged column spans many starts. One that holds nearly everything has it at its mode.
    sharp = table[WEIGHT, column] > change[PROBABILITY] - 2 * tail
    change[LOW] = table[START if sharp else FIRST, low]
    change[HIGH] = table[START, high] if sharp else table[FIRST, high + 1] - 1
    change[LOW] = min(max(change[LOW], run.settled + 1.0), change[INDEX])
    change[HIGH] = max(change[HIGH], change[INDEX])
    newest = run.size - 1
    change[DETECTED_INDEX], change[DETECTED_TIMESTAMP] = table[START, newest], table[TIME, newest]
    # A start that the change's first points could be mistaken for is the same change, re-dated.
    run.settled = int(max(table[START, run.size - MIN_RUN], change[INDEX] + MIN_RUN - 1))
