"""What the models of real-valued data share: their own units, and Student-t forecasts."""

import math

import numpy as np

from detector.compiling import Floats, Record, kernel
from detector.hypotheses import COUNT
from detector.models.base import Model
from detector.results import Forecast, Regime

UNITS = [("centre", "f8"), ("scale", "f8")]  # fields of `memory`; kernels see (x - centre) / scale
_LIMIT = 1e60  # standardised values are clipped here, so that their fourth powers stay finite
FIRST_MOVE = 10.0  # a flat stream's first move counts as this many units of noise


class Continuous(Model):
    """A model whose kernels work in the stream's own units."""

    continuous = True

    def size(self, memory: Record, size: float) -> float:
        return size_in_units(memory, size)

    def dropped_terms(self, memory: Record, values: Floats) -> float:
        return -math.log(memory["scale"] or 1e-300)


def learn_units(memory: Record, values: Floats) -> None:
    """Take the centre and the noise from the warm-up, unmoved by a spike or a step in it."""
    ordered = np.sort(values)
    memory["centre"] = ordered[len(ordered) // 2]
    moves = np.sort(np.abs(values[1:] / 2 - values[:-1] / 2))  # halved, so none overflows
    if not moves.any():
        return
    # Successive Gaussian points differ by 1.13 sd on average. The largest moves are left out.
    typical = moves[: max(1, len(moves) * 4 // 5)].mean() * 2.4
    memory["scale"] = min(typical or moves[moves > 0][0] * (2 / FIRST_MOVE), 1e300)


def learn_trend(memory: Record, values: Floats, clock: Floats) -> tuple[float, float]:
    """Take the spacing of points from the warm-up. Returns its slope, if plain, and its noise."""
    gaps = np.diff(clock)
    gaps = np.sort(gaps[gaps > 0])
    memory["spacing"] = gaps[len(gaps) // 2] if len(gaps) else 1.0
    if memory["scale"] and len(values) > 4:
        with np.errstate(over="ignore"):
            standard = np.clip((values - memory["centre"]) / memory["scale"], -_LIMIT, _LIMIT)
        steps = np.sort(np.diff(standard))
        low, middle, high = (float(steps[len(steps) * quarter // 4]) for quarter in (1, 2, 3))
        if low * high > 0:
            return middle, max((high - low) / 1.9, 1e-3)  # Gaussian steps' quartiles, in sd
    return 0.0, 1.0


@kernel
def standardise(memory: Record, value: float) -> float:
    """A value in the stream's own units. A stream that has been flat gets its scale here."""
    offset = value - memory.centre
    if abs(offset) <= 1e-15 * abs(memory.centre):  # within rounding error
        return 0.0
    if memory.scale == 0.0:
        memory.scale = min(max(abs(offset) / FIRST_MOVE, 1e-300), 1e300)
    return float(min(max(offset / memory.scale, -_LIMIT), _LIMIT))


def level_in_units(memory: Record, level: float) -> float:
    """A standardised level in the user's units. Rounding error does not turn a zero into 1e-17."""
    centre = float(memory["centre"])
    value = centre + level * float(memory["scale"])
    return 0.0 if abs(value) < 1e-12 * abs(centre) else _finite(value)


def size_in_units(memory: Record, size: float) -> float:
    """A standardised spread or slope in the user's units."""
    return _finite(size * float(memory["scale"]))


def _finite(value: float) -> float:
    return value if math.isfinite(value) else math.copysign(np.finfo(float).max, value)


def line_in_units(memory: Record, level: float, variance: float, slope: float) -> Regime:
    """A standardised line, whose slope is for each `spacing` of time, in the user's units."""
    spread, slope = math.sqrt(max(variance, 0.0)), slope / float(memory["spacing"])
    return Regime(
        level_in_units(memory, level), size_in_units(memory, spread), size_in_units(memory, slope)
    )


@kernel
def cauchy(miss: float, scale: float) -> float:
    """The Cauchy density."""
    return scale / (math.pi * (scale * scale + miss * miss))


@kernel
def line_distance(table: Floats, column: int, height: int, p_height: int, p_slope: int) -> float:
    """The leading terms of the divergence between two neighbouring lines' posteriors.

    The row `height` is followed by the variance and the slope; `p_` rows are over the variance.
    """
    other, variance, slope = column + 1, height + 1, height + 2
    both = table[variance, column] + table[variance, other]
    apart = (table[height, column] - table[height, other]) ** 2 / (
        abs(table[p_height, other]) + 1e-12
    )
    apart += (table[slope, column] - table[slope, other]) ** 2 / (table[p_slope, other] + 1e-60)
    ratio = (table[variance, column] - table[variance, other]) / both
    count, other_count = table[COUNT, column], table[COUNT, other]
    growth = (count - other_count) / (count + other_count)
    return float(apart / both + other_count * ratio * ratio + 8.0 * growth * growth)


@kernel
def level_evidence(gap: float, variance: float, points: float, other_points: float) -> float:
    """The log likelihood ratio for two means over one, given the variance within each side."""
    total = points + other_points
    return 0.5 * total * math.log1p(gap * gap * points * other_points / (total * total * variance))


@kernel
def spread_evidence(variance: float, points: float, other: float, other_points: float) -> float:
    """The log likelihood ratio for two variances over one."""
    pooled = (points * variance + other_points * other) / (points + other_points)
    return 0.5 * (points * math.log(pooled / variance) + other_points * math.log(pooled / other))


def student_forecast(
    memory: Record, weights: Floats, centres: Floats, scales: Floats, freedom: Floats
) -> Forecast:
    """The mean and central 95% of a mixture of standardised Student-t distributions."""
    from scipy.special import stdtr, stdtrit  # slow to import, and only forecasts need it

    tails = np.array([[0.025], [0.975]])
    # Each quantile of the mixture lies among its components'. Bisect on a scale that is linear
    # near the bulk and logarithmic far out, where a vague prior's quantiles are.
    mean = float(weights @ centres)
    origin, unit = centres[weights.argmax()], scales[weights.argmax()]
    quantiles = np.clip(centres + scales * stdtrit(freedom, tails), -_LIMIT, _LIMIT)
    bounds = np.arcsinh((quantiles - origin) / unit)
    low, high = bounds.min(axis=1), bounds.max(axis=1)
    for _ in range(30):
        middle = (low + high) / 2
        points = origin + unit * np.sinh(middle)
        short = stdtr(freedom, (points[:, None] - centres) / scales) @ weights < tails[:, 0]
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    lower, upper = (level_in_units(memory, point) for point in points.tolist())
    return Forecast(level_in_units(memory, mean), (lower, upper))
