"""The run-length posterior: a table with a column for each place where the segment may have begun.

Columns are in order of age, oldest first. After the rows named here come the model's statistics,
and last the *before* rows: a copy of COUNT and the first few statistics of the regime that held
when the hypothesis was born.
"""

import math
from collections.abc import Callable

import numpy as np

from detector.compiling import Floats, Record, kernel, template
from detector.vectormath import larger

WEIGHT = 0  # posterior probability
FIRST = 1  # index of the earliest start that was merged into this column
START = 2  # index of the most probable one
TIME = 3  # its timestamp
COUNT = 4  # points in the segment. From here to the before rows, a merge takes weighted means
STATISTICS = 5

LANES = 8  # loops run over a multiple of this many columns, so none has a scalar remainder
OLD_COLUMNS = 32  # columns beyond those that the lag needs: more are more exact and slower
_MERGES = 8  # merges in one pass: more share the cost of a pass, and each is chosen less well
_NEVER = np.iinfo(np.int64).max

RUN = np.dtype(
    [
        ("count", "i8"),  # observations so far, missing ones too
        ("size", "i8"),  # columns in use
        ("leader", "i8"),  # the heaviest column
        ("settled", "i8"),  # starts up to this index are accounted for by a declared change
        ("before", "i8"),  # the first of the before rows
        ("lag", "i8"),
        ("young", "i8"),  # this many of the newest columns are never merged
        ("hazard", "f8"),
        ("threshold", "f8"),
        ("evidence", "f8"),  # log likelihood ratio that a difference between regimes must reach
    ]
)


def young_columns(lag: int) -> int:
    """How many of the newest columns stay exact: those whose scores are pending, at least."""
    return LANES * (lag // LANES + 1)


@kernel
def padded(size: int) -> int:
    """The size rounded up to whole vectors. The extra columns have no weight."""
    return (size + LANES - 1) & -LANES


@kernel
def heaviest(table: Floats, start: int, stop: int) -> int:
    """The column with most weight in a range."""
    best, most = start, -1.0
    for column in range(start, stop):
        if table[WEIGHT, np.uint64(column)] > most:
            best, most = column, table[WEIGHT, np.uint64(column)]
    return best


@kernel
def _merge_cheapest(table: Floats, run: Record, costs: Floats) -> None:
    # Positive floats order as their bits do. With the column in the low byte, one vectorised
    # minimum finds both the least cost and its place.
    pairs = run.size - run.young - 1
    keys = costs.view(np.int64)
    width = padded(pairs)
    for pair in range(width):
        keys[pair] = (keys[pair] & ~0xFF) | pair if pair < pairs else _NEVER
    gone = 0
    cheapest = -2
    for _ in range(_MERGES):
        least = _NEVER
        for pair in range(width):
            # The pairs that share a column with the last merge have stale costs.
            keys[pair] = _NEVER if abs(pair - cheapest) <= 1 else keys[pair]
            least = min(least, keys[pair])
        cheapest = least & 0xFF
        gone |= 1 << (cheapest + 1)
        _merge(table, run.before, np.uint64(cheapest), np.uint64(cheapest + 1))
    sources = keys
    kept = 0
    for column in range(run.size):
        sources[np.uint64(kept)] = column
        kept += 1 - ((gone >> min(column, 63)) & 1)
    for row in range(table.shape[0]):
        for column in range(kept):
            table[row, column] = table[row, np.uint64(sources[column])]
    for column in range(kept, run.size):
        table[WEIGHT, column] = 0.0
    run.size = kept
    run.leader = heaviest(table, 0, kept)


@kernel
def _merge(table: Floats, before: int, older: np.uint64, newer: np.uint64) -> None:
    total = table[WEIGHT, older] + table[WEIGHT, newer]
    share = table[WEIGHT, newer] / total
    main, other = (newer, older) if share > 0.5 else (older, newer)
    # A hypothesis that is as good as dead may hold statistics large enough to show in a mean.
    minor = table[WEIGHT, other] / total
    minor = minor if minor > 1e-9 else 0.0
    table[WEIGHT, older] = total
    table[START, older] = table[START, main]
    table[TIME, older] = table[TIME, main]
    for row in range(COUNT, before):
        table[row, older] = table[row, main] + minor * (table[row, other] - table[row, main])
    for row in range(before, table.shape[0]):
        table[np.uint64(row), older] = table[np.uint64(row), main]


@template
def make_room(
    distance: Callable[[Floats, int, Record], float],
    table: Floats,
    run: Record,
    memory: Record,
    costs: Floats,
) -> None:
    """Merge the neighbouring hypotheses whose merging loses least.

    The loss is their divergence times the root of their reduced weight. The root spares a light
    hypothesis that differs from its neighbours, which is how a small shift looks at first.
    """
    for column in range(OLD_COLUMNS):
        older, newer = table[WEIGHT, column], table[WEIGHT, column + 1]
        reduced = older * newer / (older + newer)
        costs[column] = larger(math.sqrt(reduced) * distance(table, column, memory), 0.0)
    _merge_cheapest(table, run, costs)
