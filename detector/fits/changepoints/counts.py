"""Segments of counts and of categories, under conjugate priors."""

import numpy as np
from scipy.special import gammaln

from detector.compiling import Floats, Ints
from detector.fits.changepoints.family import Family, MeanAndVariance

_WIDE = 4.0  # the default prior's mean rate, over the series' own: more is quieter


def _running(terms: Floats) -> Floats:
    return np.concatenate([[0], terms.cumsum()])


class Rates(Family):
    """Poisson counts whose rate is exponential a priori. A belief is a Gamma's shape and rate."""

    def __init__(self, y: Floats, prior_rate: float | None) -> None:
        self._rows, self._events = _running(~np.isnan(y)), _running(np.nan_to_num(y))
        self._usual = (self._events[-1] + 1) / self._rows[-1]
        self._prior = prior_rate or 1 / (_WIDE * self._usual)

    def _gamma(self, starts: Ints, stops: Ints) -> tuple[Floats, Floats]:
        events, rows = (sums[stops] - sums[starts] for sums in (self._events, self._rows))
        return 1.0 + events, self._prior + rows

    def evidence(self, starts: Ints, stops: Ints) -> Floats:
        shape, rate = self._gamma(starts, stops)
        # Less the likelihood at the usual rate, which keeps sums over segments small.
        usual = (shape - 1) * np.log(self._usual) - (rate - self._prior) * self._usual
        return np.asarray(np.log(self._prior) + gammaln(shape) - shape * np.log(rate) - usual)

    def beliefs(self, starts: Ints, stops: Ints) -> list[tuple[Floats, Floats]]:
        return [(np.ones(len(starts)), np.array(self._gamma(starts, stops)))]

    def parameters(self, beliefs: Floats) -> dict[str, MeanAndVariance]:
        shape, rate = beliefs
        return {"rate[{}]": (shape / rate, shape / rate**2)}

    def predict(self, beliefs: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        mean, variance = self.parameters(beliefs)["rate[{}]"]
        return mean, variance, mean

    def draw(self, beliefs: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        return {"rate[{}]": rng.standard_gamma(beliefs[0]) / beliefs[1]}

    def expected(self, drawn: dict[str, Floats], rows: Ints) -> Floats:
        return drawn["rate[{}]"]

    def simulate(self, drawn: dict[str, Floats], rows: Ints, rng: np.random.Generator) -> Floats:
        return rng.poisson(drawn["rate[{}]"]).astype(float)


class Shares(Family):
    """Categories, given as their places among the levels. A belief is a Dirichlet's counts.

    With no levels the data is 0 or 1. The expected value is the mean place, or `worth`.
    """

    def __init__(
        self, codes: Floats, levels: list[str] | None, worth: Floats | None = None
    ) -> None:
        self._names = (
            [f"share[{{}},{level}]" for level in levels] if levels else ["_0", "probability[{}]"]
        )
        places = np.arange(len(self._names), dtype=float)
        self._worth = places if worth is None else worth
        self._tallies = np.zeros((len(self._names), len(codes) + 1), np.int32)
        np.cumsum(codes == places[:, None], axis=1, out=self._tallies[:, 1:])
        # Half a row of each level, and one more that is split as the whole series is.
        self._prior = 0.5 + self._tallies[:, -1] / self._tallies[:, -1].sum()

    def evidence(self, starts: Ints, stops: Ints) -> Floats:
        total, rows = np.zeros(len(starts)), np.zeros(len(starts))
        for prior, tallies in zip(self._prior, self._tallies, strict=True):
            counts = prior + (tallies[stops] - tallies[starts])
            total += gammaln(counts) - gammaln(prior)
            rows += counts
        return np.asarray(total - gammaln(rows) + gammaln(self._prior.sum()))

    def beliefs(self, starts: Ints, stops: Ints) -> list[tuple[Floats, Floats]]:
        counts = self._prior[:, None] + (self._tallies[:, stops] - self._tallies[:, starts])
        return [(np.ones(len(starts)), counts)]

    def parameters(self, beliefs: Floats) -> dict[str, MeanAndVariance]:
        total = beliefs.sum(axis=0)
        return {
            name: (share, share * (1 - share) / (total + 1))
            for name, share in zip(self._names, beliefs / total, strict=True)
            if not name.startswith("_")
        }

    def predict(self, beliefs: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        total = beliefs.sum(axis=0)
        mean = self._worth @ beliefs / total
        variance = ((self._worth[:, None] - mean) ** 2 * beliefs).sum(axis=0) / total
        return mean, variance / (total + 1), variance * total / (total + 1)

    def draw(self, beliefs: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        weights = rng.standard_gamma(beliefs)
        return dict(zip(self._names, weights / weights.sum(axis=0), strict=True))

    def expected(self, drawn: dict[str, Floats], rows: Ints) -> Floats:
        return np.asarray(
            sum(own * drawn[name] for own, name in zip(self._worth, self._names, strict=True))
        )

    def simulate(self, drawn: dict[str, Floats], rows: Ints, rng: np.random.Generator) -> Floats:
        below = np.cumsum([drawn[name] for name in self._names[:-1]], axis=0)
        return np.asarray(self._worth[(below < rng.random(below.shape[1:])).sum(axis=0)])
