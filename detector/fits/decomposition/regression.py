"""Bayesian linear regression whose prior scales are learnt from the data.

Each coefficient is Gaussian about zero, and its variance is a sum of fixed patterns, each times a
scale. The scales and the noise maximise the evidence, by MacKay's (1992) fixed-point rule.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from detector.compiling import Floats

_AT_ONCE = 2048  # rows
_LEAST_NOISE = 1e-7  # any less, and rounding error could break the factorisation
_SETTLED = 0.5  # a gain in the log evidence


@dataclass
class Regression:
    """The posterior: coefficients are `mean + root @ z`, for standard Gaussian z."""

    mean: Floats
    root: Floats
    noise: float  # a variance
    scales: Floats
    freedom: float  # the effective number of coefficients
    settled: bool

    def spread(self, x: sparse.csr_array, columns: slice) -> Floats:
        """The variance of each row of x times some coefficients."""
        root = self.root[columns]
        covariance = root @ root.T
        blocks = (x[start : start + _AT_ONCE] for start in range(0, x.shape[0], _AT_ONCE))
        dense = (block.toarray() for block in blocks)
        return np.concatenate([((rows @ covariance) * rows).sum(axis=1) for rows in dense])


def regress(
    x: sparse.csr_array,
    y: Floats,
    weights: Floats,
    patterns: sparse.csr_array,
    scales: Floats,
    hurdles: Floats,
    rounds: int,
) -> Regression:
    """`patterns` has a column for each scale, and y has a variance of about 1.

    A scale with a hurdle of h stays above zero only where its coefficients are about the root of h
    standard errors out, which leaves most special days with no effect of their own. A hurdle of 0
    fixes the scale.
    """
    gram = np.zeros((x.shape[1], x.shape[1]), order="F")
    for start in range(0, len(y), _AT_ONCE):
        rows = x[start : start + _AT_ONCE].toarray()
        rows *= np.sqrt(weights[start : start + _AT_ONCE, None])
        gram = linalg.blas.dsyrk(1.0, rows.T, 1.0, gram, lower=True, overwrite_c=True)
    pull, noise, evidence = x.T @ (weights * y), 0.05, -np.inf
    for left in reversed(range(rounds)):
        variances = patterns @ scales + 1e-30
        sds = np.sqrt(variances)
        # In units of their prior sds, the coefficients' precision is well conditioned.
        precision = gram * (sds / noise)
        precision *= sds[:, None]
        precision[np.diag_indices(len(sds))] += 1
        lower = linalg.cholesky(precision, lower=True, overwrite_a=True, check_finite=False)
        volume = np.log(lower.diagonal()).sum()
        inverse = linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
        standard = inverse.T @ (inverse @ (sds * pull / noise))
        learnt = (1 - np.einsum("ij,ij->j", inverse, inverse)).clip(min=1e-12)
        squares = float(weights @ (y - x @ (sds * standard)) ** 2)
        before = evidence
        evidence = -volume - 0.5 * (len(y) * np.log(noise) + squares / noise + standard @ standard)
        if (settled := abs(evidence - before) < _SETTLED + 2e-4 * len(y)) or not left:
            break
        seen, due = (patterns.T @ (each / variances) for each in (standard**2, learnt))
        growth = seen / np.maximum(due * hurdles, 1e-300)
        scales = np.where(hurdles > 0, scales * growth.clip(1e-2, 1e2), scales)
        noise = max(squares / max(len(y) - learnt.sum(), 1.0), _LEAST_NOISE)
    root = sds[:, None] * inverse.T
    return Regression(sds * standard, root, noise, scales, float(learnt.sum()), bool(settled))
