"""Within a segment: a straight line, with autocorrelated noise and the odd outlier.

    y[t] = line[t] + phi (y[t-1] - line[t-1]) + e[t]

Each hypothesis runs a Kalman filter on its line's level and slope, in units of its own unknown
variance, so e is Student's t. A point may instead be an outlier from a wide Cauchy distribution,
and counts towards the line only as far as it is not. phi is learnt for the whole stream.
"""

import math

import numpy as np

from detector.compiling import Floats, Record, kernel, subroutine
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


@subroutine
def observe(table: Floats, run: Record, memory: Record, y: float, exponents: Floats) -> None:
    """Weigh and update every hypothesis."""
    step, most_variance = y - windows.point(memory, memory.seen - 1), math.inf
    if memory.busy < _FLAT:  # there is no noise to measure, so even its least step stands out
        if step and memory.seen:
            memory.noise = max(min(memory.noise, abs(step) / FIRST_MOVE), 1e-30)
        most_variance = memory.noise**2
    new, phi, noise, drift = (
        np.uint64(run.size - 1),
        correlation(memory),
        memory.noise,
        memory.drift,
    )
    jump = step - drift
    small, large = cauchy(jump, _SMALL_JUMP * noise), cauchy(jump, _WIDE * noise)
    newborn = table[WEIGHT, new] * (_SMALL_JUMPS * small + (1.0 - _SMALL_JUMPS) * large)
    if memory.seen:
        _learn_noise(table, run, memory, y, phi)
    keep, least_variance, seasoning = (
        1.0 - phi,
        (_LEAST_SD * noise) ** 2,
        max(min(MIN_RUN, memory.seen), 1),
    )
    seasoned = outlying = 0.0
    for column in range(padded(run.size)):
        count = table[COUNT, column]
        variance = smaller(larger(table[VARIANCE, column], least_variance), most_variance)
        level, slope = table[LEVEL, column], table[SLOPE, column]
        # The regressors are (1 - phi, 1), on the level at the last point and the slope.
        by_level = keep * table[P_LEVEL, column] + table[P_BOTH, column]
        by_slope = keep * table[P_BOTH, column] + table[P_SLOPE, column]
        inflation = 1.0 + larger(keep * by_level + by_slope, 0.0)
        miss = y - (keep * level + slope + phi * table[PREVIOUS, column])
        alpha = smaller(_ALPHA + 0.5 * count, _MAX_ALPHA)
        factor, exponent = student(miss, 2.0 * alpha * variance * inflation, alpha)
        ordinary = (1.0 - _OUTLIERS) * factor * exp(exponent)
        density = ordinary + _OUTLIERS * cauchy(miss, _WIDE * math.sqrt(variance))
        trust = ordinary / density
        weight = table[WEIGHT, column]

        gain = trust / inflation
        level, slope = level + gain * by_level * miss, slope + gain * by_slope * miss
        p_level = table[P_LEVEL, column] - gain * by_level * by_level
        p_both = table[P_BOTH, column] - gain * by_level * by_slope
        p_slope = larger(table[P_SLOPE, column] - gain * by_slope * by_slope, 0.0)
        table[LEVEL, column], table[SLOPE, column] = level + slope, slope
        table[P_LEVEL, column] = p_level + 2.0 * p_both + p_slope
        table[P_BOTH, column], table[P_SLOPE, column] = p_both + p_slope, p_slope
        points = smaller(2.0 * _ALPHA + count, _VARIANCE_POINTS)
        table[VARIANCE, column] = variance + (gain * miss * miss - trust * variance) / points
        table[PREVIOUS, column] = y - (1.0 - trust) * miss
        # A flat line's Bayes factor is the slope's density at 0, over its prior's (Savage-Dickey).
        sharpness = 1.0 / (p_slope + 1e-30)
        flat = _SLOPE_SD * math.sqrt(sharpness) * exp(-0.5 * slope * slope * sharpness / variance)
        bonus = _SLOPED + (1.0 - _SLOPED) * flat
        table[WEIGHT, column], exponents[column] = (
            weight * density * bonus / table[BONUS, column],
            -0.0,
        )
        table[BONUS, column] = bonus

        weight = weight * density if count >= seasoning and column < new else 0.0
        seasoned += weight
        outlying += weight * (1.0 - trust)
    memory.surprise[memory.seen & (LONGEST - 1)] = outlying / seasoned if seasoned else 0.0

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
