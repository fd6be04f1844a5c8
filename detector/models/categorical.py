"""Independent draws from named levels, in shares that change."""

from typing import Any

import numpy as np

from detector import decision, recursion
from detector.compiling import Floats, Record, entry_point, kernel
from detector.decision import MIX, NO_CHANGE, REGIMES, SIZE
from detector.errors import ObservationError
from detector.hypotheses import COUNT, STATISTICS, WEIGHT, padded
from detector.models.base import Model
from detector.priors import DirichletPrior
from detector.results import Forecast, Regime
from detector.series import as_column, is_missing
from detector.settings import MAX_LEVELS, Settings

# The statistics are a row of tallies for each level.

_EVEN = 0.5  # the learnt prior has this pseudo-count for each level, and one more split as the
#              warm-up was: more expects new regimes to be nearer an even mix


@kernel
def _observe(
    table: Floats, run: Record, memory: Record, code: float, at: float, exponents: Floats
) -> None:
    # The Dirichlet predictive: (alpha[k] + tally[k]) / (the sum of alpha + count).
    level = min(max(int(code), 0), memory.levels - 1)
    row, alpha, total = np.uint64(STATISTICS + level), memory.alpha[level], memory.total
    for column in range(padded(run.size)):
        table[WEIGHT, column] *= (alpha + table[row, column]) / (total + table[COUNT, column])
        table[row, column] += 1.0
        exponents[column] = -0.0


@kernel
def _distance(table: Floats, column: int, memory: Record) -> float:
    count, other_count = table[COUNT, column], table[COUNT, column + 1]
    per_point, per_other = 1.0 / count, 1.0 / other_count
    chi_square = 0.0
    for level in range(memory.levels):
        row = np.uint64(STATISTICS + level)
        share, other = table[row, column] * per_point, table[row, column + 1] * per_other
        chi_square += (share - other) ** 2 / (share + other + per_other)
    growth = (count - other_count) / (count + other_count)
    return float(other_count * chi_square + 2.0 * growth * growth)


@kernel
def _judge(memory: Record, change: Floats, evidence: float) -> int:
    before, after = REGIMES, REGIMES + 1 + memory.levels
    count, new_count = change[before], change[after]
    found = moved = rise = 0.0
    for level in range(memory.levels):
        share, new_share = change[before + 1 + level] / count, change[after + 1 + level] / new_count
        pooled = (count * share + new_count * new_share) / (count + new_count)
        found += decision.count_evidence(count, share, pooled)
        found += decision.count_evidence(new_count, new_share, pooled)
        moved += 0.5 * abs(new_share - share)
        rise += memory.worth[level] * (new_share - share)
    if found < evidence + memory.levels:  # each share that is fitted gains about a half by chance
        return NO_CHANGE
    change[SIZE] = rise if memory.ordered else moved
    return int(memory.kind)


@kernel
def _decide(table: Floats, run: Record, memory: Record, change: Floats) -> int:
    return decision.decide(_judge, table, run, memory, change)


@entry_point
def _advance(state: recursion.State, batch: recursion.Batch) -> recursion.Progress:
    return recursion.advance(_observe, _distance, _decide, recursion.no_outliers, state, batch)


class Categorical(Model):
    """Categories, under a Dirichlet prior.

    Ordered levels have a mean: of their own values if these are rising numbers, else of 1, 2, 3...
    """

    advance = staticmethod(_advance)
    memory = np.dtype(
        [
            *((name, "i8") for name in ("levels", "ordered", "kind")),
            ("total", "f8"),
            ("alpha", "f8", MAX_LEVELS),
            ("worth", "f8", MAX_LEVELS),
        ]
    )
    kind = MIX

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._levels = levels = settings.levels or (0, 1)
        self._ordered = settings.ordered or not settings.levels
        self.statistics = self.described = len(levels)
        # A file's cells are text, so a level also answers to its spelling.
        self._codes = {
            key: float(code) for code, own in enumerate(levels) for key in (str(own), own)
        }
        numbers = [level for level in levels if not isinstance(level, str)]
        rising = len(numbers) == len(levels) and numbers == sorted(numbers)
        self._worth = np.array(numbers if rising else range(1, len(levels) + 1), float)

    def encode(self, values: Any) -> Floats:
        items = as_column(values).tolist()
        codes = np.full(len(items), np.nan)
        try:
            codes[:] = list(map(self._codes.get, items))  # None becomes NaN
        except TypeError:
            raise ObservationError("expected levels, not nested values") from None
        for row in np.flatnonzero(np.isnan(codes)).tolist():
            if not is_missing(item := items[row]):
                shown = f"{item:.15g}" if isinstance(item, float) else f"{item!r:.60}"
                known = ", ".join(f"{level!r:.30}" for level in self._levels)
                raise ObservationError(f"{shown} is not one of the levels: {known}", row)
        return codes

    def decode(self, numbers: Floats) -> Any:
        return [None if code != code else self._levels[int(code)] for code in numbers.tolist()]

    def _pseudo_counts(self) -> Any:
        prior = self.settings.prior
        return prior.alpha if isinstance(prior, DirichletPrior) else None

    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        size = len(self._levels)
        memory["levels"], memory["ordered"], memory["kind"] = size, self._ordered, self.kind
        shares = (values[:, None] == np.arange(size)).mean(axis=0)
        memory["alpha"][:size] = self._pseudo_counts() or _EVEN + shares
        memory["total"], memory["worth"][:size] = memory["alpha"].sum(), self._worth

    def is_sound(self, memory: Record, count: int, warm: bool) -> bool:
        return not warm or (memory["levels"], memory["kind"]) == (len(self._levels), self.kind)

    def _named(self, shares: Floats) -> dict[str, float] | None:
        return dict(zip(map(str, self._levels), shares.tolist(), strict=True))

    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        shares = np.array(statistics[1:]) / statistics[0]
        if not self._ordered:
            return Regime(None, None, shares=self._named(shares))
        mean = float(shares @ self._worth)
        spread = max(float(shares @ (self._worth - mean) ** 2), 0.0) ** 0.5
        return Regime(mean, spread, shares=self._named(shares))

    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        alpha = memory["alpha"][: len(self._levels), None]
        shares = (alpha + statistics[1:]) / (memory["total"] + statistics[0]) @ weights
        if not self._ordered:
            return Forecast(None, None, self._named(shares))
        low, high = self._worth[shares.cumsum()[:-1].searchsorted([0.025, 0.975])].tolist()
        return Forecast(float(shares @ self._worth), (low, high), self._named(shares))
