"""How a series depends on its own past: its autocorrelation, and any cycle."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from detector.compiling import Floats
from detector.fits.columns import DAY

_CALENDAR = (3600.0, DAY, 7.0 * DAY, 365.2425 * DAY)
_FEWEST_CYCLES = 4
_STANDS_OUT = 12.0  # a peak's height over its neighbours' median, beyond what chance gives
_EXPLAINED = 0.15  # of the variance, in cycles that the shape was not learnt from
_ROWS_A_BIN, _ROWS_FOR_A_SIZE = 10, 49
_PLAINLY_SHORT = 30  # rows: a square wave that is longer is a run of changes, unless by the clock


def autocorrelation(series: Floats) -> Floats:
    """At every lag, along the last axis."""
    count = series.shape[-1]
    size = fft.next_fast_len(2 * count, real=True)
    spectrum = fft.rfft(series - series.mean(axis=-1, keepdims=True), size)
    sums = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[..., :count]
    return np.asarray(sums / np.where(sums[..., :1] > 0, sums[..., :1], 1.0))


def redundancy(residuals: Floats) -> float:
    """How many of these rows tell as much about their mean as one independent row would."""
    count = len(residuals)
    lags = autocorrelation(residuals)[1 : count // 4 + 2]
    faint = np.append(lags, 0.0) < max(2 / np.sqrt(count), 0.05)
    return float(1 + 2 * lags[: faint.argmax()].sum())


@dataclass
class Cycle:
    """`shape` is the cycle's part of each row."""

    period: float
    shape: Floats
    explained: float


def fit_cycle(x: Floats, y: Floats, period: float) -> Cycle:
    """The shape of a cycle with this period. x is sorted, and y may have gaps."""
    present = ~np.isnan(y)
    spacing, values = _spacing(x), y[present]
    rows = round(period / spacing)
    bins = rows if rows <= 2 * _PLAINLY_SHORT else min(rows, max(len(values) // _ROWS_A_BIN, 24))
    if bins < 2 or rows > len(values):
        return Cycle(period, np.zeros(len(y)), 0.0)
    turns, slots = np.divmod(np.floor((x - x[0] + spacing / 2) / period * bins).astype(int), bins)
    left = values - ndimage.uniform_filter1d(values, rows)
    left = left.clip(*np.quantile(left, [0.005, 0.995]))
    own, odd = slots[present], turns[present] % 2
    missed = sum(
        np.abs(left - _medians(own[odd != half], left[odd != half], bins)[own])[odd == half].sum()
        for half in (0, 1)
    )
    shape = _medians(own, left, bins)
    explained = 1 - (missed / (np.abs(left - np.median(left)).sum() or np.nan)) ** 2
    shape = (shape - shape.mean())[slots]
    if not explained > 0.5:
        return Cycle(period, shape, float(np.nan_to_num(explained)))
    # With the cycle known, a median can follow the level through its shifts and to its ends.
    left = values - ndimage.median_filter(values - shape[present], rows | 1)
    left = left.clip(*np.quantile(left, [0.005, 0.995]))
    shape = _medians(own, left, bins)
    shape = (shape - shape.mean())[slots]
    # A cycle grows and shrinks with its series, so its size is fitted over the rows nearby.
    near = max(2 * rows + 1, _ROWS_FOR_A_SIZE)
    fit, whole = (
        ndimage.uniform_filter1d(shape[present] * one, near) for one in (left, shape[present])
    )
    size = np.interp(x, x[present], fit / np.where(whole > 0, whole, np.inf))
    return Cycle(period, shape * size, float(np.nan_to_num(explained)))


def _medians(slots: np.ndarray, values: Floats, bins: int) -> Floats:
    reach = 4 * np.abs(values).max(initial=0.0) or 1.0  # so that one sort orders by both
    ordered = np.append(np.sort(slots + values / reach), 0.0)
    counts = np.bincount(slots, minlength=bins)
    starts = counts.cumsum() - counts
    middles = ordered[starts + (counts - 1) // 2] / 2 + ordered[starts + counts // 2] / 2
    return np.where(counts > 0, (middles - np.arange(bins)) * reach, 0.0)


def _spacing(x: Floats) -> float:
    gaps = np.diff(x)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return 1.0
    usual = np.median(gaps)
    return float(gaps[np.abs(gaps - usual) <= usual / 2].mean() if usual in gaps else usual)


def _spectral_peak(y: Floats) -> float | None:
    """The period, in rows, that has most power among those that stand out."""
    steps = np.diff(y)
    steps = steps.clip(*np.quantile(steps, [0.002, 0.998]))
    size = fft.next_fast_len(2 * len(steps), real=True)
    # Summed again, the steps are the series with its largest jumps taken out.
    calm = np.cumsum(steps - steps.mean())
    power = np.abs(fft.rfft((calm - calm.mean()) * np.hanning(len(calm)), size)) ** 2
    around = ndimage.median_filter(power, 101, mode="mirror")
    peaks = power > (_STANDS_OUT + 3 * np.log(size)) * around
    peaks[: 2 * _FEWEST_CYCLES] = False
    if not peaks.any():
        return None
    top = int(np.where(peaks, power, 0).argmax())
    before, at, after = np.log(np.append(power, power[-2])[top - 1 : top + 2] + 1e-300)
    return float(size / (top + np.clip((before - after) / (before - 2 * at + after) / 2, -1, 1)))


def find_cycle(x: Floats, y: Floats, dated: bool) -> Cycle | None:
    """The series' cycle, if it plainly has one. Dates are given as seconds on the wall clock."""
    values = y[~np.isnan(y)]
    if len(values) < 8 * _FEWEST_CYCLES:
        return None
    if (
        rows := _spectral_peak(np.interp(np.arange(len(y)), np.flatnonzero(y == y), values))
    ) is None:
        return None
    spacing, mean_gap = _spacing(x), (x[-1] - x[0]) / (len(x) - 1)
    periods = list(_CALENDAR) * dated
    for times in (1, 2, 3):  # the peak may be a harmonic
        periods += [round(rows * times) * spacing, rows * times * mean_gap]
    best = None
    for period in periods:
        if 1.9 * spacing < period <= (x[-1] - x[0] + spacing) / _FEWEST_CYCLES * 1.01:
            cycle = fit_cycle(x, y, period)
            if 1 - cycle.explained < (0.9 * (1 - best.explained) if best else 1 - _EXPLAINED):
                best = cycle
    if best and not (dated and best.period in _CALENDAR) and best.period > _PLAINLY_SHORT * spacing:
        reach = max(round(best.period / spacing / 12), 2)
        if np.abs(best.shape[reach:] - best.shape[:-reach]).max() > 0.65 * np.ptp(best.shape):
            return None
    return best
