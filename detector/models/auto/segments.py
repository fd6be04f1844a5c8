"""Within a segment: a straight line, with autocorrelated noise and the odd outlier.

    y[t] = line[t] + phi (y[t-1] - line[t-1]) + e[t]

Each hypothesis runs a Kalman filter on its line's level and slope, in units of its own unknown
variance, so e is Student's t. A point may instead be an outlier from a wide Cauchy distribution,
and counts towards the line only as far as it is not. phi is learnt for the whole stream.
"""

import math

import numpy as np

from detector.compiling import Floats, Record, kernel, scratch, subroutine
from detector.decision import MIN_RUN
from detector.hypotheses import COUNT, STATISTICS, WEIGHT, padded
from detector.models.auto import windows
from detector.models.auto.memory import LONGEST
from detector.models.continuous import FIRST_MOVE, cauchy, line_distance
from detector.vectormath import exp, larger, smaller, student

# The line at the newest point, the variance of e, the line's covariance over that variance, the
# newest point with its outlying part taken off, and the factor in WEIGHT for a flat line.
LEVEL, VARIANCE, SLOPE, P_LEVEL, P_BOTH, P_SLOPE, PREVIOUS, BONUS = range(
    STATISTICS, STATISTICS + 8
)
ROWS = 8

_OUTLIERS = 0.01  # their prior share: more lets a shift pass for a run of outliers a little longer
_WIDE = 6.0  # the scale of an outlier and of a jump to a new segment, in sd: wider is quieter
_SMALL_JUMPS, _SMALL_JUMP = 0.3, 1.5  # but this share of jumps has this scale
_ALPHA = 1.5  # half the points that the stream's noise counts for in a new segment
_MAX_ALPHA = 30.0  # keeps the tails a little heavier than Gaussian, however long the segment
_VARIANCE_POINTS = 400.0  # the variance follows about this many points
_LEAST_SD = 0.4  # as a share of the usual step, so that flat and rounded stretches are no news
_SLOPED = 0.2  # the prior share of segments that are not flat: less finds small steps sooner
_SLOPE_SD = 0.15  # their prior slope, in sd a point
_FLAT = 0.17  # a stream is flat while no more than this share of its steps go anywhere
_MAX_PHI = 0.95  # beyond this, a segment's level could not be told at all
_PHI_POINTS, _NOISE_POINTS = 512, 24  # how many points phi and the noise follow


@kernel
def correlation(memory: Record) -> float:
    """phi, shrunk to 0 while it is within a standard error or two of it."""
    points = memory.squares + 3.0
    phi = max(memory.products / points, 0.0)
    return float(min(phi * phi * phi / (phi * phi + 3.0 / points), _MAX_PHI))


@kernel
def _learn_noise(table: Floats, run: Record, memory: Record, y: float, phi: float) -> None:
    leader = np.uint64(run.leader)
    if table[COUNT, leader] >= MIN_RUN:
        slope, doubt = table[SLOPE, leader], table[P_SLOPE, leader] * table[VARIANCE, leader]
        memory.drift = slope * slope * slope / (slope * slope + 4.0 * doubt + 1e-200)
        unit = math.sqrt((1.0 - phi * phi) / table[VARIANCE, leader])
        earlier = (table[PREVIOUS, leader] - table[LEVEL, leader]) * unit
        now = (y - table[LEVEL, leader] - slope) * unit
        if abs(now) < 4.0 and abs(earlier) < 4.0:
            memory.products += earlier * now - memory.products / _PHI_POINTS
            memory.squares += earlier * earlier - memory.squares / _PHI_POINTS
    step = y - windows.point(memory, memory.seen - 1)
    if step and memory.busy >= _FLAT:
        ratio = max(abs(step - memory.drift), 1e-3 * abs(step)) / (1.13 * memory.noise)
        memory.noise = max(memory.noise * (1.0 + (min(ratio, 4.0) - 1.0) / _NOISE_POINTS), 1e-30)
    memory.busy += ((step != 0.0) - memory.busy) / _NOISE_POINTS


@kernel
def _prediction(
    table: Floats, column: int, y: float, phi: float
) -> tuple[float, float, float, float]:
    """A point's error, that error's variance over e's, and its covariance with level and slope."""
    # The regressors are (1 - phi, 1), on the level at the last point and the slope.
    keep = 1.0 - phi
    by_level = keep * table[P_LEVEL, column] + table[P_BOTH, column]
    by_slope = keep * table[P_BOTH, column] + table[P_SLOPE, column]
    centre = keep * table[LEVEL, column] + table[SLOPE, column] + phi * table[PREVIOUS, column]
    return y - centre, 1.0 + larger(keep * by_level + by_slope, 0.0), by_level, by_slope


@kernel
def _learn_line(
    table: Floats, column: int, y: float, phi: float, variance: float, trust: float
) -> None:
    """One step of the Kalman filter, for a point that is trusted this far not to be an outlier."""
    miss, inflation, by_level, by_slope = _prediction(table, column, y, phi)
    gain = trust / inflation
    slope = table[SLOPE, column] + gain * by_slope * miss
    p_level = table[P_LEVEL, column] - gain * by_level * by_level
    p_both = table[P_BOTH, column] - gain * by_level * by_slope
    p_slope = larger(table[P_SLOPE, column] - gain * by_slope * by_slope, 0.0)
    table[LEVEL, column] += gain * by_level * miss + slope
    table[SLOPE, column] = slope
    table[P_LEVEL, column] = p_level + 2.0 * p_both + p_slope
    table[P_BOTH, column], table[P_SLOPE, column] = p_both + p_slope, p_slope
    points = smaller(2.0 * _ALPHA + table[COUNT, column], _VARIANCE_POINTS)
    table[VARIANCE, column] = variance + (gain * miss * miss - trust * variance) / points
    table[PREVIOUS, column] = y - (1.0 - trust) * miss


@subroutine
def observe(table: Floats, run: Record, memory: Record, y: float, exponents: Floats) -> None:
    """Weigh and update every hypothesis."""
    step, most_variance = y - windows.point(memory, memory.seen - 1), math.inf
    if memory.busy < _FLAT:  # there is no noise to measure, so even its least step stands out
        if step and memory.seen:
            memory.noise = max(min(memory.noise, abs(step) / FIRST_MOVE), 1e-30)
        most_variance = memory.noise**2
    new, width, phi = np.uint64(run.size - 1), padded(run.size), correlation(memory)
    noise, drift = memory.noise, memory.drift
    jump = step - drift
    small, large = cauchy(jump, _SMALL_JUMP * noise), cauchy(jump, _WIDE * noise)
    newborn = table[WEIGHT, new] * (_SMALL_JUMPS * small + (1.0 - _SMALL_JUMPS) * large)
    if memory.seen:
        _learn_noise(table, run, memory, y, phi)
    least_variance, seasoning = (_LEAST_SD * noise) ** 2, max(min(MIN_RUN, memory.seen), 1)

    # Short loops let the processor work on several vectors at once, which one long loop does not.
    variances, factors, wide, trusts = scratch(), scratch(), scratch(), scratch()
    for column in range(width):
        variance = smaller(larger(table[VARIANCE, column], least_variance), most_variance)
        miss, inflation, _, _ = _prediction(table, column, y, phi)
        alpha = smaller(_ALPHA + 0.5 * table[COUNT, column], _MAX_ALPHA)
        factors[column], exponents[column] = student(
            miss, 2.0 * alpha * variance * inflation, alpha
        )
        variances[column], wide[column] = variance, cauchy(miss, _WIDE * math.sqrt(variance))
    seasoned = outlying = 0.0
    for column in range(width):
        ordinary = (1.0 - _OUTLIERS) * factors[column] * exp(exponents[column])
        density = ordinary + _OUTLIERS * wide[column]
        trusts[column], exponents[column] = ordinary / density, -0.0
        table[WEIGHT, column] = weight = table[WEIGHT, column] * density
        weight = weight if (table[COUNT, column] >= seasoning) & (column < new) else 0.0
        seasoned += weight
        outlying += weight * (1.0 - trusts[column])
    memory.surprise[memory.seen & (LONGEST - 1)] = outlying / seasoned if seasoned else 0.0
    for column in range(width):
        _learn_line(table, column, y, phi, variances[column], trusts[column])
    for column in range(width):
        # A flat line's Bayes factor is the slope's density at 0, over its prior's (Savage-Dickey).
        slope, sharpness = table[SLOPE, column], 1.0 / (table[P_SLOPE, column] + 1e-30)
        flat = math.sqrt(sharpness) * exp(-0.5 * slope * slope * sharpness / variances[column])
        bonus = _SLOPED + (1.0 - _SLOPED) * _SLOPE_SD * flat
        table[WEIGHT, column] *= bonus / table[BONUS, column]
        table[BONUS, column] = bonus

    # A segment's first point may be anywhere, and sets its level.
    table[WEIGHT, new] = newborn
    table[LEVEL, new] = table[PREVIOUS, new] = y
    table[VARIANCE, new], table[SLOPE, new] = noise * noise, drift
    table[P_LEVEL, new], table[P_BOTH, new] = 1.0 / (1.0 - phi * phi), 0.0
    table[P_SLOPE, new] = _SLOPE_SD**2 + min((drift / noise) ** 2, 1e6)
    table[BONUS, new] = 1.0


@kernel
def distance(table: Floats, column: int, memory: Record) -> float:
    """The leading terms of the divergence between two hypotheses."""
    return line_distance(table, column, LEVEL, P_LEVEL, P_SLOPE)


@kernel
def outlier(table: Floats, run: Record, memory: Record, column: int) -> float:
    """How far off a point was for the regime before it, unless a new regime explains it."""
    began, nearby = 0.0, column
    while nearby > 0 and table[COUNT, nearby] < table[COUNT, column] + MIN_RUN:
        began += table[WEIGHT, nearby]
        nearby -= 1
    return float(
        memory.surprise[(memory.seen - 1 - run.lag) & (LONGEST - 1)] * max(1.0 - began, 0.0)
    )


def freedom(count: Floats) -> Floats:
    """The predictive's degrees of freedom, for segments of these lengths."""
    return 2.0 * np.minimum(_ALPHA + 0.5 * count, _MAX_ALPHA)
