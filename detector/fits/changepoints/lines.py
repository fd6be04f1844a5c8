"""Segments that are flat or straight, with Gaussian noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, gammaln

from detector.compiling import Floats, Ints
from detector.fits.changepoints.family import Family, MeanAndVariance
from detector.fits.changepoints.moments import Moments, RunningSums

_LEAST_WEIGHT = 1e-300  # of a segment whose rows are all missing


@dataclass(frozen=True)
class LinePrior:
    """A Gaussian prior on a segment's line, in the data's units."""

    mean: float
    sd: float
    sloped: float  # the share of segments that are not flat
    # If `anchored`, `mean` and `sd` are of the line at x = 0; if not, at the segment's middle.
    anchored: bool = False
    slope_sd: float | None = None  # left out, a line may rise by about 2 sd over its segment


@dataclass(frozen=True)
class Noise:
    """A row's variance is `variances`, times a factor for its segment if `strength` is given.

    That factor is inverse-gamma a priori, as if this many rows had shown it to be 1. It scales
    the line's prior too, which keeps the model conjugate.
    """

    variances: Floats
    strength: float | None = None
    sigma: float | None = None  # the part of the variances to report, as an sd
    redundancy: float = 1.0  # correlated rows count as one in this many
    doubt: Floats | float = 1.0  # a further factor on the variance of rows that look outlying
    rounding: float = 0.0  # a variance that equal values have between them all the same


class Lines(Family):
    """Bayesian linear regression. `offsets` are a known part of y, such as a cycle.

    A belief has the line at x, as base + slope (lean + x - middle), where base and slope are
    independent Gaussians; and the noise's factor, as an inverse-gamma.
    """

    def __init__(
        self, x: Floats, y: Floats, prior: LinePrior, noise: Noise, offsets: Floats | None = None
    ) -> None:
        self._x, self._prior, self._noise = x, prior, noise
        self._offsets = np.zeros(len(y)) if offsets is None else offsets
        present = ~np.isnan(y)
        weights = np.where(present, 1 / (noise.variances * noise.doubt * noise.redundancy), 0.0)
        self._origin = float(x[0])
        centred = np.where(present, y - self._offsets - prior.mean, 0.0)
        self._sums = RunningSums(weights, x - self._origin, centred)
        self.constant = -0.5 * float(np.log(noise.variances[present]).sum())
        self._forms = [
            (sloped, np.log(share))
            for sloped, share in ((False, 1 - prior.sloped), (True, prior.sloped))
            if share
        ]

    def _update(self, m: Moments, sloped: bool) -> tuple[Floats, tuple[Any, ...]]:
        """A Kalman filter's two steps, on the mean of y and on the least-squares slope."""
        prior, noise, weight = self._prior, self._noise, m.weight + _LEAST_WEIGHT
        reach: Any = m.x + self._origin if prior.anchored else 0.0
        spread: Any = 0.0
        if sloped and prior.slope_sd:
            spread = prior.slope_sd**2
        elif sloped:
            spread = prior.sd**2 / 3 * weight / np.where(m.xx > 0, m.xx, np.inf)
        flat = 1 + weight * prior.sd**2
        volume = flat + weight * spread * reach**2
        squares = weight * (m.y**2 / volume + noise.rounding) + m.yy
        slope: Any = 0.0
        if sloped:
            slope, spread = weight * spread * reach * m.y / volume, spread * flat / volume
            pull, shrink = m.xy - slope * m.xx, 1 + spread * m.xx
            spread = spread / shrink
            squares = np.maximum(squares - slope * (m.xy + pull) - pull * (pull * spread), 0.0)
            slope, volume = slope + spread * pull, volume * shrink
        evidence = -0.5 * np.log(volume)
        shape: Any = np.inf
        scale: Any = 1.0
        if noise.strength is None:
            evidence -= 0.5 * squares
        else:
            half = noise.strength / 2
            shape, scale = half + m.rows / (2 * noise.redundancy), half + squares / 2
            evidence += gammaln(shape) - shape * np.log(scale) + half * np.log(half) - gammaln(half)
        return evidence, (flat, reach, slope, spread, shape, scale)

    def evidence(self, starts: Ints, stops: Ints) -> Floats:
        moments = self._sums.moments(starts, stops)
        each = [self._update(moments, sloped)[0] + share for sloped, share in self._forms]
        return each[0] if len(each) == 1 else np.asarray(np.logaddexp(*each))

    def beliefs(self, starts: Ints, stops: Ints) -> list[tuple[Floats, Floats]]:
        m, found, odds = self._sums.moments(starts, stops), [], []
        for sloped, share in self._forms:
            evidence, (flat, reach, slope, spread, shape, scale) = self._update(m, sloped)
            base = self._prior.mean + m.y * (1 - 1 / flat)
            line = (m.x + self._origin, base, self._prior.sd**2 / flat, reach / flat, slope, spread)
            noise = (shape, scale, self._noise.sigma or 0.0)
            found.append(np.array(np.broadcast_arrays(*line, *noise)))
            odds.append(evidence + share)
        if len(found) == 1:
            return [(np.ones(len(starts)), found[0])]
        return [(expit(odds[0] - odds[1]), found[0]), (expit(odds[1] - odds[0]), found[1])]

    def _factor(self, beliefs: Floats) -> MeanAndVariance:
        """The noise's factor: the mean of its root, and its own mean."""
        shape, scale = beliefs[6:8]
        if self._noise.strength is None:
            return scale, scale
        return np.sqrt(scale) * np.exp(gammaln(shape - 0.5) - gammaln(shape)), scale / (shape - 1)

    def _line_at(self, beliefs: Floats, x: Any) -> MeanAndVariance:
        middle, base, base_variance, lean, slope, slope_variance = beliefs[:6]
        run = lean + (x - middle)
        variance = base_variance + slope_variance * run**2
        return base + slope * run, variance * self._factor(beliefs)[1]

    def _reported(self, level: Any, intercept: Any, slope: Any, sigma: Any) -> dict[str, Any]:
        named = {"level[{}]": level}
        if self._prior.sloped == 1:
            named["intercept[{}]"] = intercept
        if self._prior.sloped:
            named["slope[{}]"] = slope
        if self._noise.sigma:
            named["sigma[{}]" if self._noise.strength else "sigma"] = sigma
        return named

    def parameters(self, beliefs: Floats) -> dict[str, MeanAndVariance]:
        (root, factor), sigma = self._factor(beliefs), beliefs[8]
        return self._reported(
            self._line_at(beliefs, beliefs[0]),
            self._line_at(beliefs, 0.0),
            (beliefs[4], beliefs[5] * factor),
            (sigma * root, sigma**2 * (factor - root**2)),
        )

    def _variances(self, sigma: Floats, rows: Ints) -> Floats:
        """Beliefs may come from fits with other values of a shared sigma than this one's."""
        known = self._noise.variances[rows] - (self._noise.sigma or 0.0) ** 2
        return np.asarray(np.maximum(known, 0.0) + sigma**2)

    def predict(self, beliefs: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        mean, variance = self._line_at(beliefs, self._x[rows])
        noise = self._variances(beliefs[8], rows) * self._factor(beliefs)[1]
        return mean + self._offsets[rows], variance, noise

    def draw(self, beliefs: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        middle, base, base_variance, lean, slope, slope_variance, shape, factor, sigma = beliefs
        if self._noise.strength:
            factor = factor / rng.standard_gamma(shape)
        slope = rng.normal(slope, np.sqrt(slope_variance * factor))
        level = rng.normal(base, np.sqrt(base_variance * factor)) + slope * lean
        named = self._reported(level, level - slope * middle, slope, sigma * np.sqrt(factor))
        return named | {"_middle": middle, "_slope": slope, "_sigma": sigma, "_factor": factor}

    def expected(self, drawn: dict[str, Floats], rows: Ints) -> Floats:
        run = self._x[rows] - drawn["_middle"]
        return np.asarray(drawn["level[{}]"] + drawn["_slope"] * run + self._offsets[rows])

    def simulate(self, drawn: dict[str, Floats], rows: Ints, rng: np.random.Generator) -> Floats:
        variances = self._variances(drawn["_sigma"], rows) * drawn["_factor"]
        return rng.normal(self.expected(drawn, rows), np.sqrt(variances))
