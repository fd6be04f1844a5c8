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


def linear(values, times, mu, kappa, alpha, beta, slope_kappa):
    values, times = np.asarray(values, dtype=float) - mu, np.asarray(times, dtype=float)

    def one(start, t):
        design = np.column_stack([np.ones(t - start + 1), times[start : t + 1] - times[start]])
        past, now, y = design[:-1], design[-1], values[start:t]
        covariance = np.linalg.inv(np.diag([kappa, slope_kappa]) + past.T @ past)
        line = covariance @ past.T @ y
        a, b = alpha + len(y) / 2, beta + (y @ y - line @ past.T @ y) / 2
        return 2 * a, now @ line, np.sqrt(b / a * (1 + now @ covariance @ now))

    return lambda t: stats.t.logpdf(values[t], *np.transpose([one(s, t) for s in range(t + 1)]))


def poisson(values, alpha, beta):
    def predictive(t):
        b = beta + np.arange(t, -1, -1)
        return stats.nbinom.logpmf(values[t], alpha + suffix_sums(values[:t]), b / (b + 1))

    return predictive


def categorical(codes, alpha):
    def predictive(t):
        same = suffix_sums(codes[:t] == codes[t])
        return np.log((alpha[codes[t]] + same) / (sum(alpha) + np.arange(t, -1, -1)))

    return predictive


def zscore(values, window):
    scores = np.full(len(values), np.nan)
    for t in range(window, len(values)):
        past = values[t - window : t]
        scores[t] = abs(values[t] - past.mean()) / past.std()
    return scores
