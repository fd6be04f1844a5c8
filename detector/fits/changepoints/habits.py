"""What `auto` measures of a series before it looks for changes: how its noise behaves."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from detector.compiling import Floats

_SPIKE_ROWS = 3  # the longest run that can be set aside as outliers
_AROUND = 41  # rows that a point's usual step is taken from
_DOUBTFUL, _OUTLYING = 2.15, 3.6  # a point's distance from its neighbours, in upper-quartile steps
_SHIFT = 1.7  # a lasting step of this many is not part of the noise
_QUIET_ROWS = 50  # the shortest stretch whose noise is measured apart
_WANDERING = 0.75  # steps over k rows that are this near k times the variance are a random walk's
_TAILS = 1.5  # the power by which heavy tails weaken the evidence: more is quieter


def step_noise(values: Floats) -> float:
    """The noise's sd, from steps between neighbours with the largest left out. Never zero."""
    steps = np.sort(np.abs(np.diff(values)))
    calm = steps[: max(1, len(steps) * 9 // 10)]
    sd = float(np.sqrt(np.mean(calm**2)) / 1.12) if len(calm) else 0.0
    if not sd and steps.any():  # flat for the most part, so any step should stand out
        sd = float(steps[steps > 0][0] * np.sqrt(np.count_nonzero(steps) / len(steps)) / 4)
    return max(sd, 1e-7 * float(np.ptp(values))) or 1e-9 * abs(float(values[0])) or 1.0


def quietest_noise(values: Floats) -> float:
    """The same, of the calmest stretch that has any. Infinite for a short series."""
    steps = np.diff(values)
    stretches = steps[len(steps) % _QUIET_ROWS :].reshape(-1, _QUIET_ROWS)
    noises = (
        np.quantile(np.abs(stretches), 0.75, axis=1) / 1.63 if len(stretches) > 1 else steps[:0]
    )
    return float(noises[noises > 0].min(initial=np.inf))


def resolution(values: Floats) -> float:
    """The least gap between two values, if the series often repeats one and often leaves it."""
    moves = np.count_nonzero(np.diff(values))
    if not 10 <= moves < 0.8 * len(values):
        return 0.0
    return float(np.diff(np.unique(values)).min())


def is_poisson(values: Floats) -> bool:
    """Whether these are small counts that scatter as independent events would."""
    if (values < 0).any() or (values % 1).any() or values.mean() > 10:
        return False
    sums = values[1:] + values[:-1]
    ratios = np.diff(values)[sums > 0] ** 2 / sums[sums > 0]
    return len(ratios) > 4 and bool(abs(ratios.mean() - 1) < 0.1 + 3 / np.sqrt(len(ratios)))


@dataclass
class Habits:
    """For each of the values, none of which is missing."""

    outlying: np.ndarray
    doubt: Floats  # a factor on its variance
    jump: Floats  # the log odds for a change here, from the step into it alone
    redundancy: float  # correlated or heavy-tailed rows count as one in this many

    @classmethod
    def of(cls, values: Floats) -> "Habits":
        """Measure them."""
        count = len(values)
        if count <= 4 * _SPIKE_ROWS:
            return cls(np.zeros(count, bool), np.ones(count), np.zeros(count), 1.0)
        usual = _usual_steps(values)
        distance = np.abs(values - _running_median(values)) * np.sqrt(2)
        if resolution(values):  # where a rounded or sparse series is flat, it is not noiseless
            steps = np.abs(np.diff(values))
            usual = np.where(usual > 0, usual, np.median(steps[steps > 0]))
        outlying = distance > _OUTLYING * usual
        if outlying.mean() > 0.1:  # they are the signal
            outlying[:], usual = False, np.full(count, np.inf)
        doubt = np.ones(count)
        far = (distance > _DOUBTFUL * usual) & ~outlying
        doubt[far] = (distance[far] / (_DOUBTFUL * usual[far])) ** 2
        kept, usual, jump = values[~outlying], usual[~outlying], np.zeros(count)
        jump[~outlying] = _jumps(kept, usual)
        steps = np.abs(np.diff(kept))
        lasting = np.abs(np.diff(_running_median(kept))) > steps / 3
        shifts = lasting & (steps > _SHIFT * usual[1:])
        return cls(
            outlying, doubt, jump, max(_correlated(kept, shifts), _heavy_tailed(kept, shifts))
        )


def _running_median(values: Floats) -> Floats:
    middle = ndimage.median_filter(values, 2 * _SPIKE_ROWS + 1)
    onward = np.median(np.diff(values)) * np.arange(1, _SPIKE_ROWS + 1)
    middle[:_SPIKE_ROWS] = middle[_SPIKE_ROWS] - onward[::-1]
    middle[-_SPIKE_ROWS:] = middle[-_SPIKE_ROWS - 1] + onward
    return np.asarray(middle)


def _usual_steps(values: Floats) -> Floats:
    """The upper quartile of the steps around each value, on whichever side they are larger."""
    steps = np.abs(np.diff(values, prepend=values[1]))
    usual = ndimage.percentile_filter(steps, 75, min(_AROUND, len(steps)), mode="mirror")
    wide = np.pad(usual, _AROUND // 2, "edge")
    return np.asarray(np.max([usual, wide[: len(usual)], wide[-len(usual) :]], axis=0))


def _jumps(values: Floats, usual: Floats) -> Floats:
    """A step is evidence as far as it is unlike the noise, and rare in this series."""
    steps = np.abs(np.diff(values, prepend=values[0]))
    in_sd = (steps / np.where(usual > 0, usual / 1.15, np.inf)).clip(max=100)
    odds = np.maximum(in_sd**2 / 2 - 3, 0.0)
    like_it = len(steps) - np.sort(steps).searchsorted(steps[odds > 0] / 2)
    odds[odds > 0] = np.minimum(odds[odds > 0], np.log(len(steps) / like_it))
    return np.asarray(odds)


def _correlated(values: Floats, shifts: np.ndarray) -> float:
    """The redundancy of the AR(1) process whose steps grow with their length as these do.

    Steps are hardly touched by changes, so this needs no fit, which might explain wandering away.
    """
    regimes = np.append(0, shifts.cumsum())

    def variance(reach: int, within_regimes: bool = False) -> float:
        steps = values[reach:] - values[:-reach]
        steps = steps[regimes[reach:] == regimes[:-reach]] if within_regimes else steps
        if len(steps) < 4:
            return np.inf
        sizes, most = np.abs(steps - np.median(steps)), len(steps) * 9 // 10
        return float(np.mean(np.partition(sizes, most)[:most] ** 2))

    if not (first := variance(1)):
        return 1.0
    reach, growth = 4, variance(4) / first
    if min(growth, variance(4, within_regimes=True) / first) < 1 + 4 / np.sqrt(len(values)):
        return 1.0
    while growth > max(_WANDERING * reach * (reach > 4), 2.5) and reach < len(values) / 10:
        reach *= 2
        growth = variance(reach) / first
    return max(min(2 * growth - 1, len(values) / 20), 1.0)


def _heavy_tailed(values: Floats, shifts: np.ndarray) -> float:
    """Heavy tails make a segment's variance less certain than a Gaussian model takes it to be."""
    steps = np.diff(values)
    sizes = np.abs(steps - np.median(steps))[~shifts]
    if not len(sizes) or not (most := np.quantile(sizes, 0.99, method="lower")):
        return 1.0
    squares = (sizes.clip(max=most) / most) ** 2
    local = ndimage.uniform_filter1d(squares, 5 * _AROUND)
    kurtosis = 2 * np.mean((squares / np.maximum(local, 1e-12)) ** 2) - 3
    return float(max((kurtosis - 1 - 2 * np.sqrt(24 / len(values))) / 2, 1.0) ** _TAILS)
