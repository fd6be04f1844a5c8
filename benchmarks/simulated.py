"""Simulated noise of the kinds that real metrics have, with and without steps."""

import numpy as np
from scipy.signal import lfilter


def _autoregressive(rng, n, phi):
    return lfilter([1], [1, -phi], rng.normal(size=n + 200))[200:]


def _spiky(rng, n):
    spikes = (rng.random(n) < 0.01) * rng.uniform(5, 15, n) * rng.choice([-1, 1], n)
    return rng.normal(size=n) + spikes


NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "Student-t, 3": lambda rng, n: rng.standard_t(3, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1, n),
    "1% spikes": _spiky,
    "AR(1), 0.7": lambda rng, n: _autoregressive(rng, n, 0.7),
    "AR(1), 0.9": lambda rng, n: _autoregressive(rng, n, 0.9),
    "rounded": lambda rng, n: np.round(rng.normal(0, 0.6, n)),
    "bimodal": lambda rng, n: rng.normal(size=n) + 6 * (rng.random(n) < 0.4),
    "sparse counts": lambda rng, n: rng.poisson(0.2, n).astype(float),
    "steady trend": lambda rng, n: rng.normal(size=n),
}


def quiet(kind, rng, n):
    """Noise of one kind, and its overall sd."""
    noise = NOISES[kind](rng, n)
    return noise + (kind == "steady trend") * 0.05 * np.arange(n), noise.std()


def stepped(kind, rng, n):
    """Noise with steps of 2 to 5 sd, up or down, every 150 to 600 points; and their places."""
    values, sd = quiet(kind, rng, n)
    places = np.cumsum(rng.integers(150, 601, n // 150))
    places = places[places < n - 150]
    for place in places:
        values[place:] += rng.choice([-1, 1]) * rng.uniform(2, 5) * sd
    return values, places
