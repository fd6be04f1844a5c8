"""Counts of independent events, at a rate that changes."""

import math
from typing import Any

import numpy as np

from detector import decision, recursion
from detector.compiling import Floats, Record, entry_point, kernel
from detector.decision import LEVEL, NO_CHANGE, REGIMES, SIZE
from detector.errors import ObservationError
from detector.hypotheses import COUNT, STATISTICS, WEIGHT, padded
from detector.models.base import Model
from detector.priors import ShapePrior
from detector.results import Forecast, Regime
from detector.series import as_numbers
from detector.vectormath import larger, log, smaller

MEAN = STATISTICS

_MAX_COUNT = 1e12  # beyond this, rounding error would outweigh the Poisson noise
_ALPHA = (
    1.0  # the learnt prior is exponential, so a new rate may be anything up to a few times more
)


@kernel
def _stirling_error(z: float) -> float:
    r = 1.0 / z
    return r * (1 / 12 - r * r * (1 / 360 - r * r / 1260))


@kernel
def _observe(
    table: Floats, run: Record, memory: Record, x: float, at: float, exponents: Floats
) -> None:
    # Under Gamma(a, b) the predictive is negative binomial. Its gamma functions are moved up two
    # steps and put in Stirling's form, and the terms in x alone, which all columns share, dropped.
    alpha, beta, per_x = memory.alpha, memory.beta, 1.0 / larger(x, 1.0)
    for column in range(padded(run.size)):
        count, mean = table[COUNT, column], table[MEAN, column]
        a, b = alpha + count * mean, beta + count
        moved = a + 2.0
        rate = (moved + x) / (b + 1.0)
        exponent = moved * log(rate * b / moved) + x * log(rate * per_x)
        exponent += _stirling_error(moved + x) - _stirling_error(moved)
        exponents[column] = smaller(exponent, -1e-300)
        steps = a * (a + 1.0) * (b + 1.0) ** 2 / ((a + x) * (a + x + 1.0) * b * b)
        table[WEIGHT, column] *= steps * math.sqrt(moved / (moved + x))
        table[MEAN, column] = mean + (x - mean) / (count + 1.0)


@kernel
def _distance(table: Floats, column: int, memory: Record) -> float:
    count, other_count = table[COUNT, column], table[COUNT, column + 1]
    mean, other = table[MEAN, column], table[MEAN, column + 1]
    growth = (count - other_count) / (count + other_count)
    variance = mean + other + memory.alpha / other_count
    return float(other_count * (mean - other) ** 2 / variance + 2.0 * growth * growth)


@kernel
def _judge(memory: Record, change: Floats, evidence: float) -> int:
    count, rate = change[REGIMES], change[REGIMES + 1]
    new_count, new_rate = change[REGIMES + 2], change[REGIMES + 3]
    pooled = (count * rate + new_count * new_rate) / (count + new_count)
    if (
        decision.count_evidence(count, rate, pooled)
        + decision.count_evidence(new_count, new_rate, pooled)
        < evidence
    ):
        return NO_CHANGE
    if memory.learnt:
        memory.beta = _ALPHA * new_count / (new_count * new_rate + 1.0)
    change[SIZE] = new_rate - rate
    return LEVEL


@kernel
def _decide(table: Floats, run: Record, memory: Record, change: Floats) -> int:
    return decision.decide(_judge, table, run, memory, change)


@entry_point
def _advance(state: recursion.State, batch: recursion.Batch) -> recursion.Progress:
    return recursion.advance(_observe, _distance, _decide, recursion.no_outliers, state, batch)


class Poisson(Model):
    """Poisson counts, under a Gamma prior."""

    advance = staticmethod(_advance)
    memory = np.dtype([("alpha", "f8"), ("beta", "f8"), ("learnt", "f8")])
    statistics = described = 1

    def encode(self, values: Any) -> Floats:
        numbers = as_numbers(values)
        if np.count_nonzero(bad := (numbers < 0) | (numbers > _MAX_COUNT) | (numbers % 1 > 0)):
            row = int(bad.argmax())
            reason = f"{numbers[row]:.15g} is not a count: `poisson` takes whole numbers, 0 to 1e12"
            raise ObservationError(reason, row)
        return numbers

    def dropped_terms(self, memory: Record, values: Floats) -> Any:
        from scipy.special import gammaln, xlogy  # slow to import, and only tuning needs it

        return xlogy(values, values) - values - gammaln(values + 1)

    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        prior = self.settings.prior
        if isinstance(prior, ShapePrior):
            memory["alpha"], memory["beta"] = prior.alpha, prior.beta
        else:
            memory["alpha"], memory["beta"] = _ALPHA, _ALPHA * len(values) / (values.sum() + 1)
            memory["learnt"] = True

    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        rate = max(statistics[1], 0.0)
        return Regime(rate, math.sqrt(rate))

    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        from scipy.special import betainc  # slow to import, and only forecasts need it

        counts, means = statistics
        a, b = memory["alpha"] + counts * means, memory["beta"] + counts

        def quantile(share: float) -> float:
            low, high = -1, int(1000 * (a / b).max() + 1000)
            while high - low > 1:
                middle = (low + high) // 2
                enough = weights @ (1 - betainc(middle + 1.0, a, 1 / (b + 1))) >= share
                low, high = (low, middle) if enough else (middle, high)
            return float(high)

        return Forecast(float(weights @ (a / b)), (quantile(0.025), quantile(0.975)))
