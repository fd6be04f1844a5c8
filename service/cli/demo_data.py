"""Made-up metrics, a point a second. Each value depends only on its time, so a feed can resume."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BLOCK = 600  # seconds, with one event in them


class Metric(NamedTuple):
    """A stream, and what happens to it now and then."""

    name: str
    labels: dict[str, str]
    level: float
    noise: float  # as a share of the level; 0 for counts of events
    event: str
    size: float

    def values(self, seconds: NDArray[np.int64]) -> NDArray[np.float64]:
        """At some whole Unix seconds, in order."""
        seed = zlib.crc32(self.name.encode())
        moved = seconds + seed % _BLOCK
        first, last = moved[0] // _BLOCK, moved[-1] // _BLOCK
        blocks = [self._block(seed, block) for block in range(first, last + 1)]
        return np.asarray(np.concatenate(blocks)[moved - first * _BLOCK].round(3))

    def _block(self, seed: int, block: int) -> NDArray[np.float64]:
        rng = np.random.default_rng([seed, block])
        # Events come in every other block, and their sizes differ so that none is a habit.
        size = self.size * (0.6 + block % 5 * 0.35) * (block % 2)
        age = np.arange(_BLOCK) / _BLOCK
        mean = self.level * (1 + size * ((self.event == "step") + age * (self.event == "ramp")))
        if not self.noise:
            return rng.poisson(mean).astype(float)
        sd = self.level * self.noise * (1 + size * (self.event == "noise"))
        spikes = (rng.random(_BLOCK) < 0.004) * rng.uniform(6, 12, _BLOCK)
        return np.asarray(mean + sd * (rng.normal(size=_BLOCK) + spikes))


_SHOP, _PLATFORM = {"team": "shop"}, {"team": "platform"}
METRICS = [
    Metric("checkout-latency", _SHOP | {"unit": "ms"}, 120, 0.04, "step", 0.45),
    Metric("search-latency", _SHOP | {"unit": "ms"}, 45, 0.05, "noise", 3.5),
    Metric("orders", _SHOP, 60, 0, "step", -0.35),
    Metric("payment-errors", _SHOP, 1.5, 0, "step", 5),
    Metric("queue-depth", _PLATFORM, 200, 0.03, "ramp", 1.2),
    Metric("cache-hit-rate", _PLATFORM | {"unit": "%"}, 91, 0.006, "step", -0.08),
    Metric("cpu-web-1", _PLATFORM | {"unit": "%"}, 38, 0.06, "step", 0.5),
    Metric("cpu-web-2", _PLATFORM | {"unit": "%"}, 41, 0.06, "none", 0),
    Metric("cpu-db-1", _PLATFORM | {"unit": "%"}, 22, 0.08, "step", 0.8),
]
