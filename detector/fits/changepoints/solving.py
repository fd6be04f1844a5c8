"""From a problem to its lattices: each family's priors, and what the segments have in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from detector.compiling import Floats, Ints
from detector.fits import serial
from detector.fits.changepoints.counts import Rates, Shares
from detector.fits.changepoints.family import Family
from detector.fits.changepoints.habits import (
    Habits,
    is_poisson,
    quietest_noise,
    resolution,
    step_noise,
)
from detector.fits.changepoints.lattice import Lattice
from detector.fits.changepoints.lines import LinePrior, Lines, Noise
from detector.fits.changepoints.posterior import Posterior
from detector.fits.changepoints.problem import Problem
from detector.fits.changepoints.search import Search
from detector.fits.changepoints.windows import find_windows
from detector.fits.results import Progress
from detector.series import wall_clock

_STRENGTH = 3.0  # rows that the whole series' noise counts for in a segment's own
_SLOPED = {"gaussian": 0.0, "linear": 1.0, "auto": 0.5}  # the prior share of segments with a slope
_SHORTEST = 4  # rows in one of `auto`'s segments: anything briefer is an outlier
_SLACK = 1.2  # residuals may be this much more redundant than was assumed
_SIGMA_TAIL = 12.0  # the grid of sigmas ends where the log posterior has dropped by this much


@dataclass
class Solution:
    """The posterior, and how it was reached."""

    name: str
    search: Search
    posterior: Posterior
    redundancy: float = 1.0
    period: float | None = None
    outliers: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    sigma_step: float = 0.0  # between the values of a shared sigma that were summed over


def solve(problem: Problem, progress: Progress) -> Solution:
    """Fit the family that is named, or that suits the data."""
    name, y, priors = problem.family, problem.y, problem.options.priors
    values, cycle = y[~np.isnan(y)], None
    if name == "auto" and problem.se is None:
        cycle = _cycle(problem)
        if not cycle and np.isin(values, (0, 1)).all():
            name = "bernoulli"
        elif not cycle and is_poisson(values):
            name = "poisson"
        elif not cycle and resolution(values) and len(both := np.unique(values)) == 2:
            ones = np.where(np.isnan(y), np.nan, y == both[1])
            return _plain(problem, "bernoulli", Shares(ones, None, both))
    if name == "auto":
        return _robust(problem, cycle, progress)
    if name == "poisson":
        return _plain(problem, name, Rates(y, priors.rate))
    if name in ("bernoulli", "categorical"):
        return _plain(problem, name, Shares(y, problem.levels))
    if priors.sigma_rate or (priors.of_lines and problem.se is None):
        return _shared_sigma(problem, progress)
    return _plain(problem, name, Lines(problem.x, y, *_defaults(problem, values)))


def _start(problem: Problem, family: Family) -> Search:
    count = problem.options.count
    return Search.start(family, problem.cuts, None if count == "auto" else count)


def _plain(problem: Problem, name: str, family: Family) -> Solution:
    search = _start(problem, family)
    return Solution(name, search, Posterior.of([(family, search.settle(family), 0.0)]))


def _defaults(problem: Problem, values: Floats, local: bool = True) -> tuple[LinePrior, Noise]:
    """Levels may be anywhere in the data's range, and noise is about that of its steps."""
    given, sigma, half = problem.options.priors, step_noise(values), float(np.ptp(values)) / 2
    if local:  # a segment's noise can lie far above its prior, but not far below
        sigma = max(min(sigma, 2 * quietest_noise(values)), 1e-7 * half)
    rounding = resolution(values) ** 2 / 12
    noise = Noise(np.full(len(problem.y), sigma**2), _STRENGTH, sigma, rounding=rounding)
    if problem.se is not None:
        noise, sigma = Noise(problem.se**2), float(np.median(problem.se))
    prior = LinePrior(float(values.min()) + half, max(half, sigma), _SLOPED[problem.family])
    if given.intercept_sd:
        prior = replace(prior, mean=0.0, sd=given.intercept_sd, anchored=True)
    return replace(prior, slope_sd=given.slope_sd), noise


def _cycle(problem: Problem) -> serial.Cycle | None:
    axis, period = problem.axis, problem.options.period
    if period == "none":
        return None
    clock = wall_clock(axis.places, axis.timezone) if axis.dated else axis.places
    if period:
        return serial.fit_cycle(clock, problem.y, period)
    return serial.find_cycle(clock, problem.y, axis.dated)


def residuals(family: Family, y: Floats, changes: Ints) -> tuple[Floats, Floats]:
    """Under one segmentation, each value's distance from its fit, and the noise's variance."""
    bounds = np.concatenate([[0], changes, [len(y)]])
    forms = family.beliefs(bounds[:-1], bounds[1:])
    beliefs = np.where(forms[0][0] >= 0.5, forms[0][1], forms[-1][1])
    rows = np.flatnonzero(~np.isnan(y))
    own = np.arange(len(changes) + 1).repeat(np.diff(bounds))[rows]
    mean, _, noise = family.predict(beliefs.take(own, axis=1), rows)
    return y[rows] - mean, noise


def _robust(problem: Problem, cycle: serial.Cycle | None, progress: Progress) -> Solution:
    """Weaken the evidence until the residuals are no more correlated than that allows for."""
    y, rows = problem.y.copy(), np.flatnonzero(~np.isnan(problem.y))
    offsets = cycle.shape if cycle else np.zeros(len(y))
    habits = Habits.of((y - offsets)[rows])
    outliers = rows[habits.outlying & (problem.se is None)]
    y[outliers] = np.nan
    prior, noise = _defaults(problem, (y - offsets)[~np.isnan(y)], habits.redundancy < 2)
    doubt, jumps = np.ones(len(y)), np.zeros(len(y))
    if problem.se is None:
        doubt[rows], jumps[rows] = habits.doubt, habits.jump
        noise = replace(noise, redundancy=habits.redundancy)
    for attempt in range(1, 16):
        family = Lines(problem.x, y, prior, replace(noise, doubt=doubt), offsets)
        if problem.options.count == "auto":
            family.shortest = _SHORTEST
        if noise.redundancy > 2:  # weakened evidence would lose a sharp jump in a wandering series
            family.head_start = jumps
        search = _start(problem, family)
        lattice = search.settle(family)
        chances = lattice.node_chances()
        peaks = [a + chances[a:b].argmax() for a, b in find_windows(lattice.nodes, chances)]
        misses, variances = residuals(family, y, lattice.nodes[peaks])
        wanted = serial.redundancy(misses / np.sqrt(variances * doubt[~np.isnan(y)]))
        if problem.se is not None:
            wanted *= max(np.mean(misses**2 / variances) - 2 * np.sqrt(2 / len(misses)), 1.0)
        if wanted <= _SLACK * noise.redundancy or not peaks or attempt == 15:
            break
        noise = replace(
            noise, redundancy=float(np.clip(wanted / noise.redundancy, 1.5, 3)) * noise.redundancy
        )
        if problem.se is None:
            sigma = max(float(np.sqrt(np.mean(misses**2))), 1e-7 * prior.sd)
            noise = replace(noise, variances=np.full(len(y), sigma**2), sigma=sigma)
            prior = replace(prior, sd=max(prior.sd, sigma))
        progress(0.7 * attempt / (attempt + 2))
    posterior = Posterior.of([(family, lattice, 0.0)])
    period = cycle.period if cycle else None
    return Solution("auto", search, posterior, noise.redundancy, period, outliers)


def _shared_sigma(problem: Problem, progress: Progress) -> Solution:
    """Given sigma the lines integrate exactly, and sigma is summed over on an even grid."""
    from scipy.optimize import minimize_scalar  # slow to import, and only this needs it

    values = problem.y[~np.isnan(problem.y)]
    prior, _ = _defaults(problem, values)
    sigma, known = (
        step_noise(values),
        np.zeros(len(problem.y)) if problem.se is None else problem.se**2,
    )
    rate = problem.options.priors.sigma_rate or 1 / sigma

    def lines(sigma: float) -> Lines:
        return Lines(problem.x, problem.y, prior, Noise(known + sigma**2, sigma=sigma))

    def part(sigma: float) -> tuple[Family, Lattice, float]:
        family = lines(sigma)
        lattice = search.build(family)
        return family, lattice, lattice.evidence + family.constant - rate * sigma

    search = _start(problem, lines(sigma))
    least, most = 1e-3 * min(sigma, 1 / rate), 4 * max(sigma, float(np.abs(values).max()))
    bounds, exactness = (np.log(least), np.log(most)), 0.3 / np.sqrt(len(values))
    for attempt in range(3):
        before = len(search.picked)
        search.settle(lines(sigma))
        if attempt and len(search.picked) == before:
            break
        best = minimize_scalar(
            lambda at: -part(np.exp(at))[2], bounds=bounds, options={"xatol": exactness}
        )
        sigma, top = float(np.exp(best.x)), -float(best.fun)
        progress(0.2 * (attempt + 1))
    step = sigma / np.sqrt(8 * len(values))  # half an sd, unless the standard errors hide sigma
    while top - part(sigma + 4 * step)[2] < 0.7:
        step *= 2
    posterior = Posterior.of(_grid(part, int(sigma / step), step, top))
    return Solution(problem.family, search, posterior, sigma_step=step)


def _grid(
    part: Callable[[float], tuple[Family, Lattice, float]], middle: int, step: float, top: float
) -> Iterator[tuple[Family, Lattice, float]]:
    for places in (range(middle, middle + 120), range(middle - 1, max(middle - 120, -1), -1)):
        for place in places:
            yield (found := part((place + 0.5) * step))
            if found[2] < top - _SIGMA_TAIL:
                break
