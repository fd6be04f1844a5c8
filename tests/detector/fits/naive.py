"""Obviously right and slow: every segmentation in turn, with dense Gaussian algebra."""

from itertools import combinations, pairwise

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def change_chances(evidence, rows, count=None, odds=1.0):
    """Each row's probability of a change, each count's, and the log of the sum."""
    counts = range(rows) if count is None else [count]
    cuts = [own for k in counts for own in combinations(range(1, rows), k)]
    table = {(i, j): evidence(i, j) for i, j in combinations(range(rows + 1), 2)}
    logs = np.array(
        [len(own) * np.log(odds) + sum(map(table.get, pairwise((0, *own, rows)))) for own in cuts]
    )
    by_row, by_count = np.zeros(rows), np.zeros(rows)
    for own, chance in zip(cuts, np.exp(logs - logsumexp(logs)), strict=True):
        by_row[list(own)] += chance
        by_count[len(own)] += chance
    return by_row, by_count, logsumexp(logs)


def line_evidence(x, y, variances, intercept_sd, slope_sd):
    covariance = intercept_sd**2 + slope_sd**2 * np.outer(x, x) + np.diag(variances)
    return stats.multivariate_normal(np.zeros(len(x)), covariance).logpdf(y)


def conjugate_evidence(x, y, mean, sd, sigma, strength, sloped):
    centred = x - x.mean()
    slope = sd**2 / 3 / centred.var() if sloped and len(x) > 1 else 0.0
    shape = sd**2 + slope * np.outer(centred, centred) + sigma**2 * np.eye(len(x))
    return stats.multivariate_t(np.full(len(x), mean), shape, df=strength).logpdf(y)


def ordinal_moments(x, y, cutpoint_sd, coefficient_sd):
    """Means and sds of two cutpoints and one coefficient, on a grid."""
    grid = np.linspace(-9, 9, 121)
    low, high, beta = np.meshgrid(grid, grid + 0.075, grid, indexing="ij")
    weight = np.exp(-0.5 * ((low**2 + high**2) / cutpoint_sd**2 + (beta / coefficient_sd) ** 2))
    weight *= low < high
    for value, level in zip(x - x.mean(), y, strict=True):
        below = [0, *(1 / (1 + np.exp(beta * value - cut)) for cut in (low, high)), 1]
        weight *= below[level + 1] - below[level]
    weight /= weight.sum()
    each = (low + x.mean() * beta, high + x.mean() * beta, beta)
    means = [(weight * own).sum() for own in each]
    return means, [np.sqrt((weight * (o - m) ** 2).sum()) for o, m in zip(each, means, strict=True)]
