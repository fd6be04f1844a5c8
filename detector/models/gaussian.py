"""Independent Gaussian points whose mean and variance are unknown, and change together."""

import math

import numpy as np

from detector import decision, recursion
from detector.compiling import Floats, Record, entry_point, in_python, kernel
from detector.decision import LEVEL, NO_CHANGE, REGIMES, SIZE, SPREAD
from detector.hypotheses import COUNT, STATISTICS, WEIGHT, padded
from detector.models import continuous
from detector.priors import GaussianPrior
from detector.results import Forecast, Regime
from detector.vectormath import student

MEAN, VARIANCE = STATISTICS, STATISTICS + 1

# The learnt prior, in units of the stream's noise. A smaller kappa expects larger shifts, and so
# is quieter and slower; a larger alpha trusts the warm-up's variance more.
_KAPPA, _ALPHA = 0.02, 1.0


@kernel
def _posterior(
    memory: Record, count: float, mean: float, variance: float
) -> tuple[float, float, float]:
    # Normal-Inverse-Gamma (Murphy 2007, section 3). The predictive is Student's t with 2 alpha
    # degrees of freedom and squared scale beta (kappa + 1) / (alpha kappa).
    shrink = 1.0 / (memory.kappa + count)
    offset = (mean - memory.mu) * memory.kappa * shrink
    twice_beta = 2.0 * memory.beta + count * (variance + offset * (mean - memory.mu))
    return mean - offset, twice_beta * (1.0 + shrink), memory.alpha + 0.5 * count


@kernel
def _observe(
    table: Floats, run: Record, memory: Record, value: float, at: float, exponents: Floats
) -> None:
    x = continuous.standardise(memory, value)
    for column in range(padded(run.size)):
        count, mean, variance = table[COUNT, column], table[MEAN, column], table[VARIANCE, column]
        centre, width, alpha = _posterior(memory, count, mean, variance)
        factor, exponents[column] = student(x - centre, width, alpha)
        table[WEIGHT, column] *= factor
        gain = 1.0 / (count + 1.0)
        table[MEAN, column] = mean + gain * (x - mean)
        table[VARIANCE, column] = count * gain * (variance + gain * (x - mean) * (x - mean))


@kernel
def _distance(table: Floats, column: int, memory: Record) -> float:
    # The leading terms of the divergence between two posteriors: mean, variance and certainty.
    count, other_count = table[COUNT, column], table[COUNT, column + 1]
    variance = table[VARIANCE, column] + 2.0 * memory.beta / count
    other = table[VARIANCE, column + 1] + 2.0 * memory.beta / other_count
    gap = table[MEAN, column] - table[MEAN, column + 1]
    ratio = (variance - other) / (variance + other)
    growth = (count - other_count) / (count + other_count)
    return float(
        other_count * (gap * gap / (variance + other) + ratio * ratio) + 2.0 * growth * growth
    )


@kernel
def _judge(memory: Record, change: Floats, evidence: float) -> int:
    count, mean, variance = change[REGIMES], change[REGIMES + 1], change[REGIMES + 2]
    new_count, new_mean = change[REGIMES + 3], change[REGIMES + 4]
    new_variance = change[REGIMES + 5]
    floor = 1e-3 * memory.beta / memory.alpha  # two flat stretches have the same spread
    variance, new_variance = variance + floor, new_variance + floor
    pooled = (count * variance + new_count * new_variance) / (count + new_count)
    level = continuous.level_evidence(new_mean - mean, pooled, count, new_count)
    spread = continuous.spread_evidence(variance, count, new_variance, new_count)
    if level + spread < evidence:
        return NO_CHANGE
    if (
        memory.learnt
    ):  # the prior follows the stream, so that one huge shift does not blunt the next
        beta = (2.0 * memory.beta + new_count * new_variance) / (2.0 * _ALPHA + new_count)
        memory.mu, memory.beta = new_mean, max(_ALPHA * beta, 1e-60)
    # A shift that stands clear of both regimes' noise is one of level, whatever the spread did.
    clear = (new_mean - mean) ** 2 > max(variance, new_variance)
    if clear or level >= spread:
        change[SIZE] = new_mean - mean
        return LEVEL
    change[SIZE] = math.sqrt(new_variance) - math.sqrt(variance)
    return SPREAD


@kernel
def _decide(table: Floats, run: Record, memory: Record, change: Floats) -> int:
    return decision.decide(_judge, table, run, memory, change)


@entry_point
def _advance(state: recursion.State, batch: recursion.Batch) -> recursion.Progress:
    return recursion.advance(_observe, _distance, _decide, recursion.no_outliers, state, batch)


class Gaussian(continuous.Continuous):
    """The textbook model, under a Normal-Inverse-Gamma prior."""

    advance = staticmethod(_advance)
    memory = np.dtype(
        [*continuous.UNITS, *((name, "f8") for name in ("mu", "kappa", "alpha", "beta", "learnt"))]
    )
    statistics = described = 2

    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        prior = self.settings.prior
        if isinstance(prior, GaussianPrior):
            memory["centre"], memory["scale"] = prior.mu, math.sqrt(prior.beta)
            memory["kappa"], memory["alpha"], memory["beta"] = prior.kappa, prior.alpha, 1.0
        else:
            continuous.learn_units(memory, values)
            memory["kappa"], memory["alpha"], memory["beta"] = _KAPPA, _ALPHA, _ALPHA
            memory["learnt"] = True

    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        count, mean, variance = statistics
        spread = math.sqrt(variance * count / max(count - 1, 1))
        return Regime(
            continuous.level_in_units(memory, mean), continuous.size_in_units(memory, spread)
        )

    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        centres, widths, alphas = in_python(_posterior, memory, *statistics)
        scales = np.sqrt(widths / (2 * alphas))
        return continuous.student_forecast(memory, weights, centres, scales, 2 * alphas)
