"""Bayesian online changepoint detection (Adams and MacKay 2007), once, for every model.

With hazard H, each point x updates the weight of each possible start s of the current segment:

    w[s]   <- w[s] (1 - H) p(x | the points since s)
    w[new] <- H p(x | the prior)

The point that opens a segment belongs to it, so w[new] depends on the data.
"""

import math
from collections.abc import Callable

import numpy as np

from detector import decision
from detector.compiling import Floats, Record, kernel, template
from detector.decision import KIND, MIN_RUN, NO_CHANGE, PROBABILITY
from detector.hypotheses import (
    COUNT,
    FIRST,
    START,
    TIME,
    WEIGHT,
    heaviest,
    make_room,
    padded,
)
from detector.vectormath import exp, larger

_LEAST_WEIGHT = 1e-60  # keeps weights, and products of two, among the normal numbers


@kernel
def _open_hypothesis(table: Floats, run: Record, time: float) -> None:
    new, leader, before = np.uint64(run.size), np.uint64(run.leader), run.before
    table[WEIGHT, new] = run.hazard / (1.0 - run.hazard)
    table[FIRST, new] = table[START, new] = run.count
    table[TIME, new] = time
    for row in range(COUNT, before):
        table[row, new] = 0.0
    # A leader too short to be a regime, such as a spike, hands on the regime that it interrupted.
    established = table[COUNT, leader] >= MIN_RUN or table[before, leader] == 0.0
    source = COUNT if established else before
    for row in range(table.shape[0] - before):
        table[np.uint64(before + row), new] = table[np.uint64(source + row), leader]
    run.size += 1


@kernel
def _reweigh(table: Floats, run: Record, exponents: Floats) -> None:
    size, width = run.size, padded(run.size)
    # Exponents are at most 0, and negative floats order as the reverse of their bits.
    bits = exponents.view(np.uint64)
    least = ~np.uint64(0)
    for column in range(width):
        least = min(least, bits[column] if column < size else ~np.uint64(0))
    top = np.uint64(least).view(np.float64)
    total = 0.0
    for column in range(width):
        weight = table[WEIGHT, column] * exp(exponents[column] - top)
        weight = weight if column < size else 0.0
        table[WEIGHT, column] = weight
        total += weight
    scale = 1.0 / total
    for column in range(width):
        table[WEIGHT, column] = larger(table[WEIGHT, column] * scale, _LEAST_WEIGHT)
        table[COUNT, column] += 1.0
    if table[WEIGHT, np.uint64(run.leader)] < 0.5:
        run.leader = heaviest(table, 0, size)


@template
def advance(
    observe: Callable[[Floats, Record, Record, float, Floats], None],
    distance: Callable[[Floats, int, Record], float],
    judge: Callable[[Floats, Record, Record, int, Floats], int],
    adopt: Callable[[Record, Floats], None],
    table: Floats,
    run: Record,
    memory: Record,
    values: Floats,
    times: Floats,
    scores: Floats,
    changes: Floats,
    scratch: Floats,
) -> tuple[int, int]:
    """Take in values, and return how many scores and changes were written.

    The four kernels are a model's; `detector.models.base` says what each must do. `scores` gets a
    column for each point that becomes final: its index, its score and its outlier probability.
    `times` is empty when there are no timestamps.
    """
    final = found = 0
    for position in range(len(values)):
        if not math.isnan(values[position]):
            if run.size == table.shape[1]:
                make_room(distance, table, run, memory, scratch)
            _open_hypothesis(table, run, times[position] if len(times) else math.nan)
            observe(table, run, memory, values[position], scratch)
            _reweigh(table, run, scratch)

            scored = run.size - 1 - run.lag
            if scored >= 0:
                scores[0, final] = table[START, scored]
                scores[1, final] = (
                    table[WEIGHT, scored] if scored else 0.0
                )  # the first is no change
                scores[2, final] = math.nan
                final += 1
            if run.size == 1:
                run.settled = run.count

            column = decision.candidate(table, run)
            if column >= 0 and found < len(changes):
                change = changes[found]
                change[PROBABILITY] = decision.probability(table, run, column)
                if change[PROBABILITY] >= run.threshold:
                    decision.draft(table, run, column, change)
                    change[KIND] = judge(table, run, memory, column, change)
                    if change[KIND] != NO_CHANGE:
                        decision.declare(table, run, column, change)
                        adopt(memory, change)
                        found += 1
        run.count += 1
    return final, found
