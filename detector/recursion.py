"""Bayesian online changepoint detection (Adams and MacKay 2007), once, for every model.

With hazard H, each point x updates the weight of each possible start s of the current segment:

    w[s]   <- w[s] (1 - H) p(x | the points since s)
    w[new] <- H p(x | the prior)

The point that opens a segment belongs to it, so w[new] depends on the data.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from detector import decision
from detector.compiling import Floats, Record, Records, kernel, scratch, template
from detector.decision import MIN_RUN, NO_CHANGE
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

# The table of hypotheses, then the run's record and the model's, each in an array of its own:
# numba takes ten times as long to pass a bare record.
State: TypeAlias = tuple[Floats, Records, Records]
# In: values, their timestamps, and their times as the model sees them; the last two may be empty.
# Out: a column of score and outlier for each row made final; a row for each change; and unless it
# is empty, each point's log predictive density as the model's kernel has it.
Batch: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats, Floats]
# How many rows were made final, how many changes were found, and the mean run length after them.
Progress: TypeAlias = tuple[int, int, float]

_LEAST_WEIGHT = 1e-60  # keeps weights, and products of two, among the normal numbers


@kernel
def _open_hypothesis(table: Floats, run: Record, time: float) -> None:
    new, leader, before = np.uint64(run.size), np.uint64(run.leader), run.before
    table[WEIGHT, new] = run.hazard / (1.0 - run.hazard)
    table[FIRST, new] = table[START, new] = run.count
    table[TIME, new] = time
    for row in range(COUNT, before):
        table[row, new] = 0.0
    run.size += 1
    if before == table.shape[0]:
        return
    # A leader too short to be a regime, such as a spike, hands on the regime that it interrupted.
    established = table[COUNT, leader] >= MIN_RUN or table[before, leader] == 0.0
    source = COUNT if established else before
    for row in range(table.shape[0] - before):
        table[np.uint64(before + row), new] = table[np.uint64(source + row), leader]


@kernel
def _reweigh(table: Floats, run: Record, exponents: Floats) -> tuple[float, float]:
    """Returns the sum of the new weights, as a factor and an exponent."""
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
    return total, float(top)


@kernel
def no_outliers(table: Floats, run: Record, memory: Record, column: int) -> float:
    """The `outlier` kernel of a model that has no such notion."""
    return math.nan


@kernel
def _first_pending(table: Floats, run: Record) -> int:
    return int(table[START, max(run.size - run.lag, 0)] if run.size and run.lag else run.count)


@kernel
def _pass_over(scores: Floats, start: int, stop: int) -> int:
    """Make missing rows final, with no score."""
    for row in range(start, stop):
        scores[0, row] = scores[1, row] = math.nan
    return stop


@kernel
def _mean_run_length(table: Floats, size: int) -> float:
    """The posterior's mean; NaN if there is none yet."""
    points = 0.0
    for column in range(size):
        points += table[WEIGHT, column] * table[COUNT, column]
    return larger(points - 1.0, 0.0) if size else math.nan


@template
def advance(
    observe: Callable[[Floats, Record, Record, float, float, Floats], None],
    distance: Callable[[Floats, int, Record], float],
    decide: Callable[[Floats, Record, Record, Floats], int],
    outlier: Callable[[Floats, Record, Record, int], float],
    state: State,
    batch: Batch,
) -> Progress:
    """Take in values. The four kernels are a model's: see `detector.models.base`."""
    table, run, memory, work = state[0], state[1][0], state[2][0], scratch()
    values, times, clock, scores, changes, densities = batch
    first, final, found = _first_pending(table, run), 0, 0
    for position in range(len(values)):
        if not math.isnan(values[position]):
            if run.size == table.shape[1]:
                make_room(distance, table, run, memory, work)
            _open_hypothesis(table, run, times[position] if len(times) else math.nan)
            at = clock[position] if len(clock) else float(run.count)
            observe(table, run, memory, values[position], at, work)
            factor, exponent = _reweigh(table, run, work)
            if len(densities):
                densities[position] = math.log(factor * (1.0 - run.hazard)) + exponent

            scored = run.size - 1 - run.lag
            if scored >= 0:
                final = _pass_over(scores, final, int(table[START, scored]) - first)
                scores[0, final] = table[WEIGHT, scored] if scored else 0.0  # the stream's start
                scores[1, final] = outlier(table, run, memory, scored)
                final += 1
            if run.size == 1:
                run.settled = run.count
            elif found < len(changes):
                kind = decide(table, run, memory, changes[found])
                if kind != NO_CHANGE:
                    decision.declare(table, run, changes[found], kind)
                    found += 1
        run.count += 1
    final = _pass_over(scores, final, _first_pending(table, run) - first)
    return final, found, _mean_run_length(table, run.size)
