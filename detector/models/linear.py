"""A straight line in time, with Gaussian noise. Gaps between points count."""

import math

import numpy as np

from detector import decision, recursion
from detector.compiling import Floats, Record, entry_point, kernel
from detector.decision import LEVEL, MIN_RUN, NO_CHANGE, REGIMES, SIZE, SPREAD, TREND
from detector.hypotheses import COUNT, STATISTICS, WEIGHT, padded
from detector.models import continuous
from detector.priors import LinearPrior
from detector.results import Forecast, Regime
from detector.vectormath import larger, student

# The posterior as a Kalman filter: the line at the newest point, beta / alpha, that point's time,
# and the line's covariance over the variance.
HEIGHT, VARIANCE, SLOPE, NOW, P_HEIGHT, P_BOTH, P_SLOPE = range(STATISTICS, STATISTICS + 7)

# The learnt prior, in units of the noise: wider ones expect larger changes, and are quieter.
_JUMP, _SLOPE_SD, _ALPHA = 8.0, 0.3, 1.0


@kernel
def _open(table: Floats, run: Record, memory: Record, x: float, elapsed: float) -> float:
    """Give the new column its prior. Returns its density at x if the prior is learnt, or else 0."""
    new, leader = np.uint64(run.size - 1), np.uint64(run.leader)
    if memory.learnt and table[COUNT, leader] >= MIN_RUN:
        memory.slope = table[SLOPE, leader]
        if table[COUNT, leader] >= 4 * MIN_RUN:  # followed slowly, or a flat line would run to 0
            memory.variance += (larger(table[VARIANCE, leader], 1e-12) - memory.variance) / 256
    table[VARIANCE, new], table[SLOPE, new] = memory.variance, memory.slope
    table[P_HEIGHT, new], table[P_SLOPE, new] = 1.0 / memory.kappa, 1.0 / memory.slope_kappa
    if not memory.learnt:
        return 0.0
    # A segment's first point may be anywhere near the last line, and sets its own.
    expected = table[HEIGHT, leader] + table[SLOPE, leader] * elapsed if run.size > 1 else x
    table[HEIGHT, new] = x
    table[P_SLOPE, new] += min(memory.slope * memory.slope / memory.variance, 1e6)
    return continuous.cauchy(x - expected, _JUMP * math.sqrt(memory.variance))


@kernel
def _observe(
    table: Floats, run: Record, memory: Record, value: float, at: float, exponents: Floats
) -> None:
    x, new = continuous.standardise(memory, value), np.uint64(run.size - 1)
    elapsed = (at - memory.at) / memory.spacing if run.size > 1 else 1.0
    memory.at = at
    newborn = table[WEIGHT, new] * _open(table, run, memory, x, elapsed)
    memory.gap += (elapsed - memory.gap) / min(max(run.size - 1, 1), 16)
    prior_alpha, now = memory.alpha, at / memory.spacing
    for column in range(padded(run.size)):
        count, variance, p_slope = (
            table[COUNT, column],
            table[VARIANCE, column],
            table[P_SLOPE, column],
        )
        step = elapsed if count else 0.0
        p_both = table[P_BOTH, column] + step * p_slope
        p_height = larger(table[P_HEIGHT, column] + step * (table[P_BOTH, column] + p_both), 0.0)
        miss = x - table[HEIGHT, column] - step * table[SLOPE, column]
        alpha, gain = prior_alpha + 0.5 * count, 1.0 / (1.0 + p_height)
        factor, exponents[column] = student(miss, 2.0 * alpha * variance * (1.0 + p_height), alpha)
        table[WEIGHT, column] *= factor
        table[HEIGHT, column] = x - gain * miss
        table[SLOPE, column] += gain * p_both * miss
        table[VARIANCE, column] = larger(
            (alpha * variance + 0.5 * gain * miss * miss) / (alpha + 0.5), 1e-60
        )
        table[NOW, column] = now
        table[P_HEIGHT, column], table[P_BOTH, column] = gain * p_height, gain * p_both
        table[P_SLOPE, column] = larger(p_slope - gain * p_both * p_both, 0.0)
    if memory.learnt:
        table[WEIGHT, new], exponents[new], table[VARIANCE, new] = newborn, -0.0, memory.variance


@kernel
def _distance(table: Floats, column: int, memory: Record) -> float:
    return continuous.line_distance(table, column, HEIGHT, P_HEIGHT, P_SLOPE)


@kernel
def _judge(memory: Record, change: Floats, evidence: float) -> int:
    count, height, variance = change[REGIMES], change[REGIMES + 1], change[REGIMES + 2]
    slope = change[REGIMES + 3]
    new_count, new_height, new_variance = (
        change[REGIMES + 5],
        change[REGIMES + 6],
        change[REGIMES + 7],
    )
    turn, new_span = change[REGIMES + 8] - slope, change[REGIMES + 9] - change[REGIMES + 4] + 1e-9
    span = count * new_span / new_count
    # The gap between the two lines, halfway along the new segment, and where it began.
    gap = new_height - height - slope * new_span - 0.5 * turn * new_span
    jump = gap - 0.5 * turn * new_span
    floor = 0.1 * memory.variance + (1e-3 * slope) ** 2  # an exact line has only rounding error
    pooled = floor + (count * variance + new_count * new_variance) / (count + new_count)
    reach = 1.0 + 3.0 * ((span + new_span) / span) ** 2
    for_gap = gap * gap / (2.0 * pooled * (1.0 / new_count + reach / count))
    for_turn = (
        turn * turn / (24.0 * pooled * (1 / (count * span**2) + 1 / (new_count * new_span**2)))
    )
    for_spread = continuous.spread_evidence(
        variance + floor, count, new_variance + floor, new_count
    )
    if max(for_gap, for_turn) + for_spread < evidence:
        return NO_CHANGE
    if for_spread > max(for_gap, for_turn) and gap * gap < max(variance, new_variance):
        change[SIZE] = math.sqrt(new_variance) - math.sqrt(variance)
        return SPREAD
    if abs(jump) < abs(gap - jump) and for_turn > 1.0:
        change[SIZE] = turn * memory.horizon * new_span / new_count
        return TREND
    change[SIZE] = gap
    return LEVEL


@kernel
def _decide(table: Floats, run: Record, memory: Record, change: Floats) -> int:
    return decision.decide(_judge, table, run, memory, change)


@entry_point
def _advance(state: recursion.State, batch: recursion.Batch) -> recursion.Progress:
    return recursion.advance(_observe, _distance, _decide, recursion.no_outliers, state, batch)


class Linear(continuous.Continuous):
    """Bayesian linear regression on time, under a Normal-Inverse-Gamma prior."""

    advance = staticmethod(_advance)
    memory = np.dtype(
        [
            *continuous.UNITS,
            *((name, "f8") for name in ("kappa", "slope_kappa", "alpha", "variance", "slope")),
            *((name, "f8") for name in ("learnt", "spacing", "at", "gap", "horizon")),
        ]
    )
    statistics, described = 7, 4

    def learn(self, memory: Record, values: Floats, clock: Floats) -> None:
        prior = self.settings.prior
        memory["horizon"] = self.settings.expected_runlength
        if isinstance(prior, LinearPrior):
            memory["centre"], memory["scale"] = prior.mu, math.sqrt(prior.beta / prior.alpha)
            memory["kappa"], memory["slope_kappa"] = prior.kappa, prior.slope_kappa
            memory["alpha"], memory["variance"], memory["spacing"] = prior.alpha, 1.0, 1.0
        else:
            continuous.learn_units(memory, values)
            memory["slope"], noise = continuous.learn_trend(memory, values, clock)
            memory["kappa"], memory["slope_kappa"] = 1e-6, _SLOPE_SD**-2
            memory["alpha"], memory["variance"], memory["learnt"] = _ALPHA, noise * noise, True

    def regime(self, memory: Record, statistics: list[float]) -> Regime:
        return continuous.line_in_units(memory, *statistics[1:4])

    def forecast(self, memory: Record, weights: Floats, statistics: Floats) -> Forecast:
        """For one usual gap ahead, on the lines so far."""
        count, height, variance, slope, _, p_height, p_both, p_slope = statistics[:, :-1]
        weights = weights[:-1] / weights[:-1].sum()
        ahead = memory["gap"]
        inflation = 1 + np.maximum(p_height + ahead * (2 * p_both + ahead * p_slope), 0)
        scales, freedom = np.sqrt(variance * inflation), 2 * memory["alpha"] + count
        return continuous.student_forecast(memory, weights, height + ahead * slope, scales, freedom)
