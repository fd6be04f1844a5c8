"""The exact filter, written to be obviously right: every hypothesis kept, densities from SciPy."""

import numpy as np
from scipy import special, stats


def exact_scores(predictive, values, lags, expected_runlength=250):
    """Scores for each lag. `predictive(t)` is log p(values[t] | values[s:t]) for s = 0..t."""
    hazard = 1 / expected_runlength
    scores = {lag: np.full(len(values), np.nan) for lag in lags}
    weights = np.zeros(0)
    for t in range(len(values)):
        weights = np.append(weights + np.log1p(-hazard), np.log(hazard)) + predictive(t)
        weights -= special.logsumexp(weights)
        for lag in lags:
            if t >= lag:
                scores[lag][t - lag] = np.exp(weights[t - lag]) if t > lag else 0.0
    return scores


def suffix_sums(terms):
    """The sum of terms[s:] for s = 0..len(terms)."""
    return np.append(np.cumsum(terms[::-1])[::-1], 0.0)


def gaussian(values, mu, kappa, alpha, beta):
    values = np.asarray(values, dtype=float) - mu

    def predictive(t):
        n = np.arange(t, -1, -1)
        total, squares = suffix_sums(values[:t]), suffix_sums(values[:t] ** 2)
        kappas, alphas = kappa + n, alpha + n / 2
        betas = beta + (squares - total**2 / kappas) / 2
        scales = np.sqrt(betas * (kappas + 1) / (alphas * kappas))
        return stats.t.logpdf(values[t], 2 * alphas, total / kappas, scales)

    return predictive
