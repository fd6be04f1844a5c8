"""Hamiltonian Monte Carlo for a posterior that is nearly Gaussian, and its diagnostics.

The Gaussian part of the motion is a rotation, which is done exactly (Shahbaba and others 2014,
Split Hamiltonian Monte Carlo). With plenty of data, one gradient then gives an independent draw.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtri

from detector.compiling import Floats
from detector.fits.results import CHAINS, Progress
from detector.fits.serial import autocorrelation

# For a row of parameters a chain: the log density, and its gradient.
Density: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]

_ACCEPTANCE = 0.85  # below this, the warm-up takes more steps
_ROUNDS = (40, 150, 150, 250, 250, 250, 250)  # the warm-up's iterations, until acceptance is met
_DIVERGENT = 100.0  # an error in the energy


@dataclass
class Sample:
    """`draws` is by parameter, chain and draw."""

    draws: Floats
    acceptance: float
    divergences: int


def sample(
    density: Density,
    mode: Floats,
    covariance: Floats,
    draws: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Sample:
    """Draw from several chains, which start at twice the spread of a Gaussian approximation."""
    root: Any = np.linalg.cholesky(covariance)
    centre, steps = mode, 1
    now = centre + 2 * rng.normal(size=(CHAINS, len(mode))) @ root.T
    with np.errstate(all="ignore"):  # a wild proposal is rejected
        now = np.where(np.isfinite(density(now)[0])[:, None], now, mode)
        for number, length in enumerate(_ROUNDS):
            trial = _run(density, now, centre, root, steps, length, rng, lambda _: None)
            now = trial.draws[:, :, -1].T
            if trial.acceptance >= _ACCEPTANCE and not trial.divergences:
                break
            steps *= 2
            if number:
                seen = trial.draws[:, :, length // 4 :].reshape(len(mode), -1)
                trust = trial.acceptance * seen.shape[1]
                trust /= trust + 10 * len(mode)
                centre = centre + trust * (seen.mean(axis=1) - centre)
                covariance = covariance + trust * (np.cov(seen) - covariance)
                root = np.linalg.cholesky(covariance)
        return _run(density, now, centre, root, steps, draws // CHAINS, rng, progress)


def _run(
    density: Density,
    start: Floats,
    centre: Floats,
    root: Floats,
    steps: int,
    length: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Sample:
    def leftover(z: Floats) -> tuple[Floats, Floats]:
        """The density over the Gaussian's, where that is standard."""
        logs, gradient = density(centre + z @ root.T)
        return logs + 0.5 * (z * z).sum(axis=1), gradient @ root + z

    z = np.asarray(np.linalg.solve(root, (start - centre).T).T, float)
    logs, force = leftover(z)
    kept, chances = np.empty((length, *z.shape)), np.empty((length, CHAINS))
    for iteration in range(length):
        angle = rng.uniform(0.45, 0.65) * np.pi / steps  # a quarter turn forgets the start
        speed, new, pull = rng.normal(size=z.shape), z, force
        before = logs - 0.5 * (z * z + speed * speed).sum(axis=1)
        for _ in range(steps):
            speed = speed + angle / 2 * pull
            cos, sin = np.cos(angle), np.sin(angle)
            new, speed = cos * new + sin * speed, cos * speed - sin * new
            new_logs, pull = leftover(new)
            speed = speed + angle / 2 * pull
        gain = new_logs - 0.5 * (new * new + speed * speed).sum(axis=1) - before
        moves = np.log(rng.random(CHAINS)) < gain
        z[moves], logs[moves], force[moves] = new[moves], new_logs[moves], pull[moves]
        kept[iteration], chances[iteration] = z, gain
        if not iteration % 20:
            progress(iteration / length)
    gains = np.nan_to_num(chances, nan=-np.inf)
    acceptance, divergences = np.exp(gains.clip(max=0)).mean(), (gains < -_DIVERGENT).sum()
    return Sample((centre + kept @ root.T).T, float(acceptance), int(divergences))


def _split_and_ranked(draws: Floats) -> Floats:
    """Half chains, with each draw replaced by the Gaussian score of its rank."""
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)
    flat, ordered = halves.reshape(len(halves), -1), np.sort(halves.reshape(len(halves), -1))
    ranks = np.array(
        [
            (known.searchsorted(row) + known.searchsorted(row, "right") + 1) / 2
            for known, row in zip(ordered, flat, strict=True)
        ]
    )
    return np.asarray(ndtri((ranks - 3 / 8) / (flat.shape[1] + 1 / 4)).reshape(halves.shape))


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    within, length = halves.var(axis=2, ddof=1).mean(axis=1), halves.shape[2]
    return within + 1e-300, within * (length - 1) / length + halves.mean(axis=2).var(axis=1, ddof=1)


def r_hat(draws: Floats) -> Floats:
    """Rank-normalised split R-hat, of the draws or of their spread (Vehtari and others 2021)."""
    folded = np.abs(draws - np.median(draws, axis=(1, 2), keepdims=True))
    both = [_variances(_split_and_ranked(each)) for each in (draws, folded)]
    return np.asarray(np.sqrt(np.max([total / within for within, total in both], axis=0)))


def effective_size(draws: Floats) -> Floats:
    """Bulk effective sample size, by Geyer's initial monotone sequence."""
    halves = _split_and_ranked(draws)
    (within, total), count = _variances(halves), halves[0].size
    shared = (autocorrelation(halves) * halves.var(axis=2, keepdims=True)).mean(axis=1)
    lags = 1 - (within[:, None] - shared) / (total[:, None] + 1e-300)
    lags[:, 0] = 1
    pairs = np.minimum.accumulate(lags[:, :-1:2] + lags[:, 1::2], axis=1).clip(min=0)
    return np.asarray(count / np.maximum(2 * pairs.sum(axis=1) - 1, 1 / np.log10(count)))
