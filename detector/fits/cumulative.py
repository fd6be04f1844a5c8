"""The cumulative-logit model's posterior density, and its mode.

    P(y <= k) = logistic(cutpoint[k] - x . coefficients)

Parameters are the first cutpoint, each gap to the next as the inverse of a softplus, and then the
coefficients. A gap's posterior is near Gaussian in that form, whether it is wide or nearly closed.
"""

import numpy as np
from scipy.special import expit, logit

from detector.compiling import Floats, Ints

_AT_ONCE = 4096  # rows, so that the work stays in the cache


class CumulativeLogit:
    """`x` has a row for each term, centred. Every prior is Gaussian about zero."""

    def __init__(
        self, x: Floats, y: Ints, levels: int, cutpoint_sd: float, coefficient_sds: Floats
    ) -> None:
        distinct, counts = np.unique(np.vstack([y, x]), axis=1, return_counts=True)
        self._cuts, self.counts = levels - 1, np.bincount(y, minlength=levels)
        self._precisions = np.append(np.full(self._cuts, cutpoint_sd), coefficient_sds) ** -2.0
        self._blocks = []
        for level in range(levels):
            rows = np.flatnonzero(distinct[0] == level)
            for start in range(0, len(rows), _AT_ONCE):
                own = rows[start : start + _AT_ONCE]
                terms, weights = distinct[1:, own].copy(), counts[own].astype(float)
                self._blocks.append(
                    (level, terms, weights, np.vstack([weights, terms * weights]).T)
                )
        # Gaps are in units of about their posterior sd.
        shares = (self.counts + 1) / (len(y) + levels)
        self._first_guess = logit(shares.cumsum()[:-1])
        self._units = np.diff(self._first_guess) / np.sqrt(self.counts[1:-1] + 1)

    def constrain(self, free: Floats) -> Floats:
        """Cutpoints and coefficients, a row for each row of parameters."""
        cuts, bound = self._cuts, free.copy()
        bound[:, 1:cuts] = self._units * np.logaddexp(0, free[:, 1:cuts])
        bound[:, :cuts] = bound[:, :cuts].cumsum(axis=1)
        return bound

    def density(self, free: Floats) -> tuple[Floats, Floats]:
        """For each row of parameters, the log posterior and its gradient."""
        cuts, bound = self._cuts, self.constrain(free)
        gradient = -bound * self._precisions
        logs = 0.5 * (bound * gradient).sum(axis=1)
        # P(y = k) = logistic(upper) logistic(-lower) (1 - exp(-gap)), which cancels no digits.
        for level, terms, weights, weighted in self._blocks:
            eta = bound[:, cuts:] @ terms
            for cut, sign in ((level, 1), (level - 1, -1)):
                if 0 <= cut < cuts:
                    edge = bound[:, cut, None]
                    odds = np.exp(eta - edge if sign > 0 else edge - eta)
                    whole = odds + 1
                    logs -= np.log(whole) @ weights
                    pull = sign * ((odds / whole) @ weighted)
                    gradient[:, cut] += pull[:, 0]
                    gradient[:, cuts:] -= pull[:, 1:]
        gradient[:, :cuts] = gradient[:, cuts - 1 :: -1].cumsum(axis=1)[:, ::-1]
        gaps, opening = self._units * np.logaddexp(0, free[:, 1:cuts]), expit(free[:, 1:cuts])
        logs += np.log(-np.expm1(-gaps)) @ self.counts[1:-1] + np.log(opening).sum(axis=1)
        gradient[:, 1:cuts] += self.counts[1:-1] / np.expm1(gaps)
        gradient[:, 1:cuts] = gradient[:, 1:cuts] * self._units * opening + 1 - opening
        return logs, gradient

    def laplace(self) -> tuple[Floats, Floats]:
        """The mode, by Newton's method, and the inverse of the curvature there."""
        gaps, size = np.sqrt(self.counts[1:-1] + 1), len(self._precisions)
        at = np.concatenate([self._first_guess[:1], gaps, np.zeros(size - self._cuts)])
        with np.errstate(all="ignore"):
            for _ in range(100):
                logs, gradients = self.density(np.vstack([at, at + 1e-6 * np.eye(size)]))
                curvature = (gradients[0] - gradients[1:]) / 1e-6
                sizes, axes = np.linalg.eigh(curvature + curvature.T)
                covariance = axes / np.maximum(np.abs(sizes) / 2, 1e-12) @ axes.T
                step = covariance @ gradients[0]
                if step @ gradients[0] < 1e-6:
                    break
                while not self.density((at + step)[None])[0][0] >= logs[0] and step.any():
                    step = np.where(np.abs(step) > 1e-12, step / 2, 0.0)
                at = at + step
        return at, covariance
